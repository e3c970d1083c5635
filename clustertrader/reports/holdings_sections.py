"""The parts of a backtest's page that say what it held, and what made the money."""

from typing import get_args

import numpy as np
import pandas as pd

from clustertrader.market.calendar import to_dates
from clustertrader.reports import charts
from clustertrader.reports.page import Page
from clustertrader.reports.tables import formatted
from clustertrader.results.attribution import INTEREST, PARTS, Grouping
from clustertrader.results.result import RunResult

SHOWN_CLUSTERS = 8
SHOWN_EXTREMES = 10
CLUSTER_NAME = r"(?<=\d) .*"  # what follows the number in a cluster's title
MONEY = {"gross": "Gross profit", "fees": "Trading costs", "borrow": "Borrow", "net": "Net profit"}


def add_exposures(page: Page, result: RunResult, prefix: str = "") -> None:
    """`prefix` starts each title, on a page of several results."""
    page.section(
        f"{prefix}Trading and exposure",
        "Turnover is buys plus sells over equity. Exposures are sampled about once a week.",
    )
    sessions = result.statement.journal.sessions[1 :: 5 if len(result.returns) > 50 else 1]
    sessions = [session for session in sessions if session.equity > 0] or sessions
    held = np.array([session.shares * session.marks / (session.equity or 1) for session in sessions])
    days = np.array([session.day for session in sessions])
    dates, has_shorts = to_dates(days), held.min() < 0

    traded = result.statement.daily["traded"]
    turnover = traded.groupby(traded.index.to_period("M")).transform("mean").to_frame("Turnover")
    sides = pd.DataFrame({"Long": held.clip(min=0).sum(axis=1), "Short": held.clip(max=0).sum(axis=1)}, dates)
    from_zero = {"rangemode": "tozero"}
    shown = [
        charts.lines("Turnover, each month's mean", turnover, "Date", "Share of equity a day", "%", yaxis=from_zero),
        charts.lines(
            "Exposure", sides if has_shorts else sides[["Long"]], "Date", "Share of equity", "%", yaxis=from_zero
        ),
    ]
    if result.market.sectors is not None:
        by_sector = pd.DataFrame(held.T, columns=dates).groupby(result.market.sectors.to_numpy()).sum().T
        shown.append(
            charts.lines("Net exposure by sector", by_sector, "Date", "Share of equity", "%")
            if has_shorts
            else charts.areas("Exposure by sector", by_sector, "Share of equity")
        )
    if clusters := result.explainer.clusters:
        numbers, sizes = clusters.of_holdings(days), np.abs(held)
        totals = np.bincount(numbers.ravel(), sizes.ravel())
        largest = [number for number in np.argsort(-totals)[:SHOWN_CLUSTERS] if totals[number] > 0]
        groups = {clusters.titles[number]: (sizes * (numbers == number)).sum(axis=1) for number in largest}
        if (others := (sizes * ~np.isin(numbers, largest)).sum(axis=1)).any():
            groups["Other clusters"] = others
        if groups:
            shown.append(charts.areas("Gross exposure by cluster", pd.DataFrame(groups, dates), "Share of equity"))
    page.charts(*(chart._replace(title=prefix + chart.title) for chart in shown))


def add_attribution(page: Page, result: RunResult) -> None:
    capital = result.statement.journal.opening_equity
    page.section(
        "What made the money",
        f"In the currency of the prices, from a starting capital of {capital:,.0f}. Each table adds up to the "
        "account's gain. A stock's profit counts for the cluster that it was then held for.",
    )
    lacking = {"sector": result.market.sectors is None, "cluster": result.labels is None}
    tables = {by: result.attribution(by) for by in get_args(Grouping) if not lacking.get(by)}
    tables = {by: table for by, table in tables.items() if len(table)}
    page.charts(*(_profit_chart(by, table, capital) for by, table in tables.items()))
    for by, table in tables.items():
        shown = _money_table(_extremes(table, by), capital)
        if by == "stock" and "name" in (about := result.explainer.about_stocks(-1)):
            shown["Name"] = about["name"].reindex(shown["Stock"]).fillna("").to_numpy()
        page.table(shown, total=True)


def _profit_chart(by: str, table: pd.DataFrame, capital: float) -> charts.Chart:
    shares = table["net"].rename("Net profit").drop([] if by == "side" else INTEREST, errors="ignore") / capital
    shown = shares.drop(_middle(table))
    # A cluster goes by its number here: its name is in the table.
    labels = shown.index.str.replace(CLUSTER_NAME, "", regex=True) if by == "cluster" else shown.index
    title = f"Profit by {by}" + (", best and worst" if len(shown) < len(shares) else "")
    return charts.ranked_bars(title, shown, labels, "Share of starting capital", by.capitalize())


def _middle(table: pd.DataFrame) -> pd.Index:
    """The rows that are neither among the best nor among the worst, if they are several."""
    middle = table.index.drop(INTEREST, errors="ignore")[SHOWN_EXTREMES:-SHOWN_EXTREMES]
    return middle if len(middle) > 1 else middle[:0]


def _extremes(table: pd.DataFrame, by: str) -> pd.DataFrame:
    """The best and the worst rows, with the others summed between them."""
    middle = _middle(table)
    if middle.empty:
        return table
    others = table.loc[middle].sum().to_frame(f"{len(middle):,} other {by}s").T
    return pd.concat([table[:SHOWN_EXTREMES], others, table[SHOWN_EXTREMES + len(middle) :]]).rename_axis(by)


def _money_table(table: pd.DataFrame, capital: float) -> pd.DataFrame:
    """An attribution, with its total."""
    table = pd.concat([table, table.sum().to_frame("Total").T]).rename_axis(table.index.name)
    shown = table.assign(share_of_capital=table["net"] / capital)[["net", "share_of_capital", *PARTS]]
    return formatted(shown.rename(columns=MONEY).reset_index(), percent=["share_of_capital"], digits=0)


def add_holdings(page: Page, result: RunResult) -> None:
    holdings, equity = result.holdings, result.equity
    page.section(
        f"Holdings on {equity.index[-1]:%Y-%m-%d}",
        f"{len(holdings):,} stocks and {result.cash.iloc[-1]:,.0f} in cash make {equity.iloc[-1]:,.0f} of equity, in "
        "the currency of the prices. Weights are shares of equity; the target is the last decision's.",
    )
    if len(holdings):
        table = formatted(holdings.reset_index(), digits=2)
        if "Cluster" in table:
            table["Cluster"] = table["Cluster"].str.replace(CLUSTER_NAME, "", regex=True)
        for name in ("weight", "target"):
            table[name.capitalize()] = holdings[name].map("{:.2%}".format).to_numpy()
        first = ["Ticker", "Weight", "Target", "Value"]  # what a phone has room for
        page.table(table[[*first, *table.columns.drop(first)]])
