"""What looks wrong in prices: gaps, stale runs and suspicious moves."""

import numpy as np
import pandas as pd

from clustertrader.market.market import Market

JUMP = 1 / 0.6
"""A close more than this many times its predecessor, or less than its inverse, is suspect."""
SPLIT_RATIOS = np.array([1.5, 2, 3, 4, 5, 6, 7, 8, 10, 15, 20, 25, 50, 100])
STRAY_OPEN = 1.3
STALE_RUN = 10
BLOCK_STOCKS = 250  # so that the working copies of the prices stay small


def suspect_prices(market: Market) -> pd.DataFrame:
    """`date`, `ticker`, `kind` and `move` of each price that may be an error. Real crashes show up too."""
    found = []
    for first in range(0, len(market.tickers) or 1, BLOCK_STOCKS):
        block = np.s_[:, first : first + BLOCK_STOCKS]
        close = market.close_values[block]
        last = pd.DataFrame(close).ffill().to_numpy() if np.isnan(close).any() else close
        parts = [_suspect_closes(close, last)]
        if market.open_values is not None:
            parts.append(_stray_opens(market.open_values[block], close, last))
        found += [(rows + 1, columns + first, kind, move) for rows, columns, kind, move in parts]
    rows, columns, kind, move = (np.concatenate(part) for part in zip(*found, strict=True))
    table = pd.DataFrame({"date": market.dates[rows], "ticker": market.tickers[columns], "kind": kind, "move": move})
    return table[kind != ""].sort_values(["date", "ticker"], ignore_index=True)


def _suspect_closes(close: np.ndarray, last: np.ndarray) -> tuple[np.ndarray, ...]:
    """Rows are those of the day before. `last` is the latest known close."""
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
    return rows, columns, np.select([undone, split, size > JUMP], ["spike", "unadjusted split", "jump"], ""), ratio - 1


def _stray_opens(opens: np.ndarray, close: np.ndarray, last: np.ndarray) -> tuple[np.ndarray, ...]:
    opens, ends = opens[1:], (last[:-1], close[1:])
    rows, columns = np.nonzero((opens > STRAY_OPEN * np.maximum(*ends)) | (opens * STRAY_OPEN < np.minimum(*ends)))
    return rows, columns, np.full(len(rows), "stray open"), opens[rows, columns] / last[rows, columns] - 1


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
