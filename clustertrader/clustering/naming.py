"""Readable names for clusters, from their sectors and their central members."""

from collections import Counter

import numpy as np
from numpy.typing import ArrayLike

UNKNOWN_SECTOR = "Unknown"  # where a market puts the stocks that its sector table lacks
NAMED_MEMBERS = 3
SECTOR_SHARE = 2 / 3
"""A name gives one sector, or else two, only if they hold this share of the members."""


def name_clusters(
    labels: ArrayLike, tickers: ArrayLike, sectors: ArrayLike | None = None, centrality: ArrayLike | None = None
) -> dict[int, str]:
    """A name for each cluster: its main sectors, and the members that stand for it best.

    Parameters
    ----------
    labels
        One per stock, or dates by stocks from `track_clusters`; negative for no cluster.
    tickers, sectors
        One per stock. A stock of unknown sector has no say in the name's sectors.
    centrality
        A number per stock, such as its correlation with its mates. Members are ranked by their dates in the cluster,
        and then by this.

    Examples
    --------
    >>> name_clusters([0, 0, 1], ["XOM", "CVX", "JPM"], ["Energy", "Energy", "Financials"], [0.6, 0.7, 0])
    {0: 'Energy: CVX, XOM', 1: 'Financials: JPM'}
    """
    grid, names = np.atleast_2d(np.asarray(labels)), np.asarray(tickers)
    placed = grid >= 0
    pairs, dates = np.unique(grid[placed].astype(int) * len(names) + np.nonzero(placed)[1], return_counts=True)
    clusters, stocks = np.divmod(pairs, len(names))
    closeness = np.zeros(len(names)) if centrality is None else np.asarray(centrality, dtype=float)
    ranked = np.lexsort((-closeness[stocks], -dates, clusters))
    numbers, starts = np.unique(clusters, return_index=True)
    known = None if sectors is None else np.asarray(sectors)
    found = {}
    for number, members in zip(numbers.tolist(), np.split(ranked, starts)[1:], strict=True):
        central = ", ".join(map(str, names[stocks[members[:NAMED_MEMBERS]]]))
        main = "" if known is None else _main_sectors(known[stocks[members]], dates[members])
        found[number] = f"{main}: {central}" if main else central
    return found


def _main_sectors(sectors: np.ndarray, dates: np.ndarray) -> str:
    totals: Counter[str] = Counter()
    for sector, count in zip(sectors.tolist(), dates.tolist(), strict=True):
        totals[str(sector)] += count
    del totals[UNKNOWN_SECTOR]
    for leaders in (totals.most_common(1), totals.most_common(2)):
        if sum(count for _, count in leaders) >= SECTOR_SHARE * totals.total():
            return " and ".join(sector for sector, _ in leaders)
    return "Mixed"
