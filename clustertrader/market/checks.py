"""What looks wrong in prices that could be read: gaps, stale runs and suspicious moves."""

import numpy as np
import pandas as pd

from clustertrader.market.market import Market

JUMP = 1 / 0.6
"""A close more than this many times its predecessor, or less than its inverse, is suspect."""
SPLIT_RATIOS = np.array([1.5, 2, 3, 4, 5, 6, 7, 8, 10, 15, 20, 25, 50, 100])
STRAY_OPEN = 1.3
STALE_RUN = 10


def suspect_prices(market: Market) -> pd.DataFrame:
    """`date`, `ticker`, `kind` and `move` of each price that may be an error. Real crashes show up too."""
    close = market.close_values
    gappy = bool((market.priced_counts < close.shape[1]).any())
    last = pd.DataFrame(close).ffill().to_numpy() if gappy else close
    ratios = close[1:] / last[:-1]
    rows, columns = np.nonzero((ratios > 1.47) | (ratios < 1 / 1.47))
    ratio = ratios[rows, columns]
    size = np.maximum(ratio, 1 / ratio)
    off_split = np.abs(size[:, None] / SPLIT_RATIOS - 1)
    # Honest moves of a third are common, so 3-for-2 must fit closely.
    split = (off_split < np.where(SPLIT_RATIOS < 2, 0.015, 0.07)).any(axis=1)
    after = ratios[np.minimum(rows + 1, len(ratios) - 1), columns]
    before = ratios[np.maximum(rows - 1, 0), columns]
    undone = (np.abs(ratio * after - 1) < 0.1) | (np.abs(ratio * before - 1) < 0.1)
    kind = np.select([undone, split, size > JUMP], ["spike", "unadjusted split", "jump"], "")
    found = [(rows + 1, columns, kind, ratio - 1)]

    if market.open_values is not None:
        opens = market.open_values[1:]
        above = opens > STRAY_OPEN * np.maximum(last[:-1], close[1:])
        rows, columns = np.nonzero(above | (opens * STRAY_OPEN < np.minimum(last[:-1], close[1:])))
        found.append(
            (rows + 1, columns, np.full(len(rows), "stray open"), opens[rows, columns] / last[rows, columns] - 1)
        )
    rows, columns, kind, move = (np.concatenate(part) for part in zip(*found, strict=True))
    keep = np.flatnonzero(kind != "")
    keep = keep[np.argsort(rows[keep], kind="stable")]
    return pd.DataFrame(
        {
            "date": market.dates[rows[keep]],
            "ticker": market.tickers[columns[keep]],
            "kind": kind[keep],
            "move": move[keep],
        }
    )


def runs_of(flags: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The column, first row and length of each unbroken run of True down the columns."""
    edges = np.diff(flags.astype("int8"), axis=0, prepend=np.int8(0), append=np.int8(0)).T
    columns, starts = np.nonzero(edges > 0)
    return columns, starts, np.nonzero(edges < 0)[1] - starts


def _runs(market: Market, flags: np.ndarray, shortest: int) -> pd.DataFrame:
    columns, starts, lengths = runs_of(flags)
    table = pd.DataFrame({"ticker": market.tickers[columns], "from": market.dates[starts], "sessions": lengths})
    return table[lengths >= shortest].sort_values("sessions", ascending=False, kind="stable", ignore_index=True)


def gaps(market: Market) -> pd.DataFrame:
    """Runs of missing closes between a stock's first and last, longest first."""
    priced = market.close_values > 0
    listed = np.logical_or.accumulate(priced) & np.logical_or.accumulate(priced[::-1])[::-1]
    return _runs(market, listed & ~priced, 1)


def stale_runs(market: Market) -> pd.DataFrame:
    """Runs of ten or more unchanged closes, longest first."""
    return _runs(market, np.diff(market.close_values, axis=0, prepend=np.nan) == 0, STALE_RUN)
