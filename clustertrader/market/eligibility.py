"""Which stocks have prices enough for a window, each judged by its own sessions."""

import numpy as np

from clustertrader.market.gaps import SHORT_GAP, cells, latest

MOST_ABSENT = 0.05
"""The share of a window that may lie before a stock's listing, or deep in a halt."""
MOST_CLOSED = 1 / 3
"""The share that may lack a price for any reason. Another exchange's weekends and holidays come to less."""


def well_priced(close: np.ndarray, rows: np.ndarray, columns: np.ndarray | None, bridged: bool) -> np.ndarray:
    """Those of `columns`, by default all, that may be in a window over `rows` of `close`.

    With `bridged`, a stock counts as priced for `SHORT_GAP` sessions after a close, on the last row too.
    """
    missing = np.isnan(take(close, rows, columns))
    columns = np.arange(close.shape[1]) if columns is None else columns
    if not missing.any():
        return columns
    counts, allowed = missing.sum(axis=0, dtype="int32"), MOST_ABSENT * len(rows) + 1e-9
    if not bridged:
        return columns[~missing[-1] & (counts <= allowed)]
    eligible = counts <= max(MOST_CLOSED * len(rows), SHORT_GAP)
    silent = np.flatnonzero(eligible & missing[-1])
    eligible[silent] = latest(close, rows[-1], columns[silent]) > 0
    unsure = np.flatnonzero(eligible & (counts > allowed))
    at, among = cells(missing[:, unsure])
    absent = np.isnan(latest(close, rows[at], columns[unsure[among]]))
    eligible[unsure] = np.bincount(among[absent], minlength=len(unsure)) <= allowed
    return columns[eligible]


def take(values: np.ndarray, rows: np.ndarray, columns: np.ndarray | None) -> np.ndarray:
    """Rising `rows` and any `columns` of a table, without a copy where they are all of a stretch."""
    block = np.asarray(values)[rows[0] : rows[-1] + 1]
    if columns is not None and (len(columns) != values.shape[1] or (columns[1:] <= columns[:-1]).any()):
        block = block.take(columns, axis=1)
    return block if len(block) == len(rows) else block[rows - rows[0]]
