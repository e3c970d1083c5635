"""Which session a strategy has come to."""

from collections.abc import Sequence
from typing import Any

from clustertrader.market import Market
from clustertrader.market.bars import Bar
from clustertrader.market.calendar import EPOCH_ORDINAL


class BarCursor:
    """The current session of a market whose prices are all known. The bars of `clocks` say which."""

    bar: Bar

    def __init__(self, market: Market, clocks: Sequence[Any]) -> None:
        self.market, self.row = market, -1
        self.behind = False
        """Whether the current bar is a later session still."""
        self._clocks = [clock.lines.datetime for clock in clocks]

    def advance(self) -> bool:
        """Go to the next bar. A subclass gives False if that is no session, but a vendor's row for a holiday."""
        if self.row < 0:
            stamp = max(clock[0] for clock in self._clocks if len(clock))
            self.row = int(self.market.days.searchsorted(int(stamp) - EPOCH_ORDINAL))
        else:
            self.row += 1
        self.bar = Bar(self.market.bars, self.row)
        clock = self._clocks[0]
        self.behind = clock.lencount > 0 and self.bar.day + EPOCH_ORDINAL < clock.array[clock._idx]
        return True
