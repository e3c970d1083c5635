"""Prices across days without one: holidays of a stock's own exchange, halts and missing bars."""

from collections.abc import Iterator

import numpy as np

SHORT_GAP = 7
"""Sessions. No exchange's holiday is longer, so a gap up to this long says nothing about the stock."""
LONGEST_CLOSURE = 11
"""The same in calendar days. Japan's Golden Week of 2019 made a break this long."""
_BLOCK_CELLS = 50_000  # so that working copies stay in the processor's cache


def latest(values: np.ndarray, rows: np.ndarray | int, columns: np.ndarray) -> np.ndarray:
    """For each cell, the last known value in its row or the `SHORT_GAP` rows before it; else NaN.

    >>> latest(np.array([[5.0], [np.nan], [7.0]]), np.array([-1, 1, 2]), np.zeros(3, int)).tolist()
    [nan, 5.0, 7.0]
    """
    rows = np.full(len(columns), rows)
    found = np.where(rows >= 0, values[np.maximum(rows, 0), columns], np.nan)
    lacking = np.flatnonzero(np.isnan(found) & (rows > 0))
    if len(lacking):
        earlier = values[np.maximum(rows[lacking, None] - np.arange(1, SHORT_GAP + 1), 0), columns[lacking, None]]
        found[lacking] = earlier[np.arange(len(lacking)), np.isnan(earlier).argmin(axis=1)]
    return found


def with_previous(close: np.ndarray, quoted: np.ndarray | None = None) -> Iterator[tuple[slice, np.ndarray]]:
    """Blocks of rows from the second on, each with the closes before them.

    Short gaps are bridged wherever there is a price in `quoted`, by default `close` itself.
    """
    quoted = close if quoted is None else quoted
    step = max(1, _BLOCK_CELLS // max(1, close.shape[1]))
    for start in range(1, len(close), step):
        block = slice(start, min(start + step, len(close)))
        previous = close[start - 1 : block.stop - 1]
        resumes = np.isnan(previous) & (quoted[block] > 0)
        if resumes.any():
            rows, columns = cells(resumes)
            previous = previous.copy()
            previous[rows, columns] = latest(close, rows + start - 1, columns)
        yield block, previous


def within_short_gaps(days: np.ndarray, known: np.ndarray) -> np.ndarray:
    """For each of `days`, whether the `known` days on either side of it are no further apart than a holiday."""
    gaps = np.concatenate([[np.inf], np.diff(known), [np.inf]])
    return gaps[known.searchsorted(days)] <= LONGEST_CLOSURE


def take(values: np.ndarray, rows: np.ndarray, columns: np.ndarray | None = None) -> np.ndarray:
    """Rising `rows` and any `columns` of a table, without a copy where they are all of a stretch."""
    block = np.asarray(values)[rows[0] : rows[-1] + 1]
    if columns is not None and (len(columns) != values.shape[1] or (columns[1:] <= columns[:-1]).any()):
        block = block.take(columns, axis=1)
    return block if len(block) == len(rows) else block[rows - rows[0]]


def count_down(flags: np.ndarray) -> np.ndarray:
    """The True cells of each column. A century's sessions fit in two bytes, which add up five times as fast."""
    return flags.sum(axis=0, dtype="uint16")


def count_across(flags: np.ndarray) -> np.ndarray:
    """The True cells of each row. Packed into bits, they add up four times as fast."""
    return np.bitwise_count(np.packbits(flags, axis=1)).sum(axis=1, dtype=int)


def cells(flags: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of the True cells. `np.nonzero` takes ten times as long."""
    return np.divmod(np.flatnonzero(flags), flags.shape[1])


def runs_of(flags: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The column, first row and length of each unbroken run of True down the columns."""
    rows, columns = cells(np.diff(flags, axis=0, prepend=False, append=False))
    by_column = np.argsort(columns, kind="stable")
    starts, stops = rows[by_column].reshape(-1, 2).T
    return columns[by_column[::2]], starts, stops - starts


def carried(values: np.ndarray, first: np.ndarray) -> np.ndarray:
    """A copy in which each gap repeats the value before it. `first` replaces the first row.

    >>> carried(np.array([[np.nan], [2.0], [np.nan], [np.nan]]), np.array([1.0])).ravel().tolist()
    [1.0, 2.0, 2.0, 2.0]
    """
    filled = values.copy()
    filled[0] = first
    rows, columns = cells(np.isnan(filled[1:]))
    order = np.argsort(columns, kind="stable")
    rows, columns = rows[order], columns[order]
    begins = np.ones(len(rows), bool)
    begins[1:] = (rows[1:] != rows[:-1] + 1) | (columns[1:] != columns[:-1])
    filled[rows + 1, columns] = filled[rows[begins][begins.cumsum() - 1], columns]
    return filled
