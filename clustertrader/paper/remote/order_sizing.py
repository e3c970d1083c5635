"""Pure functions from a plan in shares to the orders that a real venue can take now."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from clustertrader.execution.plan import OrderRules, cut_to_cash, split_orders

GAP_RESERVE = 0.005
"""A market order may cost this much more than the last price."""
SHORT_RESERVE = 0.03
"""A venue reserves this much over the ask."""
MIN_ORDER_VALUE = 1.0
TILT_TOLERANCE = 0.001
"""Of gross exposure."""
WORTH_SENDING = 0.2
"""While sales are still to fill, a smaller share of the additions waits to go with the rest."""


class Book(NamedTuple):
    """Arrays along the plan's tickers."""

    shares: np.ndarray
    """Once the open orders have filled."""
    prices: np.ndarray
    """At the decision."""
    quotes: np.ndarray
    """The latest that are known."""
    lowest: np.ndarray
    highest: np.ndarray
    """The range that a holding can be moved in."""
    whole: np.ndarray
    """Whether even a long takes whole shares."""
    busy: np.ndarray
    """Whether a stock can take no order for the moment."""
    room: np.ndarray | float = np.inf
    """The shares that the participation limit still allows in the session."""
    lot: int = 1
    """What whole shares are a multiple of."""


class Round(NamedTuple):
    goal: np.ndarray
    """The targets, as far as the venue allows them."""
    reductions: np.ndarray
    additions: np.ndarray
    cut: np.ndarray
    """Additions that there will be no money for."""
    limited: np.ndarray
    """Whether the participation limit holds back some of a stock's order."""


def in_whole_shares(sizes: np.ndarray, prices: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """Round shorts and `whole` longs. The largest remainders round up, so each side nearly keeps its value."""
    rounded = np.where(whole | (sizes < 0), np.trunc(sizes * (1 + 1e-12)), sizes)
    for side in (1, -1):
        lost = (sizes - rounded) * side
        columns = np.flatnonzero((lost > 1e-6) & (sizes * side > 0))
        columns = columns[np.argsort(-lost[columns], kind="stable")]
        rounded[columns[prices[columns].cumsum() <= lost[columns] @ prices[columns]]] += side
    return rounded


def _in_lots(sizes: np.ndarray, book: Book) -> np.ndarray:
    return in_whole_shares(sizes / book.lot, book.prices * book.lot, book.whole) * book.lot


def _within_room(sizes: np.ndarray, book: Book) -> np.ndarray:
    whole = book.whole | (np.minimum(book.shares, book.shares + sizes) < 0)
    room = np.where(whole, OrderRules(book.lot).rounded(np.asarray(book.room)), book.room)
    return np.clip(sizes, -room, room)


def levelled(base: np.ndarray, extra: np.ndarray, book: Book, balance: float) -> np.ndarray:
    """`extra` in tradable sizes, its heavier side shrunk until longs over shorts in `base + extra` are `balance`."""
    extra = _in_lots(extra, book)
    for side in (-1, 1) if balance else ():
        values = (base + extra) * book.prices
        longs, shorts = values[values > 0].sum(), -values[values < 0].sum()
        excess = longs - shorts * balance if side > 0 else shorts - longs / balance
        heavy = extra * side > 0
        if heavy.any() and excess > TILT_TOLERANCE * (longs + shorts):
            scale = max(1 - excess / (np.abs(extra) @ (book.prices * heavy)), 0)
            extra = _in_lots(np.where(heavy, extra * scale, extra), book)
    return extra


def cash_needed(sizes: np.ndarray, prices: np.ndarray) -> float:
    return float((sizes + GAP_RESERVE * np.abs(sizes)) @ prices)


def power_needed(additions: np.ndarray, prices: np.ndarray) -> float:
    return float(np.abs(additions) * (1 + GAP_RESERVE + SHORT_RESERVE * (additions < 0)) @ prices)


def next_round(
    targets: np.ndarray, book: Book, balance: float, cash: float, buying_power: float, *, reducing: bool
) -> Round:
    """`reducing` says that reductions are open or held back, so that more money is to come."""
    allowed = np.clip(targets, book.lowest, book.highest)
    fixed = allowed * (book.lowest == book.highest)
    goal = fixed + levelled(fixed, allowed - fixed, book, balance)
    asked = split_orders(goal - book.shares, book.shares)
    reductions, additions = (_within_room(sizes, book) for sizes in asked)
    held_back = [_worthwhile(asked[0] - reductions, book) != 0, _worthwhile(asked[1] - additions, book) != 0]
    closing = reductions == -book.shares
    reductions = np.where(closing, reductions, _worthwhile(reductions, book)) * ~book.busy
    wanted = _worthwhile(additions, book) * ~held_back[0]
    ready = wanted * (~book.busy & (reductions == 0))  # a flip opens once its close has filled
    after = book.shares + reductions

    cash -= cash_needed(np.maximum(reductions, 0), book.quotes)  # an unfilled sale pays for nothing
    funded = _affordable(ready, after, cash, lambda sizes: cash_needed(sizes, book.quotes))
    funded = _affordable(funded, after, buying_power, lambda sizes: power_needed(sizes, book.quotes))
    short_of_money, more_to_come = bool((funded != ready).any()), reducing or reductions.any() or held_back[0].any()
    if short_of_money and more_to_come and np.abs(funded) @ book.prices < WORTH_SENDING * np.abs(ready) @ book.prices:
        funded = np.zeros(len(funded))
    if (funded != wanted).any():
        funded = _worthwhile(levelled(after, funded, book, balance), book)
    cut = (ready - funded) * (short_of_money and not more_to_come)
    return Round(goal, reductions, funded, cut + (asked[1] - additions) * (cut != 0), held_back[0] | held_back[1])


def _worthwhile(sizes: np.ndarray, book: Book) -> np.ndarray:
    return np.where(np.abs(sizes) * book.prices >= MIN_ORDER_VALUE, sizes.round(9), 0.0)


class _Estimate(NamedTuple):
    sizes: np.ndarray
    outlay: float


def _affordable(
    orders: np.ndarray, shares: np.ndarray, money: float, needed: Callable[[np.ndarray], float]
) -> np.ndarray:
    def price(sizes: np.ndarray) -> _Estimate:
        return _Estimate(sizes, needed(sizes))

    return cut_to_cash(price(orders), shares, money, price, OrderRules()).sizes
