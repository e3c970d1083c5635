"""Which stocks have prices enough for a window, each judged by its own sessions."""

import numpy as np

from clustertrader.market.gaps import SHORT_GAP, count_down, take

MOST_ABSENT = 0.05
"""The share of a window that may lie before a stock's listing, or deep in a halt."""
MOST_CLOSED = 1 / 3
"""The share that may lack a price for any reason. Another exchange's weekends and holidays come to less."""


def well_priced(close: np.ndarray, rows: np.ndarray, columns: np.ndarray | None, bridged: bool) -> np.ndarray:
    """Those of `columns`, by default all, that may be in a window over `rows` of `close`.

    With `bridged`, a stock counts as priced for `SHORT_GAP` sessions after a close, on the last row too.
    """
    missing = take(np.isnan(close[rows[0] : rows[-1] + 1]), rows - rows[0])
    columns = np.arange(close.shape[1]) if columns is None else columns
    if not missing.any():
        return columns
    counts, lacks_last = count_down(missing)[columns], missing[-1, columns]
    allowed = int(MOST_ABSENT * len(rows) + 1e-9)
    if not bridged:
        return columns[~lacks_last & (counts <= allowed)]
    eligible = counts <= max(int(MOST_CLOSED * len(rows)), SHORT_GAP)
    unsure = np.flatnonzero(eligible & (lacks_last | (counts > allowed)))
    absent = _absent(close, rows, columns[unsure])
    eligible[unsure] = ~absent[-1] & (count_down(absent) <= allowed)
    return columns[eligible]


def _absent(close: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Rows by columns: where there is no close, nor one in the `SHORT_GAP` sessions before."""
    first = max(rows[0] - SHORT_GAP, 0)
    missing = np.isnan(close[first : rows[-1] + 1, columns])
    absent = missing.copy(order="K")
    for back in range(1, SHORT_GAP + 1):
        absent[back:] &= missing[:-back]
    return absent[rows - first]
