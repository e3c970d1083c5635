"""A state study's page and files."""

from os import PathLike

import numpy as np

from clustertrader.reports import charts
from clustertrader.reports.display import Displayed
from clustertrader.reports.outputs import output_folder
from clustertrader.reports.page import Page
from clustertrader.reports.tables import formatted
from clustertrader.results.state_study import StateStudyResult

HEATMAP_CELLS = 1_000_000  # over all states, which bounds the page's size


class StateStudy(StateStudyResult, Displayed):
    """A market's history, grouped into states of correlation."""

    def save(self, folder: str | PathLike[str], *, report: bool = True) -> None:
        """Write the files that the `states` command writes."""
        tables = {
            "states": self.states.reset_index(),
            "transitions": self.transitions.reset_index(),
            "state_summary": self.summary.reset_index(),
            **({} if self.search is None else {"search": self.search}),
        }
        with output_folder(folder, self.market, tables) as stage:
            if report:
                (stage / "report.html").write_text(self.page().html(), "utf-8")

    def overview(self) -> Page:
        subtitle = f"{self.model.variant.capitalize()} matrices, power-map exponent {self.model.exponent:g}"
        page = Page(self.title, subtitle, self.findings, self.notes)
        page.table(formatted(self.summary.reset_index(), percent=["observed_share", "stationary_share"]))
        return page

    def page(self) -> Page:
        page, model = self.overview(), self.model

        def by_state(x: np.ndarray, y: np.ndarray) -> list[dict[str, object]]:
            groups = ((state, self.states.to_numpy() == state) for state in self._numbers)
            dots = {"mode": "markers", "marker": {"size": 4}}
            return [charts.trace(f"State {n}", x[rows], y[rows], self.dates[rows], **dots) for n, rows in groups]

        page.section("Timeline")
        page.charts(
            charts.chart(
                "State by date", by_state(self.dates, self.states.to_numpy()), "Date", "State", yaxis={"dtick": 1}
            )
        )
        page.charts(
            charts.chart("Mean correlation", by_state(self.dates, model.mean_correlation_), "Date", "Correlation")
        )
        page.section(
            "Transitions", "Stationary and observed shares agree for almost any sequence, so that proves nothing."
        )
        page.charts(
            charts.heatmap("Daily transition probabilities", self.transitions, "To state", "From state", signed=False),
            charts.chart(
                "Multidimensional scaling of the epochs",
                by_state(*model.scaling_map().T),
                "First axis",
                "Second axis",
                height=460,
            ),
        )
        page.section("Each state's mean matrix")
        unit, most = "Sector" if model.variant == "guhr" else "Stock, by sector", int((HEATMAP_CELLS / model.k) ** 0.5)
        page.charts(
            *(charts.heatmap(f"State {n}", self.matrix(n), unit, unit, height=520, most=most) for n in self._numbers)
        )
        if self.search is not None:
            page.section(
                "Choice of k and exponent", "The pair whose result varies least from one k-means start to another."
            )
            spreads = self.search.pivot(index="exponent", columns="k", values="spread").add_prefix("k = ")
            page.charts(charts.lines("Spread of the intra-cluster distance", spreads, "Exponent", "Standard deviation"))
        return page
