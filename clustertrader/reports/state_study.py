"""Market states over a whole sample: the tables and page of the `states` command."""

from dataclasses import dataclass
from functools import cached_property
from os import PathLike

import numpy as np
import pandas as pd

from clustertrader.clustering.states import markov
from clustertrader.clustering.states.model import MarketStates
from clustertrader.market import Market
from clustertrader.reports import charts
from clustertrader.reports.outputs import output_folder
from clustertrader.reports.page import Page
from clustertrader.reports.tables import formatted

HEATMAP_CELLS = 1_000_000  # over all states, which bounds the page's size


@dataclass(repr=False)
class StateStudy:
    market: Market
    model: MarketStates
    dates: pd.DatetimeIndex
    """The last day of each epoch."""
    axis: pd.Index
    """What the rows of a state's matrix are: sectors, or tickers in sector order."""
    search: pd.DataFrame | None
    notes: list[str]

    @property
    def title(self) -> str:
        return self.market.label("Market states")

    @property
    def _numbers(self) -> pd.Index:
        return pd.RangeIndex(1, self.model.k + 1, name="state")

    @property
    def states(self) -> pd.Series:
        """By date, numbered from 1 by rising mean correlation."""
        return pd.Series(self.model.labels_ + 1, self.dates, name="state")

    @property
    def transitions(self) -> pd.DataFrame:
        """The probability of going from the row's state to the column's in one session."""
        matrix = markov.transition_matrix(self.model.labels_, self.model.k)
        return pd.DataFrame(matrix, self._numbers, self._numbers.rename(None))

    @property
    def summary(self) -> pd.DataFrame:
        counts = np.bincount(self.model.labels_)
        columns = {"mean_correlation": self.model.levels_, "epochs": counts, "observed_share": counts / counts.sum()}
        stationary = markov.stationary_distribution(self.transitions.to_numpy())
        return pd.DataFrame(columns | {"stationary_share": stationary}, self._numbers)

    @cached_property
    def markov_test(self) -> markov.MarkovTest:
        return markov.markov_test(self.model.labels_[:: self.model.epoch_days], self.model.k, self.model.seed)

    def matrix(self, state: int) -> pd.DataFrame:
        """A state's mean correlation matrix."""
        return pd.DataFrame(self.model.state_matrix(state - 1), self.axis, self.axis)

    @property
    def findings(self) -> list[str]:
        states, test = self.states, self.markov_test
        levels = ", ".join(f"{level:.2f}" for level in self.model.levels_)
        nearby = (states.diff().dropna().abs() <= 1).mean()
        outcome = "is rejected: the past matters beyond the last state" if test.p_value < 0.05 else "is not rejected"
        return [
            f"{len(states):,} epochs of {self.model.epoch_days} sessions fall into {self.model.k} states, with mean "
            f"correlations of {levels}. On {self.dates[-1]:%Y-%m-%d} the market was in state {states.iloc[-1]}.",
            f"{nearby:.1%} of transitions are to the same or a neighbouring state; "
            "epochs overlap, which explains much of that.",
            f"On {test.epochs} epochs that do not overlap, the Markov property {outcome} (p = {test.p_value:.3f}).",
        ]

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
                (stage / "report.html").write_text(self._page(), "utf-8")

    def _page(self) -> str:
        model = self.model
        subtitle = f"{model.variant.capitalize()} matrices, power-map exponent {model.exponent:g}"
        page = Page(self.title, subtitle, self.findings, self.notes)

        def by_state(x: np.ndarray, y: np.ndarray) -> list[dict[str, object]]:
            groups = ((state, self.states.to_numpy() == state) for state in self._numbers)
            dots = {"mode": "markers", "marker": {"size": 4}}
            return [charts.trace(f"State {n}", x[rows], y[rows], self.dates[rows], **dots) for n, rows in groups]

        page.section("Timeline")
        page.charts(
            charts.chart("State", by_state(self.dates, self.states.to_numpy()), "Date", "State", yaxis={"dtick": 1})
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
        page.table(formatted(self.summary.reset_index(), percent=["observed_share", "stationary_share"]))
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
        return page.html()
