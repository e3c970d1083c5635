"""What a cost is."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from clustertrader.market.bars import Bar


class OrderBatch(NamedTuple):
    """A basket, as arrays over all tickers."""

    sizes: np.ndarray
    """In shares: negative to sell, and zero for stocks that are not traded."""
    prices: np.ndarray
    values: np.ndarray
    """In money, never negative."""
    known: Bar
    """The last session whose close is known when they trade. Its `field(name)` is a value for each ticker."""


class Cost(Protocol):
    """What trading is charged. Both brokers, paper accounts, the benchmark and the optimiser all ask the same object.

    Examples
    --------
    >>> class StampDuty:
    ...     kind = "stamp duty"
    ...
    ...     def charge(self, orders):
    ...         return 0.005 * orders.values * (orders.sizes > 0)
    """

    @property
    def kind(self) -> str:
        """Its name where costs are split by kind."""

    def charge(self, orders: OrderBatch) -> np.ndarray:
        """Money for each ticker."""


class Basket(NamedTuple):
    """Orders with their price tag."""

    sizes: np.ndarray
    charges: list[float]
    """For each cost, its total."""
    fees: np.ndarray
    """For each ticker, all its costs."""
    traded: float
    outlay: float
    """The cash that it takes, costs included."""


def price_basket(costs: Sequence[Cost], prices: np.ndarray, known: Bar, sizes: np.ndarray) -> Basket:
    signed = sizes * prices
    orders = OrderBatch(sizes, prices, np.abs(signed), known)
    by_cost = [cost.charge(orders) for cost in costs]
    charges = [float(fees.sum()) for fees in by_cost]
    fees = sum(by_cost[1:], by_cost[0]) if by_cost else np.zeros(len(sizes))
    return Basket(sizes, charges, fees, float(orders.values.sum()), float(signed.sum()) + sum(charges))
