"""DynMSA's stock selection (eq. 22 to 28 of the paper)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from clustertrader.clustering import EngineLike
from clustertrader.clustering.correlation import standardise
from clustertrader.clustering.job import ClusterJob
from clustertrader.clustering.quality import mean_peer_correlation
from clustertrader.clustering.residuals import ResidualModel
from clustertrader.market import Lookback, Window
from clustertrader.parameters import Count
from clustertrader.signals.cluster_signal import ClusterSignal
from clustertrader.signals.weighting import rank_within


@dataclass(kw_only=True)
class Selection(ClusterSignal):
    """Monthly, `size` stocks in equal parts: small clusters first, then large ones by quota.

    Parameters
    ----------
    engine, residuals, lookback_months
        What clusters the stocks, which returns it gets, and over how many calendar months.
    select
        Within a cluster, "bottom" takes the stocks least correlated with the rest of it, and "top" the most.
    size, small_size
        How many stocks to hold. Clusters of up to `small_size` are taken whole.

    Examples
    --------
    >>> len(ct.weights(Selection(engine="sectors", select="top", size=8), market))
    8
    """

    engine: EngineLike = "dynmsa"
    select: Literal["bottom", "top"] = "bottom"
    """Within a cluster, the stocks least or most correlated with the rest of it."""
    lookback_months: Count = 12
    size: Count = 75
    small_size: Count = 5
    residuals: ResidualModel = "raw"

    score_name = "mean correlation with its cluster mates"

    @property
    def lookback(self) -> Lookback:
        return Lookback(months=self.lookback_months)

    @property
    def cluster_job(self) -> ClusterJob:
        return ClusterJob(self.engine, self.lookback, self.residuals)

    @property
    def min_stocks(self) -> int:  # type: ignore[override]
        return max(self.size, super().min_stocks)

    def ranking(self, window: Window) -> np.ndarray:
        return cohesion(window, self.labels(window))

    def weights_from(self, window: Window, labels: np.ndarray) -> np.ndarray:
        weights = np.zeros(len(labels))
        placed = np.flatnonzero(labels >= 0)
        if len(placed):
            # The two members of a pair tie; rounding lets the ticker decide, not the last bit.
            preference = cohesion(window, labels)[placed].round(10) * (1 if self.select == "bottom" else -1)
            chosen = placed[choose(preference, labels[placed], self.size, self.small_size)]
            weights[chosen] = 1 / len(chosen)
        return weights


def cohesion(window: Window, labels: np.ndarray) -> np.ndarray:
    """Each stock's mean correlation with the rest of its cluster; NaN for those left out."""
    values, placed = np.full(len(labels), np.nan), labels >= 0
    if placed.any():
        values[placed] = mean_peer_correlation(standardise(window.return_values[:, placed]), labels[placed])
    return values


def choose(preference: np.ndarray, labels: np.ndarray, seats: int, small_size: int) -> np.ndarray:
    """The positions of `seats` stocks, lowest `preference` first. With fewer stocks, all of them."""
    sizes = np.bincount(labels)
    in_small = sizes[labels] <= small_size
    small = np.flatnonzero(in_small)
    if len(small) >= seats or in_small.all():
        return small[np.argsort(preference[small], kind="stable")[:seats]]
    large = np.where(sizes > small_size, sizes, 0)
    left = min(seats - len(small), large.sum())
    quotas, remainders = np.divmod(large * left, large.sum())
    quotas[np.argsort(-remainders, kind="stable")[: left - quotas.sum()]] += 1
    return np.flatnonzero(in_small | (rank_within(preference, labels) < quotas[labels]))


@dataclass(kw_only=True)
class Bottom(Selection):
    """Monthly, long only: from each cluster, the stocks least correlated with the rest of it.

    Its parameters are those of `Selection`.

    Examples
    --------
    >>> len(ct.weights(Bottom(size=10, lookback_months=6), market))
    10
    """


@dataclass(kw_only=True)
class Top(Selection):
    """Monthly, long only: from each cluster, the stocks most correlated with the rest of it.

    Its parameters are those of `Selection`.

    Examples
    --------
    >>> len(ct.weights(Top(size=10, lookback_months=6), market))
    10
    """

    select: Literal["bottom", "top"] = "top"
