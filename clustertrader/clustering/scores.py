"""Scoring clusters on what their engine has not seen. Labels are whole numbers, and -1 is a stock left out."""

import numpy as np

from clustertrader.clustering.correlation import standardise

HORIZON = 63
"""The sessions after a fit on which it is scored."""


def cluster_sums(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Days by clusters: the sum of each cluster's columns of `values`. `labels` are 0 or more."""
    from scipy.sparse import csc_array

    members = csc_array((np.ones(len(labels), values.dtype), labels, np.arange(len(labels) + 1)))
    return (members @ values.T).T


def market_residuals(returns: np.ndarray, market: np.ndarray | None = None) -> np.ndarray:
    """CAPM residuals of `returns` (days by stocks), zero where a return is missing.

    `market` has a return for each day, and by default is the mean of the stocks that have one.
    """
    known = np.isfinite(returns)
    returns, days = np.where(known, returns, 0), np.maximum(known.sum(axis=0), 1)
    if market is None:
        market = returns.sum(axis=1) / np.maximum(known.sum(axis=1), 1)
    factor = known * (market[:, None] - market @ known / days)
    betas = np.einsum("ij,ij->j", factor, returns) / np.maximum(np.einsum("ij,ij->j", factor, factor), 1e-300)
    return known * (returns - returns.sum(axis=0) / days) - factor * betas


def mate_correlations(residuals: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each stock's correlation with the sum of its cluster mates' standardised `residuals`; 0 without a mate."""
    placed = labels >= 0
    correlations = np.zeros(len(labels))
    if placed.any():
        scores = standardise(residuals[:, placed])
        mates = cluster_sums(scores, labels[placed])[:, labels[placed]] - scores
        correlations[placed] = np.einsum("ij,ij->j", scores, standardise(mates))
    return correlations


def next_correlation(returns: np.ndarray, labels: np.ndarray, market: np.ndarray | None = None) -> float:
    """The mean, over stocks, of a stock's correlation with its cluster mates, on CAPM residuals.

    `returns` are days by stocks, from the sessions after the fit, and NaN where missing. A stock that is alone
    or left out scores 0. One that moves on under half of the days, as after a delisting, is not counted;
    if none is left the score is NaN.

    Example: ``next_correlation(returns[-63:], Peers().fit(returns[:-63]).labels_)``.
    """
    returns, labels = np.asarray(returns, dtype=float), np.asarray(labels)
    traded = np.count_nonzero(np.nan_to_num(returns), axis=0) >= len(returns) / 2
    if not traded.any():
        return np.nan
    return float(mate_correlations(market_residuals(returns[:, traded], market), labels[traded]).mean())


def stability(before: np.ndarray, after: np.ndarray) -> float:
    """The adjusted Rand index of two labellings of the same stocks, over those that both place.

    1 is the same partition and 0 is what chance gives. NaN with fewer than two such stocks.
    """
    before, after = np.asarray(before, dtype=np.int64), np.asarray(after, dtype=np.int64)
    placed = (before >= 0) & (after >= 0)
    before, after = before[placed], after[placed]
    if len(before) < 2:
        return np.nan
    first, second, both = _pairs(before), _pairs(after), _pairs(before * (after.max() + 1) + after)
    chance, most = first * second / _pairs(np.zeros_like(before)), (first + second) / 2
    return 1.0 if most == chance else (both - chance) / (most - chance)


def _pairs(labels: np.ndarray) -> int:
    sizes = np.unique(labels, return_counts=True)[1]
    return int(sizes @ (sizes - 1)) // 2
