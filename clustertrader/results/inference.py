"""Statistics that ask whether an edge is more than luck. Sharpe ratios here are per session."""

from itertools import combinations
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

NORMAL = NormalDist()
NO_VARIANCE = 1e-20
# Calm and wild spells outlast the waves that measure them, so a sample shows only part of the error that they cause.
# The multiple that is added was set by simulation, on GARCH returns with a persistence of 0.97.
UNSEEN_CLUSTERING = 4
DATES_PER_COSINE = 6
"""Three months' scores overlap, so only cycles of a year or more show how much their mean can vary."""


class Interval(NamedTuple):
    estimate: float
    low: float
    high: float


def _sharpe(mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Zero for returns that never vary."""
    return mean / np.sqrt(np.where(variance > NO_VARIANCE, variance, np.inf))


def _sharpe_from_sums(total: np.ndarray, squares: np.ndarray, count: int | np.ndarray) -> np.ndarray:
    return _sharpe(total / count, (squares - total**2 / count) / np.maximum(count - 1, 1))


def sharpes(returns: np.ndarray) -> np.ndarray:
    """The Sharpe ratio of a series of excess returns, or of each column of sessions by runs."""
    return _sharpe(returns.mean(axis=0), returns.var(axis=0, ddof=int(len(returns) > 1)))


def _influence(returns: np.ndarray) -> np.ndarray:
    """Each session's part in the Sharpe ratio, from leaving it out, and the share of that which acts on volatility."""
    ratio, others = sharpes(returns), len(returns) - 1
    whole = others * (ratio - _sharpe_from_sums(returns.sum() - returns, returns @ returns - returns**2, others))
    return np.array([whole, -ratio / 2 * _sharpe(returns - returns.mean(), returns.var()) ** 2])


def sharpe_difference(first: np.ndarray, second: np.ndarray) -> Interval:
    """The first's Sharpe ratio less the second's, with a 95% interval. Both are excess returns on the same sessions.

    The standard error is the jackknife's, which needs no normal returns. It is measured on the slowest cosine waves,
    so that runs of good and bad days count, and the interval is Student's t with a degree of freedom for each wave
    (Lazarus, Lewis, Stock and Watson, 2018). benchmarks/intervals.py measures its coverage.
    """
    from scipy.fft import dct
    from scipy.special import stdtrit

    estimate, sessions = float(sharpes(first) - sharpes(second)), len(first)
    if sessions < 3:
        return Interval(estimate, -np.inf, np.inf)
    waves = round(0.4 * sessions ** (2 / 3))
    whole, volatility = dct(_influence(first) - _influence(second), norm="ortho")[:, 1:] ** 2
    clustering = max(volatility[:waves].mean() - volatility.mean(), 0)
    variance = whole[:waves].mean() + UNSEEN_CLUSTERING * clustering
    margin = float(stdtrit(waves, 0.975) * np.sqrt(variance / sessions))
    return Interval(estimate, estimate - margin, estimate + margin)


def mean_interval(values: np.ndarray) -> Interval:
    """The mean of a monthly series, with a 95% interval that allows for overlap; none with under 12 values.

    The variance is that of the series' slowest cosines, with Student's t for their number (Lazarus, Lewis, Stock and
    Watson, 2018). On a few years of months that covers far better than Newey-West's.
    """
    from scipy.special import stdtrit

    values = values[np.isfinite(values)]
    count, mean = len(values), float(values.mean()) if len(values) else np.nan
    cosines = min(int(0.4 * count ** (2 / 3)), count // DATES_PER_COSINE)
    if cosines < 2:
        return Interval(mean, np.nan, np.nan)
    waves = np.cos(np.pi / count * np.outer(np.arange(1, cosines + 1), np.arange(count) + 0.5)) @ values
    margin = float(stdtrit(cosines, 0.975) * np.sqrt(2 * np.mean(waves**2)) / count)
    return Interval(mean, mean - margin, mean + margin)


def expected_best_sharpe(variance: float, trials: int) -> float:
    """What the best of `trials` worthless strategies would show, if their Sharpe ratios vary this much."""
    if trials < 2:
        return 0.0
    quantiles = NORMAL.inv_cdf(1 - 1 / trials), NORMAL.inv_cdf(1 - 1 / (trials * np.e))
    return float(np.sqrt(variance) * ((1 - np.euler_gamma) * quantiles[0] + np.euler_gamma * quantiles[1]))


def probabilistic_sharpe(sharpe: float, hurdle: float, sessions: int, skew: float, kurtosis: float) -> float:
    """The confidence that the true Sharpe ratio is above `hurdle`. A normal `kurtosis` is 3."""
    spread = np.sqrt(max(1 - skew * sharpe + (kurtosis - 1) / 4 * sharpe**2, 1e-12))
    return NORMAL.cdf((sharpe - hurdle) * np.sqrt(sessions - 1) / spread)


def deflated_sharpe(returns: np.ndarray, chosen: int) -> float:
    """Bailey and Lopez de Prado (2014): the confidence that column `chosen` beats the best of pure luck."""
    ratios, trials = sharpes(returns), returns.shape[1]
    centred = returns[:, chosen] - returns[:, chosen].mean()
    scores = centred / (centred.std() or 1)
    hurdle = expected_best_sharpe(ratios.var(ddof=1), trials) if trials > 1 else 0.0
    return probabilistic_sharpe(ratios[chosen], hurdle, len(returns), np.mean(scores**3), np.mean(scores**4))


def overfitting_probability(returns: np.ndarray, slices: int = 16) -> float:
    """Bailey, Borwein, Lopez de Prado and Zhu (2017), by combinatorially symmetric cross-validation.

    Over every way to halve the slices: how often the best column on one half is at or below the
    median on the other.
    """
    parts = np.array_split(returns, slices)
    counts = np.array([[len(part)] for part in parts])
    totals, squares = (np.array([(part**power).sum(axis=0) for part in parts]) for power in (1, 2))
    halves = np.array([np.bincount(chosen, minlength=slices) for chosen in combinations(range(slices), slices // 2)])
    overfit = 0
    for half in np.array_split(halves, 1 + halves.size * returns.shape[1] // 10**7):
        inside, outside = (_sharpe_from_sums(h @ totals, h @ squares, h @ counts).round(12) for h in (half, 1 - half))
        later = np.take_along_axis(outside, inside.argmax(axis=1, keepdims=True), axis=1)
        overfit += int(np.sum((outside < later).sum(axis=1) <= (outside > later).sum(axis=1)))
    return float(overfit / len(halves))


def walk_forward(returns: np.ndarray, warm_up: int, step: int) -> np.ndarray:
    """For each session after `warm_up`, the column that had the best Sharpe ratio at the last review."""
    reviews = range(warm_up, len(returns), step)
    return np.repeat([sharpes(returns[:review]).argmax() for review in reviews], step)[: len(returns) - warm_up]
