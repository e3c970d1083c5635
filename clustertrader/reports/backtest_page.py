"""report.html for a backtest, and the sections that a comparison shares with it."""

import numpy as np
import pandas as pd

from clustertrader.reports import charts
from clustertrader.reports.page import Page
from clustertrader.reports.tables import describe_terms, formatted, metrics_table
from clustertrader.results.metrics import drawdowns
from clustertrader.results.result import RunResult

SHOWN_CLUSTERS = 8
SHOWN_STOCKS = 10


def describe_result(result: RunResult) -> list[str]:
    """What happened, in a few sentences."""
    figures = result.figures
    net, gross, benchmark = (figures[name] for name in ("net", "gross", "benchmark"))
    outcome = f"made {net['cagr']:.1%}" if net["cagr"] >= 0 else f"lost money: {net['cagr']:.1%}"
    breakeven = figures["breakeven_bps"]
    if breakeven <= 0:
        limit = (
            "Even without costs it does not beat the benchmark." if result.is_long else "It loses even without costs."
        )
    else:
        limit = f"Its {'lead' if result.is_long else 'profit'} is gone at a cost of {breakeven:.1f} bp a trade."
    return [
        f"After costs, {result.name} {outcome} a year, with a Sharpe ratio of {net['sharpe']:.2f} and a worst fall "
        f"of {-net['max_drawdown']:.0%}. The equal-weight benchmark returned {benchmark['cagr']:.1%} a year, with a "
        f"Sharpe ratio of {benchmark['sharpe']:.2f}.",
        f"Before costs it returned {gross['cagr']:.1%} a year. It trades {figures['turnover_per_day']:.1%} of its "
        f"equity a day. {limit}",
    ]


def backtest_overview(result: RunResult) -> Page:
    page = Page(result.title, describe_terms(result), describe_result(result), result.notes)
    page.table(metrics_table(result), sortable=False)
    return page


def backtest_page(result: RunResult) -> Page:
    page = Page(result.title, describe_terms(result), describe_result(result), result.notes)
    page.links.append(("Full tear sheet (quantstats)", "tearsheet.html"))
    add_growth(page, result.returns.rename(columns=str.capitalize))
    page.section("Figures", "Gross is net with fees and borrow added back. The benchmark pays the same costs.")
    page.table(metrics_table(result), sortable=False)
    add_holdings(page, result, "Trading and holdings")
    return page


def add_growth(page: Page, returns: pd.DataFrame) -> None:
    page.section("Equity and drawdown")
    page.charts(
        charts.lines("Growth of 1", (1 + returns).cumprod(), "Date", "Equity, starting from 1"),
        charts.lines(
            "Drawdown", returns.apply(lambda daily: drawdowns(daily.to_numpy())), "Date", "Fall from the peak", ".0%"
        ),
    )


def add_holdings(page: Page, result: RunResult, heading: str) -> None:
    daily = result.statement.daily
    page.section(heading, "Turnover is buys plus sells over equity. Exposures are sampled about once a week.")
    growth = (1 + daily[["gross", "net"]]).cumprod().rename(columns=str.capitalize)
    turnover = daily[["traded"]].resample("ME").mean().set_axis(["Turnover"], axis=1)
    page.charts(
        charts.lines("Gross against net", growth, "Date", "Equity, starting from 1"),
        charts.lines("Turnover", turnover, "Month", "Share of equity a day", ".1%", yaxis={"rangemode": "tozero"}),
    )
    page.charts(*_exposure_charts(result))

    profit = result.profit_by_stock
    shown = profit if len(profit) <= 2 * SHOWN_STOCKS else pd.concat([profit[:SHOWN_STOCKS], profit[-SHOWN_STOCKS:]])
    if len(shown):
        shares = (shown[["net"]] / result.statement.journal.opening_equity).set_axis(["Net profit"], axis=1)
        page.charts(charts.bars("Best and worst contributors", shares, "Stock", "Share of starting capital", ".1%"))
        table = shown.rename(columns=str.capitalize).rename_axis("Ticker").reset_index()
        if result.market.names is not None and (result.market.names != "").any():
            table.insert(1, "Name", result.market.names[shown.index].to_numpy())
        page.table(formatted(table, digits=0))
    if len(result.suspect_prices):
        page.section("Suspect prices", "Moves that look like data errors, and what each added to that day's return.")
        page.table(formatted(result.suspect_prices.head(200).round({"effect": 5}), percent=["move"], digits=5))


def _exposure_charts(result: RunResult) -> list[charts.Chart]:
    sessions = result.statement.journal.sessions[1 :: 5 if len(result.returns) > 50 else 1]
    sessions = [session for session in sessions if session.equity > 0] or sessions
    held = np.array([session.shares * session.marks / (session.equity or 1) for session in sessions])
    days = np.array([session.day for session in sessions])
    dates = result.statement.account.index[result.statement.days.searchsorted(days)]
    sectors = result.market.sectors
    by_sector = (
        pd.DataFrame(held.T, columns=dates)
        .groupby(np.full(held.shape[1], "All stocks") if sectors is None else sectors.to_numpy())
        .sum()
        .T
    )
    if held.min() < 0:
        shown = [charts.lines("Net exposure by sector", by_sector, "Date", "Share of equity", ".0%")]
    else:
        shown = [charts.areas("Exposure by sector", by_sector, "Share of equity")]
    if result.decisions.labels:
        decided = np.maximum(np.searchsorted(result.decisions.days, days) - 1, 0)
        labels = np.array([result.decisions.labels[decision] for decision in decided])
        groups = {f"Cluster {rank + 1}": labels == rank for rank in range(min(SHOWN_CLUSTERS, labels.max() + 1))}
        groups["Smaller clusters"] = (labels >= SHOWN_CLUSTERS) | (labels < 0)
        by_cluster = pd.DataFrame({name: np.abs(held * mask).sum(axis=1) for name, mask in groups.items()}, dates)
        shown.append(charts.areas("Gross exposure by cluster, largest first", by_cluster, "Share of equity"))
    return shown
