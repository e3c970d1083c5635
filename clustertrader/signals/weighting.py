"""Arithmetic on weights that several signals share."""

import numpy as np

TIE = 1e-14  # a lead this small is rounding, as when a stock is its cluster's only member


def contrarian_weights(lead: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Short the positive leads and buy the negative: equally by cluster, then within each side of it.

    A cluster without both sides holds nothing. The book is 1 long and 1 short.
    """
    groups = labels.max(initial=0) + 1
    losers, winners = lead < -TIE, lead > TIE
    longs, shorts = np.bincount(labels, losers, groups), np.bincount(labels, winners, groups)
    paired = (longs > 0) & (shorts > 0)
    budget = paired / (paired.sum() or 1)
    return losers * (budget / np.maximum(longs, 1))[labels] - winners * (budget / np.maximum(shorts, 1))[labels]


def scale_sides(weights: np.ndarray, long: float, short: float) -> np.ndarray:
    """Scale the longs to sum to `long` and the shorts to minus `short`."""
    longs, shorts = np.maximum(weights, 0), np.minimum(weights, 0)
    return longs * (long / (longs.sum() or 1)) - shorts * (short / (shorts.sum() or 1))


def neutral(weights: np.ndarray) -> np.ndarray:
    """1 long and 1 short; nothing if a side is empty."""
    both_sides = weights.max(initial=0) > 0 > weights.min(initial=0)
    return scale_sides(weights, 1, 1) if both_sides else np.zeros_like(weights)


def fill_to_cap(sizes: np.ndarray, cap: float) -> np.ndarray:
    """Weights that sum to 1, in proportion to positive `sizes` as far as `cap` allows."""
    falling = np.sort(sizes)[::-1]
    # With the j largest at the cap, the rest share what is left; take the first j that keeps them under it.
    scales = (1 - cap * np.arange(len(sizes))) / np.cumsum(falling[::-1])[::-1]
    return np.minimum(sizes * scales[np.argmax(falling * scales <= cap * (1 + 1e-12))], cap)


def rank_within(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each value's rank in its group, from 0 for the lowest."""
    order = np.lexsort((values, groups))
    ranks = np.empty(len(values), int)
    ranks[order] = np.arange(len(values)) - np.searchsorted(groups[order], groups[order])
    return ranks
