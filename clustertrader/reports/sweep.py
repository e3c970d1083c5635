"""A sweep's page and files."""

import json
from os import PathLike

import pandas as pd

from clustertrader.execution.terms import Terms
from clustertrader.parameters import defaults_of
from clustertrader.reports import charts
from clustertrader.reports.display import Displayed
from clustertrader.reports.outputs import output_folder
from clustertrader.reports.page import Page
from clustertrader.reports.run_file import describe_run
from clustertrader.reports.tables import (
    BREAKEVEN_MEANING,
    EQUAL_WEIGHT,
    describe_settings,
    edge_label,
    formatted,
    summary_table,
)
from clustertrader.results.instrument import instrument_label
from clustertrader.results.sweep import SweepResult

SHOWN_RUNS = 15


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

    def _opening(self) -> Page:
        best = self.settings[self.statistics["best"]]
        terms = describe_settings(best, self.market.fields, self.returns.index, self.risk_free)
        varied = any(run[name] != best[name] for run in self.settings.values() for name in defaults_of(Terms))
        return Page(self.title, f"The best run: {terms}" if varied else terms, self.verdicts, self.notes)

    def overview(self) -> Page:
        page = self._opening()
        page.table(summary_table(self.ranking.head(SHOWN_RUNS)))
        return page

    def page(self) -> Page:
        page, ranking = self._opening(), self.ranking
        measure = edge_label(ranking)
        page.section("All runs", f"Ranked by net {measure}, which picks the best. {BREAKEVEN_MEANING}")
        page.table(summary_table(ranking))
        if self.statistics["walk_forward_sharpe"] is not None:
            page.section("Hindsight against walk-forward", "Net of costs, and of switching from one run to another.")
            page.charts(self._growth())
        page.section("By parameter", "Each dot is a run.")
        page.charts(*(self._by_parameter(key, measure) for key in next(iter(self.points.values()))))
        if self.failures:
            page.section("Failed runs")
            page.table(formatted(self.summary.loc[self.summary["error"] != "", ["strategy", "error"]]))
        return page

    def _growth(self) -> charts.Chart:
        best = self.outcomes[self.statistics["best"]]
        curves = {
            "Walk-forward": self.walk_forward["net"],
            "Best in hindsight": best.returns,
            EQUAL_WEIGHT: pd.Series(best.benchmark, best.returns.index),
        }
        table = pd.DataFrame(curves).dropna()
        if self.instrument is not None and (held := self.instrument[table.index]).notna().any():
            table[instrument_label(held)] = held
        return charts.growth(table)

    def _by_parameter(self, key: str, measure: str) -> charts.Chart:
        done = self.ranking.sort_index()
        values = [str(self.points[name][key]) for name in done["strategy"]]
        text = done["strategy"] + done["edge_sharpe"].map(": {:.2f}".format)
        dots = charts.trace(key, values, done["edge_sharpe"], text, mode="markers", marker={"size": 8})
        return charts.chart(f"{measure} by {key}", [dots], key, f"Net {measure}", xaxis={"type": "category"})
