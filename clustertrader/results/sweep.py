"""A sweep's runs, and what they say about overfitting."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from clustertrader.errors import some
from clustertrader.execution.terms import Terms
from clustertrader.market import Market
from clustertrader.parameters import defaults_of
from clustertrader.results import inference, metrics
from clustertrader.results.ranking import hurdle, ranks
from clustertrader.results.run_summary import RunSummary

MIN_SESSIONS = 64
CONFIDENCE = 0.95


@dataclass(repr=False)
class SweepResult:
    spec: str
    market: Market
    points: dict[str, dict[str, Any]]
    """Each run's name, and its values of the grid's keys."""
    outcomes: dict[str, RunSummary]
    failures: dict[str, str]
    resumed: int
    run_file: dict[str, Any]
    settings: dict[str, dict[str, Any]]
    """Each run's."""
    instrument: pd.Series | None = None
    """The daily returns of `benchmark=`, under its name; NaN outside its history."""

    def __repr__(self) -> str:
        return "\n".join(self.verdicts)

    @property
    def title(self) -> str:
        return self.market.label(f"Sweep of {self.spec}")

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each point of the grid. A run that failed has only its `error`.

        `edge_sharpe`, the Sharpe ratio of `edges`, sets the `rank`. Like `breakeven_bps`, it is measured over what
        `breakeven_against` names.
        """
        rows = [
            {"strategy": name, **point, **(self.outcomes[name].row if name in self.outcomes else {})}
            for name, point in self.points.items()
        ]
        table = pd.DataFrame(rows).assign(error=[self.failures.get(name, "") for name in self.points])
        runs = [self.outcomes[name] for name in self.edges]
        ratios = inference.sharpes(self.edges.to_numpy()) * self.market.sessions_per_year**0.5
        judged = pd.DataFrame({"breakeven_against": [hurdle(run.is_long) for run in runs]}, self.edges.columns)
        judged["edge_sharpe"] = ratios
        judged["rank"] = ranks(judged["edge_sharpe"], pd.Series([run.row["bankrupt"] for run in runs])).astype("Int64")
        return table.join(judged, on="strategy")

    @property
    def ranking(self) -> pd.DataFrame:
        """The runs of `summary` that finished, best first."""
        return self.summary.dropna(subset="rank").sort_values("rank")

    def _by_run(self, series: str) -> pd.DataFrame:
        columns = [getattr(self.outcomes[name], series) for name in self.points if name in self.outcomes]
        return pd.concat(columns, axis=1, sort=True).fillna(0.0).copy()  # the copy joins the columns into one block

    @cached_property
    def returns(self) -> pd.DataFrame:
        """Daily net returns, a column per run."""
        return self._by_run("returns")

    @cached_property
    def edges(self) -> pd.DataFrame:
        """The same beyond the benchmark, for long books, or beyond cash. The statistics judge these."""
        return self._by_run("edge")

    @cached_property
    def walk_forward(self) -> pd.DataFrame:
        """Each quarter, switch to the run that has been best so far: its name, `net` return and `edge`."""
        edges, year = self.edges, self.market.sessions_per_year
        warm_up = min(year, len(edges) // 2)
        picks = inference.walk_forward(edges.to_numpy(), warm_up, max(warm_up // 4, 1))
        # A switch is charged as selling one whole book and buying the other.
        exits = np.array([self.outcomes[name].exit_cost for name in edges])[picks]
        switching = np.diff(picks, prepend=picks[0]).astype(bool) * (exits + np.roll(exits, 1))
        rows = np.arange(warm_up, len(edges))
        chosen = {
            name: table.to_numpy()[rows, picks] - switching for name, table in (("net", self.returns), ("edge", edges))
        }
        return pd.DataFrame({"strategy": edges.columns[picks], **chosen}, edges.index[rows])

    @cached_property
    def statistics(self) -> dict[str, Any]:
        """What statistics.json holds. A figure that needs more runs or sessions is None."""
        edges, scale = self.edges.to_numpy(), self.market.sessions_per_year**0.5
        winner = self.ranking.iloc[0]
        best = self.edges.columns.get_loc(winner["strategy"])
        long_enough = len(edges) >= MIN_SESSIONS
        forward = self.walk_forward["edge"].to_numpy() if long_enough else None
        return {
            "runs": edges.shape[1],
            "failed": len(self.failures),
            "best": winner["strategy"],
            "measured_over": "the benchmark" if self.outcomes[winner["strategy"]].is_long else "cash",
            "best_sharpe": float(winner["edge_sharpe"]),
            "deflated_sharpe": inference.deflated_sharpe(edges, best) if long_enough else None,
            "probability_of_overfitting": inference.overfitting_probability(edges)
            if long_enough and edges.shape[1] > 1
            else None,
            "walk_forward_sharpe": None if forward is None else float(inference.sharpes(forward) * scale),
        }

    @property
    def risk_free(self) -> float:
        """The best run's yearly risk-free rate."""
        return metrics.yearly_rate(self.outcomes[self.statistics["best"]].cash_rate, self.market.sessions_per_year)

    @property
    def verdicts(self) -> list[str]:
        found = self.statistics
        sentences = [
            f"The best of {found['runs']} runs is {found['best']}, with a net Sharpe ratio of "
            f"{found['best_sharpe']:.2f} on its returns over {found['measured_over']}."
        ]
        if found["deflated_sharpe"] is None:
            return [*sentences, f"With under {MIN_SESSIONS} sessions it is not distinguishable from luck."]
        real = found["deflated_sharpe"] >= CONFIDENCE
        reading = "That is more than luck" if real else "No edge is shown: it is not distinguishable from luck"
        sentences.append(
            f"{reading}. The deflated Sharpe ratio is {found['deflated_sharpe']:.2f}, where {CONFIDENCE} is needed."
        )
        if found["probability_of_overfitting"] is not None:
            sentences.append(
                f"The probability of backtest overfitting is {found['probability_of_overfitting']:.0%}: that often, "
                "the best run on half of the data is no better than the median on the other half."
            )
        sentences.append(
            f"Walk-forward, picking on the past alone from {self.walk_forward.index[0]:%Y-%m-%d}, gives a Sharpe "
            f"ratio of {found['walk_forward_sharpe']:.2f} over {found['measured_over']}."
        )
        return sentences

    @property
    def notes(self) -> list[str]:
        """Those of the best run, under its name unless they hold for all; then the sweep's own."""
        best = self.statistics["best"]
        notes = [
            note if all(note in run.notes for run in self.outcomes.values()) else f"{best}: {note}"
            for note in self.outcomes[best].notes
        ]
        if self.failures:
            listed = some([f"{name} ({cause})" for name, cause in self.failures.items()], 5)
            notes.append(f"{len(self.failures)} of {len(self.points)} runs failed: {listed}.")
        if self.resumed:
            notes.append(f"{self.resumed} runs were already saved, and were not run again.")
        unchosen = [key for key in next(iter(self.points.values())) if key in (*defaults_of(Terms), "seed")]
        if unchosen:
            notes.append(
                f"The grid varies {', '.join(unchosen)}, which skill cannot choose: the best run is flattered."
            )
        return notes
