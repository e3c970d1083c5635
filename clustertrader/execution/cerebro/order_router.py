"""Having backtrader's broker fill our orders at once."""

from collections import deque
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import backtrader as bt
import numpy as np

from clustertrader.collector import collector_paused
from clustertrader.errors import InputError
from clustertrader.execution.cerebro import quick_broker
from clustertrader.execution.cerebro.overrides import Overrides, overridden
from clustertrader.execution.cerebro.stock_feed import StockFeed

Sent = list[tuple[int, bt.Order]]
"""Orders, each with its column."""


class OrderRouter:
    """`feeds` are by column. An order of ours exists only while the broker works on it, so none stacks up in a halt."""

    def __init__(self, strategy: bt.Strategy, feeds: Mapping[int, Any]) -> None:
        self._strategy, self._broker, self._feeds = strategy, strategy.broker, feeds
        self.schemes = {column: self._broker.getcommissioninfo(feed) for column, feed in feeds.items()}
        if not all(scheme.stocklike and scheme.p.mult == 1 for scheme in self.schemes.values()):
            raise InputError("The commission scheme trades stocks as futures. Give it stocklike=True and mult=1.")
        self.charges_interest = any(scheme.p.interest for scheme in self.schemes.values())

    def trade(self, legs: Sequence[np.ndarray], prices: np.ndarray, outlay: float, **options: Any) -> Sent:
        """Send an order for each size in `legs`, and have the broker work on those and no others.

        It refuses to let cash fall below zero, so it is lent whatever their `outlay` needs meanwhile.
        """
        broker = self._broker
        loan = 2 * max(outlay - broker.cash, -broker.cash, 0)
        apart = {"pending": deque(), "submitted": deque(), "notify": partial(quick_broker.notify, broker)}
        # The feeds' ticks are put back too, or others' limit and stop orders would fill on ours.
        with collector_paused(), overridden(broker, **apart) as ticks:
            broker.cash += loan
            sent = [
                (column, self._send(self._feeds[column], leg.item(column), prices.item(column), ticks, options))
                for leg in legs
                for column in np.flatnonzero(leg).tolist()
            ]
            self._work()
            broker.cash -= loan
        return sent

    def transfer(self, sizes: np.ndarray, prices: np.ndarray) -> None:
        """Change positions with no commission, and needing neither a bar nor volume."""
        broker = self._broker
        free = {self._feeds[column]._name: bt.CommInfoBase(stocklike=True) for column in np.flatnonzero(sizes).tolist()}
        with overridden(broker, comminfo=broker.comminfo | free), overridden(broker.p, filler=None):
            self.trade([sizes], prices, float(np.maximum(sizes, 0) @ prices), exectype=bt.Order.Historical)

    def _send(self, feed: Any, size: float, price: float, ticks: Overrides, options: dict[str, Any]) -> bt.Order:
        broker, is_transfer = self._broker, bool(options)
        if broker.p.filler is not None and not _has_volume(feed):
            raise InputError(
                f"The broker's filler goes by volume, but the feed '{feed._name}' has none on "
                f"{feed.datetime.date()}. Add the volume, or remove the filler."
            )
        if feed.open[0] != price and not is_transfer:  # it has no open that can be traded at
            ticks.set(feed, tick_open=price)
        if not _has_range_around(feed, price):  # the broker clips slippage to the range, which would waive it
            ticks.set(feed, tick_high=np.inf, tick_low=0.0)
        place = self._strategy.buy if size > 0 else self._strategy.sell
        # The broker's own check before accepting would price the order at the close, not at the fill.
        order = place(feed, abs(size), _checksubmit=False, **options)
        # Each order is its own one-cancels-others group, for which the broker would scan all the rest.
        broker._ocol.pop(order.ref, None)
        if not broker.p.coc:
            order.created.dt -= 1  # it was decided at an earlier close, and the broker fills only such orders
        if is_transfer:
            order.created.price = price
        return order

    def _work(self) -> None:
        """Fill what can be filled, and cancel the rest."""
        broker = self._broker
        if self.charges_interest and broker.pending:  # which is due on the positions before they change
            broker.next()
        else:  # `next` would also visit every position three times
            for _ in range(len(broker.pending)):
                broker._try_exec(order := broker.pending.popleft())
                if order.alive():
                    broker.pending.append(order)
                else:
                    broker._pchildren.pop(order.ref, None)  # its bracket, of one
        while broker.pending:
            broker.cancel(broker.pending[0])

    def revalue(self) -> None:
        """The broker does this only once a bar, after the open's fills."""
        self._broker._get_value()

    def position(self, column: int) -> float:
        feed = self._feeds[column]
        size = float(self._broker.positions[feed].size)
        if not size:  # the broker values every position it has ever had, on every bar
            del self._broker.positions[feed]
        return size

    def forget_orders(self) -> None:
        """Drop backtrader's record of ended orders and trades, several kB each. The journal has the fills."""
        if self._strategy._orders:
            for record in (self._strategy._orders, self._broker._ocos, self._broker._pchildren):
                record.clear()
            for by_id in self._strategy._trades.values():
                del by_id[0][:-1]  # the last may still be open


def _has_volume(feed: Any) -> bool:
    return bool(feed.has_volume if isinstance(feed, StockFeed) else feed.volume[0] >= 0)


def _has_range_around(feed: Any, price: float) -> bool:
    if isinstance(feed, StockFeed) and not feed.has_range:
        return False
    low, high = feed.low[0], feed.high[0]
    return bool(low < high and low <= price <= high)
