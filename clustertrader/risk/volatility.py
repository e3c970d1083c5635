"""The fast part of the risk model: each stock's volatility."""

import numpy as np

YEAR = 252
HALF_LIFE = 42
MIN_VOLATILITY = 1e-4


def daily_volatility(returns: np.ndarray) -> np.ndarray:
    """Each stock's forecast daily volatility, from `returns` (days by stocks, NaN where missing).

    The variance is half the last year's mean square, and half an exponential mean over that year with a
    half-life of 42 sessions.
    """
    returns = returns[-YEAR:]
    decay = 0.5 ** (np.arange(len(returns))[::-1] / HALF_LIFE)
    weights = (1 / len(returns) + decay / decay.sum()) / 2
    squares = np.square(returns)
    variances = weights @ squares
    gaps = np.flatnonzero(np.isnan(variances))
    known = np.isfinite(squares[:, gaps])
    variances[gaps] = weights @ np.where(known, squares[:, gaps], 0) / np.maximum(weights @ known, 1e-12)
    return np.maximum(np.sqrt(variances), MIN_VOLATILITY)
