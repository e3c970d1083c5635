"""A paper account's page and files."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from clustertrader.files import staged_output, write_csv
from clustertrader.paper.reporting.track_record import TrackRecord
from clustertrader.paper.venues import LOCAL
from clustertrader.reports import charts
from clustertrader.reports.display import Displayed
from clustertrader.reports.page import Page
from clustertrader.reports.tables import EQUAL_WEIGHT, formatted, metrics_table

SHOWN_FILLS = 20
FILES = ("report.html", "tearsheet.html", "returns.csv", "fills.csv", "holdings.csv")


class PaperRecord(TrackRecord, Displayed):
    """An account's holdings, `fills`, `changes` and `returns`, beside its benchmark and a `backtest` of its days."""

    def __repr__(self) -> str:
        return repr(self.overview())

    @property
    def holdings(self) -> pd.DataFrame:
        """The largest first."""
        names = ["ticker", "shares", "price", "value", "weight", "target", "drift"]
        table = pd.DataFrame(self.status["holdings"], columns=names).astype(dict.fromkeys(names[1:], float))
        return table.loc[table[["weight", "target"]].abs().max(axis="columns").sort_values(ascending=False).index]

    def _opening(self) -> Page:
        subtitle = f"Paper trading on the {self.venue} venue, {self.status['start']} to {self.status['date']}"
        failure, notes = self.status["last_failure"], list(self.notes)
        if failure and not failure["resolved"]:
            notes.insert(0, f"The last run failed, at {failure['time']}: {failure['cause']}")
        return Page(self.result.title, subtitle, self.findings, notes)

    def overview(self) -> Page:
        page = self._opening()
        page.table(_holdings_table(self.holdings.head(10)))
        return page

    def page(self) -> Page:
        page = self._opening()
        page.links.append(("Full tear sheet (quantstats)", "tearsheet.html"))
        self._add_position(page)
        self._add_growth(page)
        page.section("Figures", "Annual figures mean little until the account has run for months.")
        page.table(metrics_table(self.result), sortable=False)
        if self.venue != LOCAL and len(fills := self.fills.dropna()):
            _add_gaps(page, fills)
        return page

    def _add_position(self, page: Page) -> None:
        holdings, waiting = self.holdings, len(self.status["open_orders"])
        longs, shorts = (holdings["weight"].clip(*bounds).sum() for bounds in ((0, None), (None, 0)))
        exposure = f"Longs are {longs:.1%} of equity and shorts {abs(shorts):.1%}. Open orders: {waiting}."
        page.section("Holdings against targets", exposure)
        if len(holdings):
            page.table(_holdings_table(holdings))
        page.section("Latest fills", f"The last {min(len(self.fills), SHOWN_FILLS)} of {len(self.fills)} in fills.csv.")
        if len(self.fills):
            fills = self.fills.assign(value=(self.fills["shares"] * self.fills["price"]).abs())
            fills = fills.sort_values(["date", "value"], ascending=False).head(SHOWN_FILLS)
            sides = fills["kind"].where(
                fills["kind"] != "trade", fills["shares"].gt(0).map({True: "buy", False: "sell"})
            )
            fills = fills.assign(side=sides, shares=fills["shares"].abs())
            page.table(formatted(fills[["date", "ticker", "side", "shares", "price", "value", "fee"]], digits=2))

    def _add_growth(self, page: Page) -> None:
        from clustertrader.reports.backtest_page import add_growth

        names = {"net": "Net", "gross": "Gross", "benchmark": EQUAL_WEIGHT, "backtest": "Backtest"}
        opening = pd.DataFrame(0.0, self.result.equity.index[:1], self.returns.columns)
        add_growth(page, pd.concat([opening, self.returns.fillna(0.0)]).rename(columns=names))
        money = self.result.statement.account[["equity", "cash"]].rename(columns=str.capitalize)
        page.charts(charts.lines("Equity and cash", money, "Date", "Money, with deposits", ",.0f"))
        dates = self.changes.loc[self.changes["marked"], "date"].dt.strftime("%Y-%m-%d").unique()
        line = {"type": "line", "yref": "paper", "y0": 0, "y1": 1, "line": {"dash": "dot", "width": 1, "color": "#555"}}
        for chart in page.all_charts if len(dates) else ():
            chart.layout["shapes"] = [line | {"x0": date, "x1": date} for date in dates]
        if len(self.changes):
            page.section("Changes", "Each came after that day's close. Dotted lines on the charts mark your own.")
            page.table(formatted(self.changes[["date", "change"]]), sortable=False)

    def save(self, folder: Path, inputs: Iterable[Path] = ()) -> None:
        from clustertrader.reports.tearsheet import Sheet

        with staged_output(folder, inputs) as stage:
            write_csv(self.returns.reset_index(), stage / "returns.csv")
            write_csv(self.fills, stage / "fills.csv")
            write_csv(self.holdings, stage / "holdings.csv")
            (stage / "tearsheet.html").write_text(Sheet.of(self.result, self.notes).html(), "utf-8")
            (stage / "report.html").write_text(self.page().html(), "utf-8")


def _holdings_table(holdings: pd.DataFrame) -> pd.DataFrame:
    shares = {name: holdings[name].round(4).add(0.0).map("{:.2%}".format) for name in ("weight", "target", "drift")}
    return formatted(holdings.assign(**shares)[["ticker", *shares, "shares", "price", "value"]], digits=2)


def _add_gaps(page: Page, fills: pd.DataFrame) -> None:
    page.section("Fills against the backtest's", "A positive gap is a worse price. The table has the largest.")
    values = fills["shares"].abs() * fills["backtest_price"]
    daily = (fills["gap_bps"] * values).groupby(fills["date"]).sum() / values.groupby(fills["date"]).sum()
    page.charts(charts.lines("Gap by day", daily.to_frame("Gap"), "Date", "Basis points of traded value"))
    largest = fills.loc[fills["gap_bps"].abs().nlargest(SHOWN_FILLS).index]
    page.table(formatted(largest[["date", "ticker", "gap_bps", "shares", "price", "backtest_price"]], digits=2))
