"""Small groups of stocks that will go on moving together."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import msgspec
import numpy as np

from clustertrader.clustering import ward
from clustertrader.clustering.engine import Engine, Sample, check_cluster_count
from clustertrader.clustering.robust import leading_factors, level_days, robust_scores
from clustertrader.clustering.scores import cluster_sums
from clustertrader.market import Lookback
from clustertrader.parameters import Count

RESIDUAL_CLIP = 2.5  # what the market leaves is mostly company news, whose jumps say nothing about peers


@dataclass(kw_only=True)
class Peers(Engine):
    """Ward's tree on robust returns less the market; then each stock moves to the cluster that it follows best.

    It does best on two years of raw returns, and draws no random numbers.

    Examples
    --------
    >>> Peers(k=4).fit(returns).labels_.shape == returns.columns.shape
    True
    """

    size: Count = 12
    """One cluster for this many stocks, and at least two clusters."""
    k: Count | None = None
    """A number of clusters, in place of `size`. Moves may empty a few."""
    moves: Annotated[int, msgspec.Meta(ge=0, le=100)] = 5
    """Rounds in which every stock may change cluster."""

    usual_lookback = Lookback(days=252, up_to=504)

    def count(self, stocks: int) -> int:
        """How many clusters the tree is cut into."""
        return max(2, round(stocks / self.size)) if self.k is None else check_cluster_count(self.k, stocks)

    def cluster(self, sample: Sample, seed: int) -> np.ndarray:
        scores = robust_scores(sample.returns)
        return self.partitions(scores, leading_factors(scores, 1), [self.count(sample.stocks)])[0]

    def cluster_seeds(self, sample: Sample, seeds: Sequence[int]) -> list[np.ndarray]:
        return [self.cluster(sample, 0)] * len(seeds)

    def partitions(self, scores: np.ndarray, market: np.ndarray, counts: Sequence[int]) -> list[np.ndarray]:
        """Labels for each of `counts`, from one tree. `market` is the first component of `scores`, days by 1."""
        residuals = level_days((scores != 0) * (scores - market @ (market.T @ scores)), RESIDUAL_CLIP)
        correlation = residuals.T @ residuals
        tree = _ward_tree(correlation)
        return [_settle(correlation, ward.cut(tree, count), self.moves) for count in counts]


def _ward_tree(correlation: np.ndarray) -> np.ndarray:
    from scipy.cluster.hierarchy import linkage
    from scipy.spatial.distance import squareform

    return linkage(np.sqrt(np.maximum(2 - 2 * squareform(correlation, checks=False), 0)), "ward")


def _settle(correlation: np.ndarray, labels: np.ndarray, rounds: int) -> np.ndarray:
    """Move every stock to the cluster with whose other members' sum it correlates most."""
    stocks, itself = np.arange(len(labels)), correlation.diagonal()
    for _ in range(rounds):
        with_sums = cluster_sums(correlation.T, labels)
        own = with_sums[stocks, labels]
        variances = np.bincount(labels, own).astype(own.dtype)
        fits = with_sums / np.sqrt(np.maximum(variances, 1e-4))
        fits[stocks, labels] = (own - itself) / np.sqrt(np.maximum(variances[labels] - 2 * own + itself, 1e-4))
        moved = fits.argmax(axis=1)
        if (moved == labels).all():
            break
        labels = moved
    return labels
