"""Closes that are not believed until they have stood, and what becomes of them."""

from dataclasses import dataclass, field
from math import log

import numpy as np

from clustertrader.market.findings import Outcome
from clustertrader.market.gaps import SHORT_GAP, cells, with_previous

HOLD = 3
"""Closes at a doubtful level that are held back. The next one there is believed."""
RECENT = 20
"""Sessions that show what is usual for a stock. Half of them must be known."""
EXTREME = log(3)
"""Sizes are absolute log returns. A move this large is doubted in any stock."""
LARGE = log(1.9)
"""One this large is doubted if it is unusual for the stock, and brought no more trading that we know of."""
QUIET = log(1.4)
"""So is one this large that came overnight and brought no more trading."""
UNUSUAL = 5
"""Times the stock's largest recent move."""
SURGE = 3
"""News brings trading: at least this many times the usual, and as many times as the price moved."""
STEADY = log(1.25)
"""After a split the price stays this near to its new level. After a crash it seldom does."""
RUIN = log(15)
"""Real news at a halt's end can be a fall of 90%. Beyond this, the same money could not go on being traded."""
NEVER_A_GAIN = 6
"""No stock rises this many times overnight and then stands still, whatever is known of its trading."""
QUARTER = 63
"""Sessions. Over a longer gap a price can honestly triple."""
SPLIT_RATIOS = np.array([2, 3, 4, 5, 6, 7, 8, 10, 15, 20, 25, 50, 100])


@dataclass
class Doubt:
    """A move from the close `before`, and the `rows` of the stock in `column` that were held back for it."""

    column: int
    before: float
    rows: list[int] = field(default_factory=list)
    outcome: Outcome = "unconfirmed"
    """It stays unconfirmed if the data ends first, or the stock has no price for long."""
    end: int = 0
    """The row that settled it."""
    ratio: float | None = None
    """New shares for each old one, if the move stood and has the shape of a split."""


def split_ratio(move: float) -> float | None:
    """The usual split, as new shares for each old one, that multiplies a price by about `move`.

    >>> split_ratio(0.51), split_ratio(9.8), split_ratio(0.3)
    (2.0, 0.1, None)
    """
    sizes = np.log(SPLIT_RATIOS)
    errors = np.abs(abs(log(move)) - sizes) / (0.03 + 0.02 * sizes)
    ratio = float(SPLIT_RATIOS[errors.argmin()])
    return None if errors.min() > 1 else ratio if move < 1 else 1 / ratio


def may_be_rebased(moves: np.ndarray, sessions: np.ndarray) -> np.ndarray:
    """Whether moves across a long halt may be splits or consolidations during it. Others are taken as they come."""
    return (np.abs(np.log(moves)) >= RUIN) | ((np.log(moves) >= EXTREME) & (sessions <= QUARTER))


def screen_closes(
    quotes: np.ndarray, opens: np.ndarray | None = None, traded_value: np.ndarray | None = None
) -> tuple[np.ndarray, list[Doubt]]:
    """The closes that are believed, NaN for the others, and each doubt. All arrays are sessions by stocks.

    A session's verdict reads that session and earlier ones. Without a doubt, the closes are `quotes` itself.
    """
    least = np.exp(LARGE if traded_value is None else QUIET)
    jumps: dict[int, list[int]] = {}
    for block, previous in with_previous(quotes):
        moves = quotes[block] / previous
        jumped = (moves >= least) | (moves <= 1 / least)
        if traded_value is not None:
            for row, column in zip(*cells(np.isnan(previous) & (quotes[block] > 0)), strict=True):
                ends = np.flatnonzero(quotes[: block.start + row + 1, column] > 0)[-2:]
                before, after = quotes[ends[[0, -1]], column]
                jumped[row, column] = may_be_rebased(after / before, ends[-1] - ends[0])
        for row, column in zip(*cells(jumped), strict=True):
            jumps.setdefault(int(column), []).append(int(row) + block.start)
    doubts, unknown = [], np.full(len(quotes), np.nan)
    for column, rows in jumps.items():
        tables = (unknown if table is None else table[:, column] for table in (opens, traded_value))
        doubts += _History(column, quotes[:, column], *tables).doubts(rows)
    close = quotes.copy() if doubts else quotes
    for doubt in doubts:
        close[doubt.rows, doubt.column] = np.nan
    return close, sorted(doubts, key=lambda doubt: (doubt.rows[0], doubt.column))


class _History:
    """One stock's prices, judged from first to last."""

    def __init__(self, column: int, quotes: np.ndarray, opens: np.ndarray, traded_value: np.ndarray) -> None:
        self._column, self._quotes, self._opens, self._values = column, quotes, opens, traded_value
        self._close = quotes.copy()
        self._last_split: Doubt | None = None

    def doubts(self, jumps: list[int]) -> list[Doubt]:
        found: list[Doubt] = []
        for row in jumps:
            if found and row <= found[-1].end:
                continue
            before = float(self._close[self._recent(row)][-1])
            if self._is_doubtful(row, before):
                found.append(self._follow(Doubt(self._column, before), row))
        return found

    def _recent(self, row: int) -> slice:
        """The sessions up to the last close before `row` that was believed."""
        stop = row
        while np.isnan(self._close[stop - 1]):
            stop -= 1
        return slice(max(0, stop - RECENT - 1), stop)

    def _is_doubtful(self, row: int, before: float) -> bool:
        move = self._quotes[row] / before
        size, surge = abs(log(move)), self._surges([row], before).item()
        if surge >= max(SURGE, move, 1 / move):
            return False
        if size >= EXTREME:
            return True
        recent = self._close[self._recent(row)]
        moves = np.abs(np.diff(np.log(recent[recent > 0])))
        unusual = bool(np.count_nonzero(moves) >= RECENT / 2 and size >= UNUSUAL * moves.max())
        if np.isnan(surge):
            return unusual and size >= LARGE
        return unusual and (size >= LARGE or (size >= QUIET and self._came_overnight(row, before)))

    def _surges(self, rows: list[int], before: float) -> np.ndarray:
        """Trading on `rows` over what was usual before them; NaN if unknown."""
        usual = self._values[self._recent(rows[0])]
        usual = usual[usual > 0]
        if len(usual) < RECENT / 2 or usual.min() == usual.max():  # a constant is an assumption, and no record
            return np.full(len(rows), np.nan)
        # Traded value is often volume times the close, so a wrong high close would vouch for itself.
        return self._values[rows] / np.maximum(self._quotes[rows] / before, 1) / np.median(usual)

    def _came_overnight(self, row: int, before: float) -> bool:
        """Whether the open, if there is one, had made most of the move."""
        return not abs(log(self._quotes[row] / self._opens[row])) > abs(log(self._quotes[row] / before)) / 4

    def _follow(self, doubt: Doubt, first: int) -> Doubt:
        row, level = first, self._quotes[first]
        while True:
            away, jump = log(self._quotes[row] / doubt.before), log(level / doubt.before)
            doubt.end = row
            if abs(away) < min(abs(jump) / 2, EXTREME):
                doubt.outcome = "undone"
                return doubt
            if len(doubt.rows) >= HOLD and away * jump > 0:
                return self._stood(doubt)
            doubt.rows.append(row)
            self._close[row], level = np.nan, self._quotes[row]
            later = np.flatnonzero(self._quotes[row + 1 : row + SHORT_GAP + 2] > 0)
            if not len(later):
                return doubt
            row += 1 + int(later[0])

    def _stood(self, doubt: Doubt) -> Doubt:
        """A move is booked, unless it came overnight, and price and trading then went on as if nothing had happened."""
        doubt.outcome, first = "stood", doubt.rows[0]
        rows = [*doubt.rows, doubt.end]
        level = self._opens[first] if self._opens[first] > 0 else self._quotes[first]
        move, surges = level / doubt.before, self._surges(rows, doubt.before)
        drift = np.abs(np.log(self._quotes[rows] / level)).max()
        recent = self._close[self._recent(first)]
        goes_back = (np.abs(np.log(recent / level)) < abs(log(move)) / 2).any()
        if drift > min(abs(log(move)) / 2, STEADY) or goes_back or surges.mean() >= max(SURGE, move):
            return doubt
        doubt.ratio = split_ratio(move)
        if move > 1:
            is_split = surges.mean() > 0 or move >= NEVER_A_GAIN
        else:  # to erase a loss takes more: a usual ratio without a halt, no one busy day, more shares changing hands
            fits = doubt.ratio is not None if self._quotes[first - 1] > 0 else log(move) <= -RUIN
            is_split = fits and surges.max() < SURGE and surges.mean() > move**0.5
        last = self._last_split
        if last and last.ratio and first - last.end <= 2 * RECENT and abs(log(move / last.ratio)) < STEADY:
            is_split, doubt.ratio = True, 1 / last.ratio  # it was a stretch of prices in other units
        if is_split:
            doubt.outcome, doubt.ratio, self._last_split = "split", doubt.ratio or 1 / move, doubt
            self._close[:first] /= doubt.ratio
        return doubt
