"""Rows that a vendor wrote for days on which nothing traded."""

import numpy as np

from clustertrader.market.gaps import count_across, with_previous

RECENT = 20
"""Rows that show how many stocks there are, and that their prices move as a rule."""
FEWEST_STOCKS = 5
"""Fewer closes could all repeat by chance."""
FLAT_SHARE = 0.95
FEWEST_LIVELY = 3


def find_holidays(close: np.ndarray, traded_value: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """For each row: whether it is no session, and whether it is a session whose traded values are all a false 0.

    `close` and `traded_value` are rows by stocks. Each verdict reads its own row and earlier ones.
    """
    same, priced = np.zeros((2, len(close)), int)
    priced[:1] = np.count_nonzero(close[:1] > 0)
    for block, previous in with_previous(close):
        same[block], priced[block] = count_across(close[block] == previous), count_across(close[block] > 0)
    moved = priced - same
    flat = (priced >= FEWEST_STOCKS) & (same >= FLAT_SHARE * priced)
    holidays, unrecorded = np.zeros((2, len(close)), bool)
    for row in np.flatnonzero(flat):
        recent = slice(max(1, row - RECENT), row)
        lively = np.count_nonzero(moved[recent] > same[recent])
        holidays[row] = lively >= max(FEWEST_LIVELY, int(flat[recent].sum()))
    if traded_value is not None:
        for row in np.flatnonzero(count_across(traded_value == 0) >= np.maximum(priced, 1)):
            if not traded_value[row, close[row] > 0].any():
                unrecorded[row] = 2 * moved[row] > priced[max(0, row - RECENT) : row + 1].max()
                holidays[row] = not unrecorded[row]
    return holidays, unrecorded
