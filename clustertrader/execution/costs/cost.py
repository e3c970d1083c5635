"""What a cost is."""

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
