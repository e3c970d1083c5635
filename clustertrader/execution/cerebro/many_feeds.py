"""A `bt.Strategy` that stays quick with hundreds of feeds."""

import backtrader as bt


class ManyFeedStrategy(bt.Strategy):
    """Cerebro adds a `BuySell` observer for each feed. Here one runs only when its feed has an order to show."""

    unobserved = False
    """Set where no analyzer, observer or notice needs the bars, which then cost half as much."""

    def _oncepost(self, stamp: float) -> None:
        if self.unobserved:
            self.next()
        else:
            super()._oncepost(stamp)

    def _next_observers(self, minperstatus: int, once: bool = False) -> None:
        if not once or self._oldsync:  # bar by bar, each observer follows a clock of its own
            super()._next_observers(minperstatus, once)
            return
        everyone, busy = self._lineiterators[self.ObsType], []
        traded = {id(order.data) for order in self._orderspending}
        for observer in everyone:
            if type(observer) is bt.observers.BuySell and id(observer.data) not in traded:
                for line in observer.lines.lines:
                    line.forward()
            else:
                busy.append(observer)
        self._lineiterators[self.ObsType] = busy
        try:
            super()._next_observers(minperstatus, once)
        finally:
            self._lineiterators[self.ObsType] = everyone
