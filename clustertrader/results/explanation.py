"""Why a stock was held: its cluster, its score, and its weight after each step of a decision."""

from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property

import numpy as np
import pandas as pd

from clustertrader.errors import InputError, some
from clustertrader.market import Market
from clustertrader.market.calendar import to_dates, to_day, to_text
from clustertrader.parallel import one_thread
from clustertrader.portfolio.decider import Decider
from clustertrader.portfolio.decision_log import DecisionLog
from clustertrader.results.cluster_history import ClusterHistory

NAMED_MATES = 25


@dataclass(frozen=True, repr=False)
class Explanation:
    """One stock in one decision. It prints as sentences. What the strategy does not have is None."""

    ticker: str
    date: pd.Timestamp
    """Of the decision."""
    eligible: bool
    cluster: int | None
    cluster_name: str | None
    mates: list[str]
    score_name: str
    score: float | None
    rank: int | None
    """1 is the highest score of the `scored` stocks."""
    scored: int
    rank_in_cluster: int | None
    weights: dict[str, float]
    """As the signal gave it, and then after each step."""

    @property
    def weight(self) -> float:
        """The final target, as a share of equity."""
        return [*self.weights.values()][-1]

    def __repr__(self) -> str:
        held = f"{'long' if self.weight > 0 else 'short'} {abs(self.weight):.3%} of equity" if self.weight else "none"
        lines = [f"{self.ticker}, decided on {self.date:%Y-%m-%d}. Target: {held}."]
        if not self.eligible:
            lines.append("It was not eligible: it lacked prices, or was outside the universe.")
        if self.cluster is not None:
            company = f"with {some(self.mates, NAMED_MATES)}" if self.mates else "alone"
            lines.append(f"It was in cluster #{self.cluster} ({self.cluster_name}), {company}.")
        if self.score is not None:
            within = f", and {self.rank_in_cluster} of {len(self.mates) + 1} in its cluster" if self.mates else ""
            place = f"from the top, {self.rank} of {self.scored}{within}"
            lines.append(f"Its score ({self.score_name}) was {self.score:.4g}: {place}.")
        if len(self.weights) > 1:
            lines.append(f"Weight after {', '.join(f'{step}: {value:.3%}' for step, value in self.weights.items())}.")
        return "\n".join(lines)


class Explainer:
    """Reads a log of decisions. The `decider` works scores out again when asked, on the window that it had.

    A backtrader strategy that is not ours has none.
    """

    def __init__(self, market: Market, log: DecisionLog, decider: Decider | None) -> None:
        self.market, self.log, self._decider = market, log, decider
        self.score_name = (decider and decider.signal.score_name) or "the signal's own"

    @cached_property
    def clusters(self) -> ClusterHistory | None:
        return ClusterHistory(self.market, self.log) if 0 < len(self.log.labels) == len(self.log.days) else None

    def weights(self, position: int) -> dict[str, np.ndarray]:
        """Along the tickers, one decision's weights as the signal gave them and after each step."""
        stages = self.log.stages or {"signal": self.log.weights}
        return {step: weights[position] for step, weights in stages.items()}

    def _scores(self, row: int) -> tuple[np.ndarray, np.ndarray]:
        """Which stocks were eligible, and their scores."""
        scores = np.full(len(self.market.tickers), np.nan)
        if self._decider is None:
            return self.market.close_values[row] > 0, scores
        window = self._decider.window(self.market, row)
        with one_thread():
            if len(window.columns) and (ranking := self._decider.signal.ranking(window)) is not None:
                scores[window.columns] = ranking
        return np.isin(np.arange(len(scores)), window.columns), scores

    def reasons(self, position: int) -> dict[str, np.ndarray]:
        """Along the tickers, for one decision: `eligible`, `cluster`, `score`, `rank` and `rank_in_cluster`.

        What a stock does not have is NaN.
        """
        eligible, scores = self._scores(int(self.market.days.searchsorted(self.log.days[position])))
        numbers = np.zeros(len(scores)) if self.clusters is None else self.clusters.numbers[position]
        clusters = np.where(numbers > 0, numbers, np.nan)
        ranked = pd.Series(scores)
        return {
            "eligible": eligible,
            "cluster": clusters,
            "score": scores,
            "rank": ranked.rank(method="min", ascending=False).to_numpy(),
            "rank_in_cluster": ranked.groupby(clusters).rank(method="min", ascending=False).to_numpy(),
        }

    def about_stocks(self, position: int) -> pd.DataFrame:
        """By ticker, what is known of these: the `name`, the `sector` and that decision's `cluster`."""
        market, clusters = self.market, self.clusters
        columns = {
            "name": market.names if market.names is not None and (market.names != "").any() else None,
            "sector": market.sectors,
            "cluster": clusters.titles[clusters.numbers[position]] if clusters else None,
        }
        known = {name: column for name, column in columns.items() if column is not None}
        return pd.DataFrame(known, market.tickers).rename_axis("ticker")

    def targets(self, position: int) -> pd.DataFrame:
        """The stocks that a decision holds, by falling `weight`, with their `score` and `cluster` if they have any."""
        table = self.about_stocks(position).filter(["cluster"])
        table.insert(0, "weight", self.log.weights[position])
        if not np.isnan(scores := self.reasons(position)["score"]).all():
            table.insert(1, "score", scores)
        return table[table["weight"] != 0].sort_values("weight", ascending=False, kind="stable")

    def explain(self, ticker: str, date: object = None) -> Explanation:
        """The last decision on or before `date`."""
        if ticker not in self.market.tickers:
            near = get_close_matches(str(ticker).upper(), self.market.tickers.tolist())
            raise InputError(f"The market has no ticker {ticker}." + (f" The nearest: {some(near)}." if near else ""))
        position = self._position(date)
        reasons = pd.DataFrame(self.reasons(position), self.market.tickers)
        column = self.market.tickers.get_loc(ticker)
        own = reasons.loc[ticker]
        cluster, rank, rank_in_cluster = (
            None if pd.isna(own[name]) else int(own[name]) for name in ("cluster", "rank", "rank_in_cluster")
        )
        return Explanation(
            ticker=ticker,
            date=to_dates(self.log.days)[position],
            eligible=bool(own["eligible"]),
            cluster=cluster,
            cluster_name=self.clusters.names[cluster] if self.clusters and cluster else None,
            mates=[mate for mate in reasons.index[reasons["cluster"] == cluster] if mate != ticker],
            score_name=self.score_name,
            score=None if rank is None else float(own["score"]),
            rank=rank,
            scored=int(reasons["score"].count()),
            rank_in_cluster=rank_in_cluster,
            weights={step: float(weights[column]) for step, weights in self.weights(position).items()},
        )

    def _position(self, date: object) -> int:
        first, last = self.log.days[0], int(self.market.days[-1])
        day = last if date is None else to_day(date)
        if not first <= day <= last:
            raise InputError(f"{to_text(day)} is outside the run, which is from {to_text(first)} to {to_text(last)}.")
        return int(np.searchsorted(self.log.days, day, side="right")) - 1
