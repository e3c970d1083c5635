"""A paper account's report: its returns, and how far its fills and its equity are from the backtest's."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from clustertrader.execution.journal import Journal
from clustertrader.files import staged_output, write_csv
from clustertrader.market.calendar import to_dates, to_day
from clustertrader.paper.records import Fill
from clustertrader.paper.setup import Setup
from clustertrader.paper.store import BENCHMARK, STRATEGY, AccountFile
from clustertrader.reports import charts
from clustertrader.reports.page import Page
from clustertrader.reports.result import Result
from clustertrader.reports.tables import formatted, metrics_table
from clustertrader.results.metrics import is_long
from clustertrader.results.notes import provenance_notes
from clustertrader.results.performance import Performance
from clustertrader.results.statement import Statement

SHOWN_FILLS = 20


def fill_gaps(file: AccountFile) -> pd.DataFrame:
    """Each fill beside the price at which a backtest fills the same decision. A positive `gap_bps` is a loss."""
    fills = pd.DataFrame(file.fills(), columns=Fill._fields).astype({"shares": float, "price": float, "fee": float})
    by_plan = file.backtest_prices()
    pairs = zip(fills["plan"], fills["ticker"], strict=True)
    expected = np.array([by_plan.get(plan, {}).get(ticker) for plan, ticker in pairs], float)
    decided = fills["plan"].map({plan: to_day(plan) for plan in by_plan})
    for split in file.splits():
        expected[(fills["ticker"] == split.ticker) & (decided < split.day) & (split.day <= fills["day"])] /= split.ratio
    fills.insert(0, "date", to_dates(fills.pop("day")))
    if Setup.of(file).venue == "local":  # it fills by the backtest's rules
        expected = fills["price"].where(fills["plan"].isin(list(by_plan))).to_numpy()
    gaps = np.sign(fills["shares"]) * (fills["price"] / expected - 1) * 1e4 + 0.0
    return fills.rename(columns={"plan": "decision"}).assign(backtest_price=expected, gap_bps=gaps)


@dataclass
class PaperRecord:
    result: Performance
    venue: str
    fills: pd.DataFrame
    notes: list[str]
    backtest: Result | None = None

    @classmethod
    def of(cls, file: AccountFile, setup: Setup, cash: float) -> Self:
        venue, settings = setup.venue, setup.settings
        own, benchmark = (Statement(Journal(cash, file.sessions(book)), pd.Index([])) for book in (STRATEGY, BENCHMARK))
        performance = Performance(
            name=setup.name,
            statement=own,
            benchmark_statement=benchmark,
            settings=settings,
            is_long=is_long([np.array(list(file.last_decision().values()))]),
            sessions_per_year=setup.sessions_per_year,
            synthetic=setup.synthetic,
        )
        notes = provenance_notes(setup.synthetic, setup.sessions_per_year)
        if venue == "alpaca":
            notes.append(
                "Alpaca's paper account pays no dividends and charges no fees or borrow. The benchmark and the "
                "backtest earn dividends and pay costs."
            )
        elif settings["fill"] == "same-close":
            notes.append("Fills are same-close, which is unattainable: they trade at the price that made the decision.")
        fills = fill_gaps(file)
        if unordered := int((fills["decision"] == "").sum()):
            notes.append(f"{unordered} holdings left without an order, and were booked at their last known price.")
        return cls(performance, venue, fills, notes)

    @property
    def returns(self) -> pd.DataFrame:
        """Daily `net`, `gross` and `benchmark`, and the net returns of the `backtest` where there is one."""
        returns = self.result.returns
        return returns if self.backtest is None else returns.assign(backtest=self.backtest.returns["net"])

    def mean_gap_bps(self) -> float | None:
        """Weighted by the value at the backtest's price."""
        fills = self.fills.dropna()
        values = fills["shares"].abs() * fills["backtest_price"]
        return float(fills["gap_bps"] @ values / values.sum()) if len(fills) else None

    @property
    def findings(self) -> list[str]:
        totals = (1 + self.result.returns).prod() - 1
        backtest = (
            "" if self.backtest is None else f" A backtest of the same days returned {_total(self.backtest):.2%}."
        )
        findings = [
            f"Over {len(self.result.returns)} sessions the account returned {totals['net']:.2%}, and the equal-weight "
            f"benchmark {totals['benchmark']:.2%}.{backtest}"
        ]
        gap, matched = self.mean_gap_bps(), self.fills.dropna()
        if gap is None:
            return [*findings, "No fill can be set against a backtest's price yet."]
        fees = matched["fee"].sum() / (matched["shares"].abs() @ matched["price"]) * 1e4
        findings.append(
            f"The gap to the backtest's prices is {gap:+.1f} bp of traded value over {len(matched)} fills, where "
            f"positive is worse. Fees were {fees:.1f} bp, against the backtest's {self.result.settings['cost_bps']:g}."
        )
        if self.venue == "local":
            findings.append("The local venue fills by the backtest's rules, so its gap says nothing of a real market.")
        return findings


def _total(result: Result) -> float:
    return float(result.figures["net"]["total_return"])


def paper_page(record: PaperRecord) -> str:
    from clustertrader.reports.backtest_page import add_growth

    dates = record.returns.index
    subtitle = f"Paper trading on the {record.venue} venue, {dates[0]:%Y-%m-%d} to {dates[-1]:%Y-%m-%d}"
    page = Page(record.result.title, subtitle, record.findings, record.notes)
    page.links.append(("Full tear sheet (quantstats)", "tearsheet.html"))
    add_growth(page, record.returns.fillna(0.0).rename(columns=str.capitalize))
    page.section("Figures", "Annual figures mean little until the account has run for months.")
    page.table(metrics_table(record.result))
    fills = record.fills.dropna()
    if len(fills):
        page.section("Fills against the backtest's", "A positive gap is a worse price. The table has the largest.")
        values = fills["shares"].abs() * fills["backtest_price"]
        daily = (fills["gap_bps"] * values).groupby(fills["date"]).sum() / values.groupby(fills["date"]).sum()
        page.charts(charts.lines("Gap by day", daily.to_frame("Gap"), "Date", "Basis points of traded value"))
        largest = fills.loc[fills["gap_bps"].abs().nlargest(SHOWN_FILLS).index].drop(columns="fee")
        page.table(formatted(largest.rename(columns=lambda name: name.replace("_", " ").capitalize()), digits=2))
    return page.html()


def save_paper_report(record: PaperRecord, folder: Path, account: Path) -> None:
    from clustertrader.reports.tearsheet import Sheet

    inputs = [account, *(record.backtest.market.input_paths if record.backtest else ())]
    with staged_output(folder, inputs) as stage:
        write_csv(record.returns.reset_index(), stage / "returns.csv")
        write_csv(record.fills, stage / "fills.csv")
        (stage / "tearsheet.html").write_text(Sheet.of(record.result, record.notes).html(), "utf-8")
        (stage / "report.html").write_text(paper_page(record), "utf-8")
