"""Statistics that ask whether an edge is more than luck. Sharpe ratios here are per session."""

from itertools import combinations
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

NORMAL = NormalDist()


class Interval(NamedTuple):
    estimate: float
    low: float
    high: float


def _sharpe_from_sums(total: np.ndarray, squares: np.ndarray, count: float | np.ndarray) -> np.ndarray:
    variance = (squares - total**2 / count) / np.maximum(count - 1, 1)
    return total / count / np.sqrt(np.where(variance > 1e-20, variance, np.inf))


def sharpes(returns: np.ndarray) -> np.ndarray:
    """Of each column."""
    return _sharpe_from_sums(returns.sum(axis=0), (returns**2).sum(axis=0), len(returns))


def sharpe_difference(first: np.ndarray, second: np.ndarray, seed: int = 0, draws: int = 4000) -> Interval:
    """With a 95% interval from a circular block bootstrap, which keeps the two paired and keeps their runs."""
    pair = np.column_stack([first, second])
    length = max(1, round(2 * len(pair) ** (1 / 3)))
    blocks = max(1, round(len(pair) / length))
    moments = np.column_stack([pair, pair**2])
    running = np.cumsum(np.concatenate([np.zeros((1, 4)), moments, moments[:length]]), axis=0)
    block_sums = (running[length:] - running[:-length])[: len(pair)]
    sums = block_sums[np.random.default_rng(seed).integers(len(block_sums), size=(draws, blocks))].sum(axis=1)
    resampled = _sharpe_from_sums(sums[:, :2], sums[:, 2:], blocks * length) @ [1, -1]
    low, high = np.quantile(resampled, [0.025, 0.975])
    return Interval(float(sharpes(pair) @ [1, -1]), float(low), float(high))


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
