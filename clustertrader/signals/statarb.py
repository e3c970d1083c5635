"""Dollar-neutral mean reversion within clusters."""

from dataclasses import dataclass
from typing import Annotated

import msgspec
import numpy as np

from clustertrader.clustering import EngineLike
from clustertrader.clustering.job import ClusterJob
from clustertrader.clustering.residuals import ResidualModel
from clustertrader.errors import InputError
from clustertrader.market import Lookback, Window
from clustertrader.parameters import Count, NonNegative, Share
from clustertrader.signals.cluster_signal import ClusterSignal
from clustertrader.signals.signal import Decision
from clustertrader.signals.weighting import contrarian_weights, neutral, rank_within

Days = Annotated[int, msgspec.Meta(ge=3)]


@dataclass(kw_only=True)
class StatArb(ClusterSignal):
    """Daily, dollar-neutral: in each cluster of residuals, buy the laggards and short the leaders.

    Parameters
    ----------
    engine, window, residuals
        What clusters the stocks, over how many sessions, and which factors are taken out first.
    threshold, share
        How far from its cluster a stock must be to be traded, and what share of each side is.

    Examples
    --------
    >>> round(float(ct.weights(StatArb(engine="laplacian", window=40), market).abs().sum()), 9)
    2.0
    """

    engine: EngineLike = "sponge-sym"
    window: Days = 60
    residuals: ResidualModel = "capm"
    components: Count = 1
    """How many principal components ``residuals="pca"`` takes out."""
    correlation_days: Days | None = None
    count_days: Days | None = None
    signal_days: Count | None = None
    """This and the two above use the last days of the window; None is all of it."""
    threshold: NonNegative = 0.0
    """How far a stock's summed return must be from its cluster's to make it a winner or a loser."""
    share: Share = 1.0
    """The share of each cluster's winners, and of its losers, that is traded, most extreme first."""

    schedule = "daily"
    score_name = "summed return less its cluster's"

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("correlation_days", "count_days", "signal_days", "rebalance_days"):
            if (getattr(self, name, None) or 0) > self.window:
                raise InputError(f"{name}={getattr(self, name)} is longer than window={self.window}.")

    @property
    def lookback(self) -> Lookback:
        return Lookback(days=self.window)

    @property
    def cluster_job(self) -> ClusterJob:
        return ClusterJob(
            self.engine, self.lookback, self.residuals, self.components, self.correlation_days, self.count_days
        )

    def ranking(self, window: Window) -> np.ndarray:
        return self._leads(window, self.labels(window))

    def _leads(self, window: Window, labels: np.ndarray) -> np.ndarray:
        leads, placed = np.full(len(labels), np.nan), labels >= 0
        totals, labels = window.return_values[-(self.signal_days or 0) :].sum(axis=0)[placed], labels[placed]
        leads[placed] = totals - (np.bincount(labels, totals) / np.bincount(labels))[labels]
        return leads

    def weights_from(self, window: Window, labels: np.ndarray) -> np.ndarray:
        weights, placed = np.zeros(len(labels)), labels >= 0
        weights[placed] = self._book(self._leads(window, labels)[placed], labels[placed])
        return weights

    def merge(self, books: list[np.ndarray]) -> np.ndarray:
        return neutral(np.sum(books, axis=0))

    def _book(self, lead: np.ndarray, labels: np.ndarray) -> np.ndarray:
        lead[np.abs(lead) <= self.threshold] = 0
        if self.share < 1:
            sides = 3 * labels + np.sign(lead).astype(int) + 1
            seats = np.ceil(self.share * np.bincount(sides) - 1e-9)[sides]
            lead[rank_within(-np.abs(lead), sides) >= seats] = 0
        return contrarian_weights(lead, labels)


@dataclass(kw_only=True)
class StatArbCartea(StatArb):
    """Cartea, Cucuringu and Jin's settings: 5-day signals, held 3 days or until a stop is hit.

    Parameters
    ----------
    rebalance_days, stop_win, stop_loss
        The sessions between decisions, and the gain or loss, as a share of equity, that brings one forward.

    Examples
    --------
    >>> round(float(ct.weights(StatArbCartea(stop_win=0.03), market).abs().sum()), 9)
    2.0
    """

    correlation_days: Days | None = 5
    count_days: Days | None = 20
    signal_days: Count | None = 5
    rebalance_days: Count = 3
    stop_win: Share | None = 0.05
    stop_loss: Share | None = None
    """A gain or loss of this share of equity since the last decision brings the next one forward."""

    def is_due(self, window: Window, previous: Decision) -> bool:
        held_days = int(np.count_nonzero(window.days > previous.day))
        if held_days >= self.rebalance_days:
            return True
        # From today's history alone, so that neither costs nor a rescaling for a split can trip a stop.
        growth = np.nan_to_num(window.close_values[-1] / window.close_values[-1 - held_days] - 1)
        gain = previous.weights[window.columns] @ growth
        return bool(gain >= (self.stop_win or np.inf) or -gain >= (self.stop_loss or np.inf))


@dataclass(kw_only=True)
class StatArbSteady(StatArb):
    """The stat-arb signal without the churn: averaged over seeds, then smoothed over days.

    Parameters
    ----------
    partitions, half_life
        How many seeds are averaged, and the sessions after which a day's target has half its say.

    Examples
    --------
    >>> round(float(ct.weights(StatArbSteady(partitions=3, half_life=10), market).abs().sum()), 9)
    2.0
    """

    partitions: Annotated[int, msgspec.Meta(ge=1, le=100)] = 5
    half_life: NonNegative = 5.0
    """Sessions after which a day's target has half its say. 0 switches the smoothing off."""

    def blend(self, window: Window, weights: np.ndarray, previous: Decision) -> np.ndarray:
        kept = 0.5 ** (1 / self.half_life) if self.half_life else 0.0
        blended = (1 - kept) * weights
        live = window.columns[~window.stale]
        blended[live] += kept * previous.weights[live]
        return neutral(blended)
