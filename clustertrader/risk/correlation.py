"""The slow part of the risk model: principal components, and clusters in what they leave."""

from collections.abc import Sequence

import numpy as np

from clustertrader.clustering.correlation import standardise
from clustertrader.clustering.engine import number_by_size
from clustertrader.clustering.peers import Peers
from clustertrader.clustering.robust import leading_factors, robust_scores
from clustertrader.clustering.scores import cluster_sums
from clustertrader.risk.factor_risk import FactorRisk

COMPONENTS = 10
STOCKS_PER_COMPONENT = 10  # with fewer, a component is one stock's own noise
FINE_SIZE = 5
MIN_SPECIFIC = 0.02  # two share classes of one company are still not a riskless pair


def fit_correlation(
    returns: np.ndarray, clusters: Peers | Sequence[np.ndarray] = (), components: int = COMPONENTS
) -> FactorRisk:
    """The correlation of `returns` (days by stocks, NaN where missing), as factors plus a diagonal.

    `clusters` are partitions to average over, each with a label per stock and -1 for none. A `Peers` engine
    stands for two: its own, and a finer one from the same tree. With none, the components stand alone.

    Examples
    --------
    >>> bool(np.allclose(fit_correlation(returns.to_numpy()).variances, 1))
    True
    >>> risk = fit_correlation(returns.to_numpy(), Peers()).scaled(ct.risk.daily_volatility(returns.to_numpy()))
    """
    scores, known = robust_scores(returns), np.isfinite(returns)
    stocks = scores.shape[1]
    factors = leading_factors(scores, max(1, min(components, min(scores.shape) // STOCKS_PER_COMPONENT)))
    if isinstance(clusters, Peers):
        counts = [clusters.count(stocks), max(2, round(stocks / FINE_SIZE))]
        clusters = clusters.partitions(scores, factors[:, :1], counts) if stocks > 1 else ()
    labels = np.array([number_by_size(partition) for partition in clusters], dtype=int).reshape(-1, stocks)

    # A stock is measured over the days that it has, or a short history would pass for a diversifier.
    coverage = np.maximum(known.mean(axis=0), 1 / len(known))
    slopes = (scores.T @ factors) / coverage[:, None].astype(scores.dtype)
    residuals = standardise(scores - known * (factors @ slopes.T))
    common = slopes * np.sqrt(coverage)[:, None]
    common[:, 0] *= np.copysign(1, common[:, 0].sum())
    explained = np.einsum("ij,ij->i", common, common)
    shares = np.array([_mean_correlation(residuals, partition) for partition in labels]).reshape(labels.shape)
    left = np.maximum(1 - explained, 0)
    loadings = np.sqrt(shares * left / max(len(labels), 1))
    specific = np.maximum(left - (loadings**2).sum(axis=0), MIN_SPECIFIC)
    fit = FactorRisk(common, labels, loadings, specific)
    return fit.scaled(fit.variances**-0.5)


def _mean_correlation(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each stock, the mean correlation among its cluster's members: at least 0, and 0 if it is alone."""
    groups = labels + 1
    sums, sizes = cluster_sums(scores, groups), np.bincount(groups)
    between = np.einsum("ij,ij->j", sums, sums) - np.bincount(groups, np.einsum("ij,ij->j", scores, scores))
    means = np.clip(between / np.maximum(sizes * (sizes - 1), 1), 0, 1) * (sizes > 1)
    return np.where(labels >= 0, means[groups], 0)
