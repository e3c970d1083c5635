"""The most traded stocks, by the past alone."""

from bisect import bisect_right
from numbers import Integral

import numpy as np

from clustertrader.errors import InputError
from clustertrader.market.bars import BarPanel
from clustertrader.market.calendar import month_number
from clustertrader.market.gaps import latest
from clustertrader.market.membership import Membership

RANKED_SESSIONS = 63
BUFFER = 1.25
"""An outsider takes a seat only by trading this many times as much as its holder."""
HISTORY_MONTHS = 17
"""With this much history before a day, its universe does not depend on where the prices begin."""


class MostTraded:
    """The `size` stocks with the highest median traded value, reviewed at the first close and at each month's last.

    December's review has no buffer. A universe that remembered for ever would depend on the first day of the file,
    and a paper account would not hold what its backtest does.
    """

    def __init__(self, size: int) -> None:
        if not isinstance(size, Integral) or isinstance(size, bool) or size < 1:
            raise InputError(f"`top=` is a number of stocks, 1 or more, not {size!r}.")
        self.size: int = int(size)
        self._days: list[int] = []
        self.chosen: list[np.ndarray] = []
        """The columns that each review chose."""

    def review(self, bars: BarPanel, members: Membership | None, first_row: int = 0) -> None:
        """Hold the reviews that are due from `first_row` on."""
        if "traded_value" not in bars.fields:
            raise InputError(
                "`top=` ranks stocks by traded value, but the prices have no volume. "
                "Pass `fields={'traded_value': FILE}`."
            )
        for row, day in enumerate(bars.sessions.days[first_row:].tolist(), first_row):
            if not self._days or bars.sessions.ends(month_number, day):
                self.chosen.append(self._choose(bars, row, day, members))
                self._days.append(day)

    def _choose(self, bars: BarPanel, row: int, day: int, members: Membership | None) -> np.ndarray:
        recent = bars.fields["traded_value"][max(0, row + 1 - RANKED_SESSIONS) : row + 1]
        ranked = np.sort(np.fmax(recent, 0), axis=0)  # several times as fast as np.median
        scores = (ranked[len(ranked) // 2] + ranked[(len(ranked) - 1) // 2]) / 2
        if self.chosen and month_number(day) % 12 != 11:
            scores[self.chosen[-1]] *= BUFFER
        allowed = (scores > 0) & (latest(bars.close, row, np.arange(len(scores))) > 0)
        candidates = np.flatnonzero(allowed if members is None else allowed & members.on(day))
        return np.sort(candidates[np.argsort(-scores[candidates], kind="stable")[: self.size]])

    def on(self, day: int) -> np.ndarray:
        """The columns of the stocks in the universe at the close of `day`."""
        return self.chosen[bisect_right(self._days, day) - 1]

    def narrow(self) -> np.ndarray:
        """Give the columns that were ever chosen, and from now on count among those alone."""
        ever = np.unique(np.concatenate(self.chosen))
        self.chosen = [ever.searchsorted(chosen) for chosen in self.chosen]
        return ever
