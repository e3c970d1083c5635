"""Putting a price tag on orders."""

from collections.abc import Sequence

import msgspec
import numpy as np

from clustertrader.execution.costs.cost import Cost, OrderBatch
from clustertrader.execution.costs.proportional import Proportional
from clustertrader.market.bars import Bar


class Basket(msgspec.Struct, frozen=True, gc=False):
    sizes: np.ndarray
    charges: list[float]
    """For each cost, its total."""
    paid: np.ndarray | float
    """All the costs: in money by ticker, or as one share of traded value."""
    traded: float
    outlay: float
    """The cash that it takes, costs included."""


def fees_by_stock(paid: np.ndarray | float, sizes: np.ndarray, prices: np.ndarray) -> np.ndarray:
    return paid if isinstance(paid, np.ndarray) else paid * np.abs(sizes) * prices


def price_basket(costs: Sequence[Cost], prices: np.ndarray, known: Bar, sizes: np.ndarray) -> Basket:
    amounts = np.abs(sizes)
    bought, traded = float(sizes.dot(prices)), float(amounts.dot(prices))
    if len(costs) == 1 and type(flat := costs[0]) is Proportional:  # the usual case needs no more arrays
        return Basket(sizes, [flat.rate * traded], flat.rate, traded, bought + flat.rate * traded)
    orders = OrderBatch(sizes, prices, amounts * prices, known)
    by_cost = [cost.charge(orders) for cost in costs]
    charges = [float(fees.sum()) for fees in by_cost]
    return Basket(sizes, charges, sum(by_cost, 0.0), traded, bought + sum(charges))
