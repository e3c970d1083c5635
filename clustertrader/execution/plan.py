"""The order plan: pure functions from weights, holdings and prices to orders, shared by every broker."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np


class OrderRules(NamedTuple):
    whole_shares: bool = False
    band: float = 0.0
    """A holding this close to its target weight is not traded."""


def plan_orders(
    weights: np.ndarray, shares: np.ndarray, prices: np.ndarray, equity: float, rules: OrderRules
) -> np.ndarray:
    """Shares to buy, negative to sell, to hold `weights` of `equity` at `prices`, which are all positive."""
    targets = weights * equity
    targets /= prices
    if rules.whole_shares:
        targets = np.trunc(targets * (1 + 1e-12))  # 99.999999999 shares are 100
    orders = targets - shares
    if rules.band:
        orders[_inside_band(orders * prices / equity, weights, shares, rules.band)] = 0
    return orders


def _inside_band(gaps: np.ndarray, weights: np.ndarray, shares: np.ndarray, band: float) -> np.ndarray:
    """The orders to skip. Entries, exits and flips always trade."""
    skipped = (np.abs(gaps) < band) & (weights * shares > 0)
    # Many small gaps can add up to a tilt: trade the largest until net exposure is inside the band too.
    tilt = gaps[skipped].sum()
    culprits = np.flatnonzero(skipped & (gaps * tilt > 0))
    culprits = culprits[np.argsort(-np.abs(gaps[culprits]), kind="stable")]
    sizes = np.abs(gaps[culprits])
    skipped[culprits[abs(tilt) - (sizes.cumsum() - sizes) > band]] = False
    return skipped


@cache
def _zeros(size: int) -> np.ndarray:
    return np.zeros(size)  # numpy compares with an array twice as fast as with a scalar


def split_orders(orders: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The parts that reduce a holding, as far as zero, and the parts that add to one."""
    closing = -shares
    # The median of the order, zero and the order that would close the holding.
    reductions = np.maximum(np.minimum(orders, closing), np.minimum(np.maximum(orders, closing), _zeros(len(orders))))
    return reductions, orders - reductions


def fund_orders(
    orders: np.ndarray,
    shares: np.ndarray,
    cash: float,
    outlay: Callable[[np.ndarray], float],
    rules: OrderRules,
    proportional: bool = False,
) -> np.ndarray:
    """Reductions in full, and additions shrunk pro rata to the cash that is then left.

    `outlay` is the cash that some orders take, fees included; `proportional` says that it scales with them.
    """
    total = outlay(orders)
    if total <= cash:
        return orders
    reductions, additions = split_orders(orders, shares)
    released = outlay(reductions)
    left, needed = max(cash - released, 0), total - released if proportional else outlay(additions)
    # Minimum fees and whole shares may need a second, deeper cut.
    for depth in range(1, 60):
        if needed <= left:
            break
        additions = additions * ((left / needed) ** depth * (1 - 1e-14))
        if rules.whole_shares:
            additions = np.trunc(additions)
        needed = left if proportional and not rules.whole_shares else outlay(additions)
    return reductions + additions
