"""A `bt.Indicator` over all of a strategy's feeds."""

from typing import Any

import backtrader as bt

from clustertrader.execution.cerebro.feed_cursor import FeedCursor


class MarketIndicator(bt.Indicator):
    """Subclasses write `on_session`. backtrader would call them only when the first feed has a bar."""

    _nextforce = True  # what they hold besides their lines cannot be worked out ahead

    def watch(self, **tables: Any) -> None:
        owner = self._owner
        self.cursor = FeedCursor(owner.datas, owner.cerebro._dopreload, **tables)

    def on_session(self) -> None:
        raise NotImplementedError

    def _next(self) -> None:
        if self.cursor.advance():
            self.on_session()
        super()._next()
