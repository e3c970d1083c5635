"""Following clusters from date to date, so that each keeps its number."""

import numpy as np

MIN_OVERLAP = 0.25
"""Two clusters are the same one only if they share this much of the stocks that are in either."""
MEMORY = 12
"""A cluster that has vanished gets its number back if it returns within this many dates."""


def track_clusters(labels: np.ndarray) -> np.ndarray:
    """Renumber each date's clusters after those of the dates before. No partition changes.

    Pairs of an old and a new cluster are matched by falling overlap (the Jaccard index, over the stocks that have a
    label on the new date), the previous date's clusters first. So the larger part of a split keeps the number. A
    cluster without a match gets one never used before. A row depends on earlier rows alone.

    Parameters
    ----------
    labels : ndarray of shape (dates, stocks)
        Whole numbers, negative where a stock has no cluster.

    Returns
    -------
    ndarray of shape (dates, stocks)
        Numbered from 0 in order of appearance, and then by falling size; -1 for no cluster.

    Examples
    --------
    >>> track_clusters(np.array([[0, 0, 0, 1, 1], [1, 1, 0, 0, 0]])).tolist()
    [[0, 0, 0, 1, 1], [0, 0, 1, 1, 1]]
    """
    tracker = ClusterTracker()
    return np.array([tracker.add(found) for found in labels], "int32").reshape(np.shape(labels))


class ClusterTracker:
    """`track_clusters`, one date at a time."""

    def __init__(self) -> None:
        # Each remembered cluster's latest members, as three parallel arrays.
        self._stocks = self._numbers = self._ages = np.empty(0, int)
        self._used = 0

    def add(self, found: np.ndarray) -> np.ndarray:
        stocks, numbers, ages = self._stocks, self._numbers, self._ages
        row, placed = np.full(len(found), -1, "int32"), np.flatnonzero(np.greater_equal(found, 0))
        if not len(placed):
            return row
        labels = np.take(found, placed)
        clusters = np.unique(labels).searchsorted(labels)
        sizes = np.bincount(clusters)
        row[placed] = clusters
        present = row[stocks] >= 0
        heirs = _inherited_numbers(row[stocks[present]], numbers[present], ages[present], sizes)
        by_size = np.argsort(-sizes, kind="stable")
        newcomers = by_size[heirs[by_size] < 0]
        heirs[newcomers] = self._used + np.arange(len(newcomers))
        self._used += len(newcomers)
        row[placed] = heirs[clusters]

        lives = np.bincount(heirs, minlength=self._used) > 0
        vanished = ~lives[numbers] & (ages < MEMORY)
        self._stocks = np.concatenate([placed, stocks[vanished]])
        self._numbers = np.concatenate([row[placed], numbers[vanished]])
        self._ages = np.concatenate([np.zeros_like(placed), ages[vanished] + 1])
        return row


def _inherited_numbers(clusters: np.ndarray, numbers: np.ndarray, ages: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """For each new cluster, the number that it takes over, or -1. The first three run along remembered members."""
    pairs, shared = np.unique(numbers * len(sizes) + clusters, return_counts=True)
    old, new = np.divmod(pairs, len(sizes))
    overlap = shared / (np.bincount(numbers)[old] + sizes[new] - shared)
    close = np.flatnonzero(overlap >= MIN_OVERLAP)
    ranked = close[np.lexsort((-overlap[close], np.bincount(numbers, ages)[old[close]] > 0))]
    heirs, taken = [-1] * len(sizes), set()
    for number, cluster in zip(old[ranked].tolist(), new[ranked].tolist(), strict=True):
        if heirs[cluster] < 0 and number not in taken:
            heirs[cluster] = number
            taken.add(number)
    return np.array(heirs)
