"""The orders that a user places beside a strategy's, on the same broker."""

from collections.abc import Collection, Mapping
from typing import Any

import backtrader as bt
import numpy as np

from clustertrader.errors import InputError
from clustertrader.execution.cerebro.broker_records import Execution


class OthersOrders:
    """Keeps them from prices that ours could not get, and sees them filled. `feeds` are by column."""

    def __init__(self, broker: bt.brokers.BackBroker, feeds: Mapping[int, Any]) -> None:
        self._broker, self._columns = broker, {id(feed): column for column, feed in feeds.items()}
        self._executions: list[Execution] = []
        self._parts_seen: dict[int, int] = {}
        self._held: list[bt.Order] = []

    def notify(self, order: bt.Order) -> None:
        """Stands in for the broker's own, through which every fill passes."""
        if parts := list(order.executed.exbits)[self._parts_seen.get(order.ref, 0) :]:
            if id(order.data) not in self._columns:
                raise InputError(f"'{order.data._name}' is the index, which this account cannot trade.")
            column, scheme = self._columns[id(order.data)], self._broker.getcommissioninfo(order.data)
            self._executions += [Execution.of(column, scheme, part) for part in parts]
            self._parts_seen[order.ref] = len(order.executed)
        type(self._broker).notify(self._broker, order)

    @property
    def any_filled(self) -> bool:
        return bool(self._parts_seen)

    def take_executions(self) -> list[Execution]:
        """What was filled since the last call."""
        executions, self._executions = self._executions, []
        return executions

    def busy_columns(self) -> list[int]:
        """The stocks in which a market order is about to fill."""
        orders = (*self._broker.submitted, *self._broker.pending)
        ids = [id(order.data) for order in orders if order.exectype == bt.Order.Market]
        return [self._columns[feed] for feed in ids if feed in self._columns]

    def screen(self, prices: np.ndarray, doubted: np.ndarray) -> None:
        """Until `release`, they trade only where ours could.

        A market order gets `prices`, if there is one. Any other waits while the day's close is `doubted`.
        """
        for order in self._take_open(range(len(prices))):
            column = self._columns[id(order.data)]
            at_market = order.exectype == bt.Order.Market
            if np.isnan(prices[column]) if at_market else doubted[column]:
                self._held.append(order)
                continue
            if at_market and order.data.open[0] != prices[column]:
                order.data.tick_open = float(prices[column])
            self._requeue(order)

    def release(self) -> None:
        for order in self._held:
            self._requeue(order)
        self._held.clear()

    def cancel(self, columns: Collection[int]) -> None:
        for order in self._take_open(columns):
            self._broker.pending.appendleft(order)  # the broker cancels only what it finds there
            self._broker.cancel(order)

    def _take_open(self, columns: Collection[int]) -> list[bt.Order]:
        """Take the open orders in these stocks from the broker."""
        taken: list[bt.Order] = []
        for queue in (self._broker.submitted, self._broker.pending):
            for _ in range(len(queue)):
                order = queue.popleft()
                (taken if self._columns.get(id(order.data), -1) in columns else queue).append(order)
        return taken

    def _requeue(self, order: bt.Order) -> None:
        (self._broker.submitted if order.status == order.Submitted else self._broker.pending).append(order)
