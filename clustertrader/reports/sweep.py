"""A sweep's page and files."""

import json
from os import PathLike

import pandas as pd

from clustertrader.reports import charts
from clustertrader.reports.display import Displayed
from clustertrader.reports.outputs import output_folder
from clustertrader.reports.page import Page
from clustertrader.reports.run_file import describe_run
from clustertrader.reports.tables import formatted, summary_table
from clustertrader.results.sweep import SweepResult


class Sweep(SweepResult, Displayed):
    """A grid of runs, with the luck in the best of them measured."""

    def save(self, folder: str | PathLike[str], *, report: bool = True) -> None:
        """Write the files that the `sweep` command writes."""
        tables = {"summary": self.summary, "returns": self.returns.reset_index()}
        if self.statistics["walk_forward_sharpe"] is not None:
            tables["walk_forward"] = self.walk_forward.reset_index()
        with output_folder(folder, self.market, tables) as stage:
            (stage / "statistics.json").write_text(json.dumps(self.statistics, indent=2), "utf-8")
            (stage / "run.toml").write_text(describe_run(self.market, **self.run_file), "utf-8")
            if report:
                (stage / "report.html").write_text(self.page().html(), "utf-8")

    def overview(self) -> Page:
        dates = self.returns.index
        page = Page(self.title, f"{dates[0]:%Y-%m-%d} to {dates[-1]:%Y-%m-%d}", self.verdicts, self.notes)
        page.table(summary_table(self.summary.head(15)))
        return page

    def page(self) -> Page:
        dates, best = self.returns.index, self.statistics["best"]
        page = Page(self.title, f"{dates[0]:%Y-%m-%d} to {dates[-1]:%Y-%m-%d}", self.verdicts, self.notes)
        if self.statistics["walk_forward_sharpe"] is not None:
            page.section("Hindsight against walk-forward", "Net of costs, and of switching from one run to another.")
            curves = {
                "Best in hindsight": self.returns[best],
                "Walk-forward": self.walk_forward["net"],
                "Benchmark": pd.Series(self.outcomes[best].benchmark, self.outcomes[best].returns.index),
            }
            growth = (1 + pd.DataFrame(curves).dropna()).cumprod()
            page.charts(charts.lines("Growth of 1", growth, "Date", "Equity, starting from 1"))
        page.section("By parameter", "Each dot is a run.")
        done = self.summary[self.summary["error"] == ""]
        page.charts(
            *(
                charts.chart(
                    f"Net Sharpe by {key}",
                    [charts.trace(key, done[key].astype(str), done["net_sharpe"], done["strategy"], mode="markers")],
                    key,
                    "Net Sharpe ratio",
                    xaxis={"type": "category"},
                )
                for key in next(iter(self.points.values()))
            )
        )
        page.section("All runs")
        page.table(summary_table(done.sort_values("net_sharpe", ascending=False)))
        if self.failures:
            page.section("Failed runs")
            page.table(formatted(self.summary.loc[self.summary["error"] != "", ["strategy", "error"]]))
        return page
