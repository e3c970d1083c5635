"""The accounting rules: carry, fills, marks, delistings and bankruptcy, on arrays over all tickers."""

from functools import partial

import numpy as np

from clustertrader.errors import InputError
from clustertrader.execution.costs import costs_of
from clustertrader.execution.costs.borrow import borrow_rates
from clustertrader.execution.costs.cost import Basket, price_basket
from clustertrader.execution.holdings import Holdings
from clustertrader.execution.journal import FillBatch, Journal, Session
from clustertrader.execution.marks import Marks, fill_prices
from clustertrader.execution.plan import OrderRules, cut_to_cash, plan_orders
from clustertrader.execution.terms import Terms
from clustertrader.market.bars import HALT_LIMIT, Bar
from clustertrader.market.calendar import to_text

CASH_MARGIN = 2e-12  # of equity, so that rounding never takes cash below zero


class Ledger:
    """A simulated account. Subclasses hand the cash and the fills to another broker.

    Its state is `cash`, `shares`, `pending` and `marks`.
    """

    def __init__(self, stocks: int, terms: Terms, band: float = 0.0) -> None:
        self.terms, self.rules, self.costs = terms, OrderRules(terms.whole_shares, band), costs_of(terms)
        self.cash = self.equity = terms.cash
        self.shares, self.marks = np.zeros(stocks), Marks(stocks)
        self.pending: np.ndarray | None = None
        self.journal = Journal(terms.cash)
        self.started = self._pending_is_new = False
        self._fees = self._borrow = self._traded = self._deposits = 0.0
        self._borrow_rates: np.ndarray | float = 0.0

    def begin_session(self, bar: Bar) -> None:
        """Everything up to the decision: overnight carry, waiting orders, the new closes, delistings."""
        if self.journal.bankrupt:
            return
        self._bar, previous = bar, bar.previous
        self._fees = self._borrow = self._traded = self._deposits = 0.0
        if self.started:
            self._accrue(previous)
        self.marks.update(bar)
        if self.pending is not None:
            self._fill(self.pending, fill_prices(self.terms.fill, bar), previous)
        if not self.marks.all_priced:
            self._settle_delisted()
        self.equity = self._value()

    def holdings(self) -> Holdings:
        return Holdings(self._value(), self.shares, self.marks.prices, self.terms, self.costs, self._bar)

    def submit(self, weights: np.ndarray) -> None:
        """Size orders at this close. They replace whatever was still waiting."""
        if not self.started:
            self.started, self.journal.opening_equity = True, self.equity
        if self.pending is not None:
            self._drop(self.pending)
        marks = self.marks
        if not marks.all_priced:
            # No price to size by: a stock that has not listed yet, or is gone.
            gone = (marks.idle >= HALT_LIMIT) & (weights != 0)
            if gone.any():
                self._drop(weights * gone * self.equity / marks.prices)
                weights = weights * ~gone
        self.pending = plan_orders(weights, self.shares, marks.prices, self.equity, self.rules)
        self._pending_is_new = True
        if self.terms.fill == "same-close":
            self._fill(self.pending, self._bar.close, self._bar)
            self.equity = self._value()

    def end_session(self) -> None:
        if not self.started or self.journal.bankrupt:
            return
        if not abs(self.equity) < np.inf:
            raise InputError(f"The account has no finite value on {to_text(self._bar.day)}: check its costs and fills.")
        flows = self._fees, self._borrow, self._traded, self._deposits
        held = self.shares, self.marks.prices, self._borrow_rates
        self.journal.sessions.append(Session(self._bar.day, self.equity, self.cash, *flows, *held))
        self.journal.bankrupt = self.equity <= 0

    def _value(self) -> float:
        return self.cash + float(self.shares.dot(self.marks.prices))

    def _accrue(self, previous: Bar) -> None:
        self._borrow_rates = borrow_rates(self.terms, previous)
        if self.terms.borrow_bps:
            self._borrow = -float(np.minimum(self.shares, 0).dot(self.marks.prices * self._borrow_rates))
        interest = (1 + self.terms.risk_free) ** (1 / previous.bars.sessions.per_year) - 1
        self.cash += self.cash * interest - self._borrow

    def _fill(self, orders: np.ndarray, prices: np.ndarray, known: Bar) -> None:
        waiting = cut = None
        if not self.marks.all_priced:
            halted = np.isnan(prices)
            prices = np.where(halted, self.marks.prices, prices)
            if orders[halted].any():
                orders, waiting = orders * ~halted, orders * halted
        price = partial(price_basket, self.costs, prices, known)
        basket, cash = price(orders), self.cash - CASH_MARGIN * abs(self.equity)
        if basket.outlay > cash:
            basket = cut_to_cash(basket, self.shares, cash, price, self.rules)
            cut = orders - basket.sizes
        refused = self._execute(basket, prices, known)
        if refused is not None:
            waiting = refused if waiting is None else waiting + refused
        if waiting is not None and self._pending_is_new:
            self.journal.delayed_orders += int(np.count_nonzero(waiting))
        if cut is not None:
            if waiting is not None and waiting.min() < 0:  # the sale that pays for them is still to come
                waiting = waiting + cut
            else:
                self.journal.unfilled_value += float(np.abs(cut).dot(prices))
        self.pending = waiting if waiting is not None and waiting.any() else None
        self._pending_is_new = False

    def _execute(self, basket: Basket, prices: np.ndarray, known: Bar) -> np.ndarray | None:
        """Trade, and return the shares that the broker refused, if there are any."""
        self.cash -= basket.outlay
        self._book(basket, prices)
        return None

    def _book(self, basket: Basket, prices: np.ndarray) -> None:
        day = self._bar.day
        self.shares = self.shares + basket.sizes
        self._traded += basket.traded
        self.journal.fills.append(FillBatch(day, basket.sizes, prices, basket.fees))
        for cost, charge in zip(self.costs, basket.charges, strict=True):
            by_day = self.journal.charges.setdefault(cost.kind, {})
            by_day[day] = by_day.get(day, 0.0) + charge
            self._fees += charge

    def _settle_delisted(self) -> None:
        gone = self.marks.idle == HALT_LIMIT
        if not np.count_nonzero(gone):
            return
        if self.pending is not None:
            self._drop(self.pending * gone)
            self.pending = self.pending * ~gone
        if self.shares[gone].any():
            prices = self.marks.prices * (1 + self.terms.delisting_return)
            fills = FillBatch(self._bar.day, -self.shares * gone, prices, np.zeros(len(gone)), settlement=True)
            self._pay_out(fills)
            self.shares = self.shares + fills.sizes
            self.journal.fills.append(fills)

    def _pay_out(self, fills: FillBatch) -> None:
        self.cash -= float(fills.sizes.dot(fills.prices))

    def _drop(self, orders: np.ndarray) -> None:
        self.journal.dropped_orders += int(np.count_nonzero(orders[self.marks.idle > 0]))
        self.journal.unfilled_value += float(np.abs(orders).dot(self.marks.prices))
