"""A `bt.Strategy` that stays quick with thousands of feeds."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import backtrader as bt

from clustertrader.collector import collector_paused
from clustertrader.execution.cerebro.overrides import overridden


class ManyFeedStrategy(bt.Strategy):
    """Cerebro adds a `BuySell` observer for each feed, and each would look through all of a bar's orders."""

    _orderspending: Sequence[bt.Order]
    unobserved = False
    """Set where no analyzer, observer or notice needs the bars, which then cost half as much."""

    def _oncepost(self, stamp: float) -> None:
        if self.unobserved:
            self.next()
        else:
            super()._oncepost(stamp)

    def _addobserver(self, *args: Any, **kwargs: Any) -> None:
        with collector_paused():
            super()._addobserver(*args, **kwargs)

    def _next_observers(self, minperstatus: int, once: bool = False) -> None:
        observers = self._lineiterators[self.ObsType]
        markers = [observer for observer in observers if type(observer) is bt.observers.BuySell]
        if not markers or self._oldsync:
            super()._next_observers(minperstatus, once)
            return
        self._mark_fills(markers, once)
        others = [observer for observer in observers if type(observer) is not bt.observers.BuySell]
        with overridden(self, _lineiterators=self._lineiterators | {self.ObsType: others}):
            super()._next_observers(minperstatus, once)

    def _mark_fills(self, markers: list[bt.Observer], once: bool) -> None:
        """Show each only the orders of its own feed."""
        by_feed = defaultdict(list)
        for order in self._orderspending:
            by_feed[id(order.p.data)].append(order)
        with overridden(self, _orderspending=()):
            for marker in markers:
                self._orderspending = by_feed.get(id(marker.data), ())
                if not once:  # bar by bar, it follows the clock of its feed
                    marker._next()
                    continue
                for line in marker.lines.lines:
                    line.forward()
                if self._orderspending:
                    marker.next()
