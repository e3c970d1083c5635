"""The order plan: pure functions from weights, holdings and prices to orders, shared by every broker."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from clustertrader.execution.terms import Terms

LEAST_LEVERAGE = 1e-9  # weights that sum to less than this over 1 do so by rounding
LEAST_FUNDED = 1e-7  # cash for less than this share of the additions is rounding, and would buy a speck of each
MOST_PRO_RATA = 1000  # waiting purchases. More would each get a sliver of every late sale


class OrderRules(NamedTuple):
    lot: int = 0
    """Orders are multiples of this many shares; 0 allows fractions."""
    band: float = 0.0
    """A holding this close to its target weight is not traded."""

    @classmethod
    def of(cls, terms: Terms, band: float = 0.0) -> "OrderRules":
        return cls(terms.lot_size or int(terms.whole_shares), band)

    def rounded(self, sizes: np.ndarray) -> np.ndarray:
        """Toward zero, to whole lots. 99.999999999 shares are 100."""
        return np.trunc(sizes * ((1 + 1e-12) / self.lot)) * self.lot if self.lot else sizes


def without_shorts_in(banned: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The longs give up as much as the banned shorts, pro rata: a neutral book must not become a bet on the market."""
    dropped = np.minimum(weights, 0) * banned
    longs = np.maximum(weights, 0)
    return weights - dropped - longs * min(-dropped.sum() / (longs.sum() or 1), 1)


def credit_for(weights: np.ndarray, equity: float, terms: Terms) -> float:
    """The cash that may be borrowed: what the weights ask for beyond the equity, and no more."""
    leverage = 0.0 if terms.margin_bps is None else float(weights.sum()) - 1
    return leverage * equity if leverage > LEAST_LEVERAGE else 0.0


def plan_orders(
    weights: np.ndarray, shares: np.ndarray, prices: np.ndarray, equity: float, rules: OrderRules
) -> np.ndarray:
    """Shares to buy, negative to sell, to hold `weights` of `equity` at `prices`, which are all positive."""
    targets = weights * equity
    targets /= prices
    orders = rules.rounded(targets) - shares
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


def split_orders(orders: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The parts that reduce a holding, as far as zero, and the parts that add to one."""
    closing = -shares
    # The median of the order, zero and the order that would close the holding.
    reductions = np.maximum(np.minimum(orders, closing), np.minimum(np.maximum(orders, closing), 0.0))
    return reductions, orders - reductions


def shrink_waiting(prices: np.ndarray, additions: np.ndarray, share: float) -> np.ndarray:
    """`share` of the value of additions that have waited: pro rata, or if they are many, the largest whole.

    With short sales among them it is always pro rata, which keeps the balance of the two sides.
    """
    if np.count_nonzero(additions) <= MOST_PRO_RATA or additions.min() < 0:
        return additions * share
    values = additions * prices
    ranking = np.argsort(-values, kind="stable")[: np.count_nonzero(values)]
    ranked = values[ranking]
    left_for_each = share * ranked.sum() - (ranked.cumsum() - ranked)
    funded = np.zeros(len(additions))
    funded[ranking] = additions[ranking] * np.clip(left_for_each / ranked, 0, 1)
    return funded


class Priced(Protocol):
    @property
    def sizes(self) -> np.ndarray: ...
    @property
    def outlay(self) -> float:
        """The cash that the orders take, fees included."""


PricedOrders = TypeVar("PricedOrders", bound=Priced)


def cut_to_cash(
    wanted: PricedOrders,
    shares: np.ndarray,
    cash: float,
    price: Callable[[np.ndarray], PricedOrders],
    rules: OrderRules,
    shrink: Callable[[np.ndarray, float], np.ndarray] = np.multiply,
) -> PricedOrders:
    """Reductions in full, and additions shrunk to the cash that is then left: by default, pro rata."""
    reductions, additions = split_orders(wanted.sizes, shares)
    reduced = price(reductions)
    released = reduced.outlay
    left, funded = max(cash - released, 0), wanted
    if left < LEAST_FUNDED * (wanted.outlay - released):
        return reduced
    # Minimum fees and whole shares may need a second, deeper cut.
    for depth in range(1, 60):
        needed = funded.outlay - released
        if needed <= left:
            break
        additions = rules.rounded(shrink(additions, (left / needed) ** depth * (1 - (1e-11 if rules.lot else 1e-14))))
        funded = price(reductions + additions)
    return funded
