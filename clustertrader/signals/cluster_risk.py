"""Long-only weights that spread risk across and within clusters."""

from dataclasses import dataclass
from typing import Annotated

import msgspec
import numpy as np

from clustertrader.clustering import EngineLike
from clustertrader.market import Lookback, Window
from clustertrader.parameters import Count, Share
from clustertrader.signals.cluster_signal import ClusterSignal
from clustertrader.signals.weighting import fill_to_cap

LEEWAY = 1.5  # a cap never binds below this multiple of equal weights, so small universes stay invested


@dataclass(kw_only=True)
class ClusterRisk(ClusterSignal):
    """Monthly, long only: inverse variance within each cluster, and the mix of clusters with least variance.

    Optimising over a dozen clusters needs far fewer estimates than optimising over every stock.

    Parameters
    ----------
    engine, lookback_months
        What clusters the stocks, and over how many calendar months.
    cap, cluster_cap, cluster_floor
        The most in one name and in one cluster, and the least in a cluster as a part of its equal-weight share.

    Examples
    --------
    >>> bool(ct.weights(ClusterRisk(engine="pca-ward:k=4", cap=0.1), market).max() <= 0.1)
    True
    """

    engine: EngineLike = "pca-ward"
    lookback_months: Count = 12
    cap: Share = 0.03
    """The most in any one name."""
    cluster_cap: Share = 0.25
    """The most in any one cluster."""
    cluster_floor: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.25
    """Each cluster gets at least this part of what equal weights would give it."""

    score_name = "daily volatility"

    @property
    def lookback(self) -> Lookback:
        return Lookback(months=self.lookback_months)

    def ranking(self, window: Window) -> np.ndarray:
        return window.return_values.std(axis=0)

    def weights_from(self, window: Window, labels: np.ndarray) -> np.ndarray:
        weights = np.zeros(len(labels))
        placed = np.flatnonzero(labels >= 0)
        if not len(placed):
            return weights
        returns, clusters = window.return_values[:, placed], labels[placed]
        precision = 1 / np.maximum(returns.var(axis=0), 1e-12)
        members = np.eye(clusters.max() + 1)[clusters]
        sizes, cap = members.sum(axis=0), max(self.cap, LEEWAY / len(placed))
        share = sizes / len(placed)
        cluster_returns = returns @ (members * precision[:, None] / (precision @ members))
        most = np.minimum(cap * sizes, np.maximum(self.cluster_cap, LEEWAY * share))
        budgets = least_variance(cluster_returns, share, self.cluster_floor * share, most)
        for cluster in np.flatnonzero(budgets > 1e-9):
            inside = clusters == cluster
            weights[placed[inside]] = budgets[cluster] * fill_to_cap(precision[inside], cap / budgets[cluster])
        return np.minimum(weights, cap)


def least_variance(returns: np.ndarray, start: np.ndarray, least: np.ndarray, most: np.ndarray) -> np.ndarray:
    """Weights within bounds that sum to 1 and minimise the variance of ``returns @ weights``."""
    from scipy.optimize import minimize

    covariance = np.atleast_2d(np.cov(returns, rowvar=False))
    covariance /= covariance.diagonal().mean() or 1
    best = minimize(
        lambda weights: (weights @ covariance @ weights, 2 * covariance @ weights),
        start,
        jac=True,
        method="SLSQP",
        bounds=np.column_stack([least, most]),
        constraints={"type": "eq", "fun": lambda weights: weights.sum() - 1, "jac": np.ones_like},
        options={"ftol": 1e-12, "maxiter": 500},
    )
    return np.clip(best.x, least, most)
