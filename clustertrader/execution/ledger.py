"""The accounting rules: carry, fills, marks, delistings and bankruptcy, on arrays over all tickers."""

from functools import partial
from typing import NamedTuple, Protocol

import numpy as np
from scipy.linalg.blas import ddot

from clustertrader.execution.journal import Fills, Journal, Session
from clustertrader.execution.plan import OrderRules, fund_orders, plan_orders
from clustertrader.market.market import HALT_LIMIT

CASH_MARGIN = 2e-12  # of equity, so that rounding never takes cash below zero


class Desk(Protocol):
    """What a strategy needs of a broker. Each session calls these in order; `submit` only on a decision."""

    journal: Journal

    def begin_session(self, day: int, close: np.ndarray, opens: np.ndarray | None) -> None: ...
    def submit(self, weights: np.ndarray) -> None: ...
    def end_session(self) -> None: ...


class Terms(NamedTuple):
    """An account's prices for trading, borrowing and lending."""

    fill: str = "next-open"
    cost_bps: float = 0.0
    borrow_bps: float = 0.0
    risk_free: float = 0.0
    delisting_return: float = 0.0
    sessions_per_year: int = 252


def _dot(first: np.ndarray, second: np.ndarray) -> float:
    """BLAS has less overhead than numpy's dot, but refuses empty arrays."""
    return ddot(first, second) if first.size else 0.0


class Ledger:
    """A simulated account. Subclasses hand the cash and the fills to another broker.

    Its state is `cash`, `shares`, `pending`, `marks` and `idle`.
    """

    proportional_fees = True

    def __init__(self, stocks: int, cash: float, terms: Terms, rules: OrderRules) -> None:
        self.terms, self.rules = terms, rules
        self.cash = self.equity = cash
        self.shares = np.zeros(stocks)
        self.pending: np.ndarray | None = None
        self.marks = np.ones(stocks)
        """The last close; 1 stands in until there is one."""
        self.idle = np.full(stocks, HALT_LIMIT)
        """Sessions since the last close."""
        self.journal = Journal(cash, borrow_rate=terms.borrow_bps / 1e4 / terms.sessions_per_year)
        self.started = False
        self._fee_rate = terms.cost_bps / 1e4
        self._interest_rate = (1 + terms.risk_free) ** (1 / terms.sessions_per_year) - 1
        self._all_priced = self._no_shorts = self._pending_is_new = False
        self._none_idle = np.zeros(stocks, int)
        self._fees = self._borrow = self._traded = self._deposits = 0.0

    def begin_session(self, day: int, close: np.ndarray, opens: np.ndarray | None) -> None:
        """Everything up to the decision: overnight carry, waiting orders, the new closes, delistings."""
        if self.journal.bankrupt:
            return
        self._day = day
        self._fees = self._borrow = self._traded = self._deposits = 0.0
        if self.started:
            self._accrue()
        missing = np.isnan(close)
        self._all_priced = not np.count_nonzero(missing)
        if self._all_priced:
            self.marks, self.idle = close, self._none_idle
        else:
            self.marks, self.idle = np.where(missing, self.marks, close), (self.idle + 1) * missing
        if self.pending is not None:
            if opens is None or self.terms.fill != "next-open":
                self._fill(self.pending, self.marks)
            else:
                self._fill(self.pending, np.where(opens > 0, opens, self.marks))
        if not self._all_priced:
            self._settle_delisted()
        self.equity = self._value()

    def submit(self, weights: np.ndarray) -> None:
        """Size orders at this close. They replace whatever was still waiting."""
        if not self.started:
            self.started, self.journal.opening_equity = True, self.equity
        if self.pending is not None:
            self._drop(self.pending)
        if not self._all_priced:
            # No price to size by: a stock that has not listed yet, or is gone.
            gone = (self.idle >= HALT_LIMIT) & (weights != 0)
            if gone.any():
                self._drop(weights * gone * self.equity / self.marks)
                weights = weights * ~gone
        self.pending = plan_orders(weights, self.shares, self.marks, self.equity, self.rules)
        self._pending_is_new = True
        if self.terms.fill == "same-close":
            self._fill(self.pending, self.marks)
            self.equity = self._value()

    def end_session(self) -> None:
        if self.started and not self.journal.bankrupt:
            flows = self._fees, self._borrow, self._traded, self._deposits
            self.journal.sessions.append(Session(self._day, self.equity, self.cash, *flows, self.shares, self.marks))
            self.journal.bankrupt = self.equity <= 0

    def _value(self) -> float:
        return self.cash + _dot(self.shares, self.marks)

    def _accrue(self) -> None:
        if self.journal.borrow_rate and not self._no_shorts:
            self._borrow = -self.journal.borrow_rate * _dot(np.minimum(self.shares, 0), self.marks)
            self._no_shorts = not self._borrow
        self.cash += self.cash * self._interest_rate - self._borrow

    def _fill(self, orders: np.ndarray, prices: np.ndarray) -> None:
        waiting = None
        if not self._all_priced and orders[self.idle > 0].any():
            waiting = orders * (self.idle > 0)
            orders = orders - waiting
        cash = self.cash - CASH_MARGIN * abs(self.equity)
        funded = fund_orders(
            orders, self.shares, cash, partial(self._outlay, prices), self.rules, self.proportional_fees
        )
        filled = self._execute(funded, prices)
        if filled is not funded:  # another broker may refuse some
            waiting = funded - filled + (0 if waiting is None else waiting)
        if waiting is not None and self._pending_is_new:
            self.journal.delayed_orders += int(np.count_nonzero(waiting))
        if funded is not orders:
            if waiting is not None and waiting.min() < 0:  # the sale that pays for them is still to come
                waiting = waiting + orders - funded
            else:
                self.journal.unfilled_value += _dot(abs(orders - funded), prices)
        self.pending = waiting if waiting is not None and waiting.any() else None
        self._pending_is_new = self._no_shorts = False

    def _outlay(self, prices: np.ndarray, sizes: np.ndarray) -> float:
        self._priced = sizes, _dot(sizes, prices), _dot(abs(sizes), prices)
        return self._priced[1] + self._fee_rate * self._priced[2]

    def _execute(self, sizes: np.ndarray, prices: np.ndarray) -> np.ndarray:
        """Trade, and return what was filled: `sizes` itself if that is all of it."""
        if self._priced[0] is not sizes:  # funding has priced the basket already, unless it had to cut it
            self._outlay(prices, sizes)
        _, bought, traded = self._priced
        self.cash -= bought + self._fee_rate * traded
        self._book(Fills(self._day, sizes, prices, self._fee_rate), traded, self._fee_rate * traded)
        return sizes

    def _book(self, fills: Fills, traded: float, fees: float) -> None:
        self.shares = self.shares + fills.sizes
        self._traded += traded
        self._fees += fees
        self.journal.fills.append(fills)

    def _settle_delisted(self) -> None:
        gone = self.idle == HALT_LIMIT
        if not np.count_nonzero(gone):
            return
        if self.pending is not None:
            self._drop(self.pending * gone)
            self.pending = self.pending * ~gone
        if self.shares[gone].any():
            fills = Fills(self._day, -self.shares * gone, self.marks * (1 + self.terms.delisting_return), 0.0, True)
            self._pay_out(fills)
            self._book(fills, 0.0, 0.0)

    def _pay_out(self, fills: Fills) -> None:
        self.cash -= _dot(fills.sizes, fills.prices)

    def _drop(self, orders: np.ndarray) -> None:
        self.journal.dropped_orders += int(np.count_nonzero(orders[self.idle > 0]))
        self.journal.unfilled_value += _dot(abs(orders), self.marks)
