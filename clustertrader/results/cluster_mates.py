"""Whose company each stock keeps, over all dates. A `grid` is labels as dates by stocks, with -1 for none."""

import numpy as np
import pandas as pd

from clustertrader.clustering.naming import UNKNOWN_SECTOR


def co_clustering(grid: np.ndarray, tickers: pd.Index) -> pd.DataFrame:
    """For each two stocks that were ever clustered, the share of their dates on which they were in one cluster."""
    from scipy.sparse import csr_array

    ever = (grid >= 0).any(axis=0)
    grid, present = grid[:, ever], (grid[:, ever] >= 0).astype("float32")
    dates, stocks = np.nonzero(present)
    groups = np.unique(dates * (int(grid.max()) + 1) + grid[dates, stocks], return_inverse=True)[1]
    members = csr_array((np.ones(len(groups), "float32"), (groups, stocks)))
    shares = (members.T @ members).toarray() / np.maximum(present.T @ present, 1)
    np.fill_diagonal(shares, 0)
    return pd.DataFrame(shares, tickers[ever], tickers[ever])


def pooled_cross_sector(shares: pd.DataFrame, sectors: pd.Series) -> pd.DataFrame:
    """DynMSA's Table 6 (eq. 32 to 37). Mates of all dates are pooled, so a few giant clusters can decide it."""
    members = pd.get_dummies(sectors[shares.index])
    strength = shares.astype(float) @ members.astype(float)
    foreign = strength.mask(members, 0).div(strength.sum(axis=1).clip(lower=1e-12), axis=0)
    columns = {"cross_sector_share": foreign.sum(axis=1), "most_connected_sector": _largest(foreign)}
    return pd.DataFrame(columns | {"most_connected_share": foreign.max(axis=1)})


def cross_sector_by_date(grid: np.ndarray, sectors: pd.Series) -> pd.DataFrame:
    """The share of a stock's mates that are from other sectors, each of its dates counting once; 0 when it is alone.

    Stocks of unknown sector are left out: theirs may be the same.
    """
    grid = np.where(sectors == UNKNOWN_SECTOR, -1, grid)
    codes, names = pd.factorize(sectors, sort=True)
    own = np.eye(len(names))[codes]
    totals, mixed = np.zeros_like(own), np.zeros(len(own), int)
    for labels in grid:
        placed = labels >= 0
        _, clusters, sizes = np.unique(labels[placed], return_inverse=True, return_counts=True)
        by_sector = np.zeros((len(sizes), len(names)))
        np.add.at(by_sector, (clusters, codes[placed]), 1)
        foreign = by_sector[clusters] * (1 - own[placed])
        totals[placed] += foreign / np.maximum(sizes[clusters] - 1, 1)[:, None]
        mixed[placed] += foreign.any(axis=1)
    dates = (grid >= 0).sum(axis=0)
    shares = pd.DataFrame(totals / np.maximum(dates, 1)[:, None], sectors.index, names)
    columns = {"share_by_date": shares.sum(axis=1), "usual_other_sector": _largest(shares)}
    return pd.DataFrame(columns | {"dates_with_other_sectors": mixed, "dates": dates})


def _largest(shares: pd.DataFrame) -> pd.Series:
    return shares.idxmax(axis=1).where(shares.max(axis=1) > 0, "")
