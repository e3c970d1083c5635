"""Reading what backtrader's broker has done: its fills, and the cash paid in."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import backtrader as bt
import numpy as np


class Execution(NamedTuple):
    """One part of an order's fill."""

    column: int
    size: float
    price: float
    commission: float

    @classmethod
    def of(cls, column: int, scheme: bt.CommInfoBase, part: Any) -> "Execution":
        # The part's own commission also holds the interest that was charged day by day.
        closing = scheme.getcommission(part.closed, part.price) if part.closed else 0
        return cls(column, part.size, part.price, float(closing + part.openedcomm))


def in_baskets(executions: Iterable[Execution], stocks: int) -> Iterator[np.ndarray]:
    """Rows of sizes, prices and commissions over all tickers. A stock's second fill begins another basket."""
    basket = np.zeros((3, stocks))
    for column, *figures in executions:
        if basket[0, column]:
            yield basket
            basket = np.zeros((3, stocks))
        basket[:, column] = figures
    if basket[0].any():
        yield basket


class DepositMeter:
    """The broker's `add_cash` leaves no record, but it buys shares of the broker's fund."""

    def __init__(self, broker: bt.BrokerBase) -> None:
        self._broker, self._shares, self._price = broker, broker.fundshares, broker.fundvalue

    def take(self) -> float:
        """What was paid in since the last call."""
        bought = self._broker.fundshares - self._shares
        amount = bought * self._price if bought else 0.0  # the price may be NaN
        self._shares, self._price = self._broker.fundshares, self._broker.fundvalue
        return float(amount)
