"""Having backtrader's broker fill our orders at once, and seeing what it fills for others."""

from collections import deque
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import backtrader as bt
import numpy as np

from clustertrader.errors import InputError
from clustertrader.execution.cerebro.stock_feed import StockFeed


class Execution(NamedTuple):
    column: int
    size: float
    price: float
    commission: float


class OrderRouter:
    """`feeds` are by column. An order of ours exists only while the broker works on it, so none stacks up in a halt."""

    def __init__(self, strategy: bt.Strategy, feeds: Mapping[int, Any], same_close: bool) -> None:
        self._strategy, self._broker, self._feeds = strategy, strategy.broker, feeds
        self._columns = {id(feed): column for column, feed in feeds.items()}
        self.schemes = {column: self._broker.getcommissioninfo(feed) for column, feed in feeds.items()}
        if not all(scheme.stocklike and scheme.p.mult == 1 for scheme in self.schemes.values()):
            raise InputError("The commission scheme trades stocks as futures. Give it stocklike=True and mult=1.")
        self.charges_interest = any(scheme.p.interest for scheme in self.schemes.values())
        self._others: list[Execution] = []
        self._seen: dict[int, int] = {}
        self._sending = False
        self._held: list[bt.Order] = []
        self._replaced: list[tuple[Any, str, Any]] = []
        self._broker.notify = self._overhear  # every fill passes through it, whoever placed the order
        self._settings = [
            (self._broker.p, "shortcash", self._broker.p.shortcash),
            (self._broker.p, "coc", self._broker.p.coc),
        ]
        self._settings += [(p, "leverage", p.leverage) for p in {scheme.p for scheme in self.schemes.values()}]
        # Otherwise the broker's cash would not be its value less its holdings.
        self._broker.p.shortcash = True
        for scheme in self.schemes.values():
            scheme.p.leverage = 1.0
        self._broker.p.coc = same_close

    def close(self) -> None:
        """Leave the broker as it was found: the next run may use it."""
        del self._broker.notify
        _put_back(self._settings)

    def _set_tick(self, feed: Any, **prices: float) -> None:
        for name, price in prices.items():
            self._replaced.append((feed, name, getattr(feed, name, None)))
            setattr(feed, name, price)

    def _orders_in(self, columns: Collection[int]) -> list[bt.Order]:
        """Take others' open orders in these stocks from the broker."""
        broker, taken = self._broker, []
        for queue in (broker.submitted, broker.pending):
            found = [order for order in queue if self._columns.get(id(order.data)) in columns]
            taken += found
            for order in found:
                queue.remove(order)
        return taken

    def screen_others(self, prices: np.ndarray, doubted: np.ndarray) -> None:
        """Until `release_others`, others' orders trade only where ours could.

        A market order gets `prices`, if there is one. Any other waits while the day's close is `doubted`.
        """
        for order in self._orders_in(range(len(prices))):
            column = self._columns[id(order.data)]
            at_market = order.exectype == bt.Order.Market
            if np.isnan(prices[column]) if at_market else doubted[column]:
                self._held.append(order)
                continue
            if at_market and order.data.open[0] != prices[column]:
                order.data.tick_open = float(prices[column])
            self._requeue(order)

    def release_others(self) -> None:
        for order in self._held:
            self._requeue(order)
        self._held.clear()

    def _requeue(self, order: bt.Order) -> None:
        (self._broker.submitted if order.status == order.Submitted else self._broker.pending).append(order)

    def cancel_others(self, columns: Collection[int]) -> None:
        for order in self._orders_in(columns):
            self._broker.pending.append(order)
            self._broker.cancel(order)

    def _overhear(self, order: bt.Order) -> None:
        if not self._sending and len(order.executed) > self._seen.get(order.ref, 0):
            if id(order.data) not in self._columns:
                raise InputError(f"'{order.data._name}' is the index, which this account cannot trade.")
            self._others += self.executions(order)[self._seen.get(order.ref, 0) :]
            self._seen[order.ref] = len(order.executed)
        type(self._broker).notify(self._broker, order)

    def executions(self, order: bt.Order) -> list[Execution]:
        column = self._columns[id(order.data)]
        parts = order.executed.exbits
        return [Execution(column, part.size, part.price, commission_of(self.schemes[column], part)) for part in parts]

    @property
    def others_traded(self) -> bool:
        return bool(self._seen)

    def take_others(self) -> list[Execution]:
        """What was filled for others since the last call."""
        others, self._others = self._others, []
        return others

    def busy_columns(self) -> list[int]:
        """The stocks in which another's market order is about to fill."""
        orders = (*self._broker.submitted, *self._broker.pending)
        ids = [id(order.data) for order in orders if order.exectype == bt.Order.Market]
        return [self._columns[feed] for feed in ids if feed in self._columns]

    @contextmanager
    def own_orders_only(self, outlay: float) -> Iterator[None]:
        """Have the broker work on the orders sent inside the block, and on no others.

        It refuses to let cash fall below zero, so it is lent whatever their `outlay` needs meanwhile.
        """
        broker = self._broker
        others = broker.pending, broker.submitted
        loan = 2 * max(outlay - broker.cash, -broker.cash, 0)
        broker.pending, broker.submitted, self._sending = deque(), deque(), True
        broker.cash += loan
        yield
        if self.charges_interest and broker.pending:  # which is due on the positions before they change
            broker.next()
        else:  # `next` would also visit every position three times
            for _ in range(len(broker.pending)):
                broker._try_exec(order := broker.pending.popleft())
                if order.alive():
                    broker.pending.append(order)
        while broker.pending:
            broker.cancel(broker.pending[0])
        (broker.pending, broker.submitted), self._sending = others, False
        self.pay(loan)
        _put_back(self._replaced)  # or others' limit and stop orders would fill on our ticks

    def pay(self, amount: float) -> None:
        """Take cash. The broker's `add_cash` would count it as a withdrawal."""
        self._broker.cash -= amount

    def revalue(self) -> None:
        """The broker does this only once a bar, after the open's fills."""
        self._broker._get_value()

    def send(self, column: int, size: float, price: float, **options: Any) -> bt.Order:
        feed = self._feeds[column]
        if self._broker.p.filler is not None and not _has_volume(feed):
            raise InputError(
                f"The broker's filler goes by volume, but the feed '{feed._name}' has none on "
                f"{feed.datetime.date()}. Add the volume, or remove the filler."
            )
        if feed.open[0] != price and not options:  # it has no open that can be traded at
            self._set_tick(feed, tick_open=price)
        # The broker clips slippage to the bar's range. Where a feed has no real range, that would waive it.
        if not feed.low[0] <= price <= feed.high[0] > feed.low[0] or (
            isinstance(feed, StockFeed) and not feed.has_range
        ):
            self._set_tick(feed, tick_high=np.inf, tick_low=0.0)
        # The broker's own check before accepting would price the order at the close, not at the fill.
        order = (self._strategy.buy if size > 0 else self._strategy.sell)(
            feed, abs(size), _checksubmit=False, **options
        )
        # Each order is its own one-cancels-others group, for which the broker would scan all the rest.
        self._broker._ocol.pop(order.ref, None)
        if not self._broker.p.coc:
            order.created.dt -= 1  # it was decided at an earlier close, and the broker fills only such orders
        return order

    def transfer(self, sizes: np.ndarray, prices: np.ndarray) -> None:
        """Change positions with no commission, and needing neither a bar nor volume."""
        broker = self._broker
        schemes, filler = broker.comminfo, broker.p.filler
        columns = np.flatnonzero(sizes).tolist()
        free = {self._feeds[column]._name: bt.CommInfoBase(stocklike=True) for column in columns}
        broker.comminfo, broker.p.filler = schemes | free, None
        with self.own_orders_only(float(np.maximum(sizes, 0) @ prices)):
            for column in columns:
                order = self.send(column, float(sizes[column]), float(prices[column]), exectype=bt.Order.Historical)
                order.created.price = float(prices[column])
        broker.comminfo, broker.p.filler = schemes, filler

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


def _put_back(originals: list[tuple[Any, str, Any]]) -> None:
    while originals:
        setattr(*originals.pop())


def commission_of(scheme: bt.CommInfoBase, part: Any) -> float:
    """Of one part of a fill. Its own figure also holds the interest that was charged day by day."""
    return float((scheme.getcommission(part.closed, part.price) if part.closed else 0) + part.openedcomm)


def _has_volume(feed: Any) -> bool:
    return bool(feed.has_volume if isinstance(feed, StockFeed) else feed.volume[0] >= 0)
