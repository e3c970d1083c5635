"""The accounting rules: carry, fills, marks, delistings and bankruptcy, on arrays over all tickers."""

from functools import partial

import numpy as np

from clustertrader.errors import InputError
from clustertrader.execution.costs import costs_of
from clustertrader.execution.costs.basket import Basket, price_basket
from clustertrader.execution.costs.borrow import borrow_rates, missed_rates, unshortable
from clustertrader.execution.holdings import Holdings
from clustertrader.execution.interest import CashRates
from clustertrader.execution.journal import MARGIN_INTEREST, FillBatch, FillKind, Journal, Session
from clustertrader.execution.ledger_state import LedgerState, Settled
from clustertrader.execution.marks import Marks, fill_prices
from clustertrader.execution.participation import most_traded
from clustertrader.execution.plan import (
    OrderRules,
    credit_for,
    cut_to_cash,
    plan_orders,
    shrink_waiting,
    without_shorts_in,
)
from clustertrader.execution.terms import Terms
from clustertrader.market.bars import HALT_LIMIT, Bar
from clustertrader.market.calendar import to_text
from clustertrader.market.data import MarketData

CASH_MARGIN = 2e-12  # of equity, so that rounding never takes cash below zero


class Ledger:
    """A simulated account in the stocks of `market`. Subclasses hand the cash and the fills to another broker."""

    _bar: Bar

    def __init__(self, market: MarketData, terms: Terms, band: float = 0.0) -> None:
        stocks = len(market.bars.tickers)
        self.terms, self.rules, self.costs = terms, OrderRules.of(terms, band), costs_of(terms, market.fields)
        self.cash = self.equity = terms.cash
        self.shares, self.marks = np.zeros(stocks), Marks(stocks)
        self.pending: np.ndarray | None = None
        self._rates = CashRates(terms.risk_free, market.factors)
        self.journal = Journal(terms.cash, rate_source=self._rates.source)
        self.started = self._pending_is_new = self._has_bar = False
        self._settled: Settled | None = None
        self._shown_on: int | None = None
        self._by_stock = "borrow_bps" in market.fields
        self._may_be_short = True
        self._credit = self._cash_rate = self._fees = self._borrow = self._traded = self._deposits = 0.0
        self._borrow_rates: np.ndarray | float = 0.0

    def state(self) -> LedgerState:
        nothing, marks = np.zeros(len(self.shares)), self.marks
        pending, settled = nothing if self.pending is None else self.pending, self._settled or Settled(*[nothing] * 3)
        prices = marks.prices, marks.idle, marks.quotes, marks.unquoted
        return LedgerState(self.cash, self._credit, self.shares, pending, settled, *prices, self._pending_is_new)

    def restore(self, state: LedgerState) -> None:
        """Carry on from the close at which `state` was taken."""
        marks = self.marks
        self.cash, self._credit, self.shares, pending, settled, *prices, self._pending_is_new = state
        marks.prices, marks.idle, marks.quotes, marks.unquoted = prices
        self.pending, self._settled = pending if pending.any() else None, settled if settled.shares.any() else None
        self.equity, self.started, self._may_be_short, self._has_bar = self._value(), True, True, False

    def begin_session(self, bar: Bar) -> None:
        """Everything up to the decision: overnight carry, waiting orders, the new closes, delistings."""
        if self.journal.bankrupt:
            return
        previous, self._bar = self._bar if self._has_bar else bar.previous, bar
        self._has_bar = True
        self._fees = self._borrow = self._traded = self._deposits = 0.0
        if self.started:
            self._accrue(previous)
        if (ratios := bar.split) is not None:
            self._split(ratios)
        if self._settled is not None:
            self._charge_missed_borrow(self._settled)
        self.marks.update(bar)
        if self._settled is not None:
            self._reopen(self._settled)
        if self.pending is not None:
            known = bar if self.terms.fill == "same-close" else previous
            self._fill(self.pending, fill_prices(self.terms.fill, bar), known)
        if not self.marks.all_priced:
            self._settle_delisted()
        self.equity = self._value()

    def holdings(self) -> Holdings:
        self._shown_on = self._bar.day
        return Holdings(self._value(), self.shares, self.marks.prices, self.terms, self.costs, self._bar)

    def submit(self, weights: np.ndarray) -> None:
        """Size orders at this close. They replace whatever was still waiting."""
        if not self.started:
            self.started, self.journal.opening_equity = True, self.equity
        if self.pending is not None:
            self._drop(self.pending)
        if self._settled is not None:
            self._settled = self._settled._replace(orders=-self._settled.shares * (weights * self._settled.shares <= 0))
        weights = self._within_reach(weights)
        self._credit = credit_for(weights, self.equity, self.terms)
        self.pending = plan_orders(weights, self.shares, self.marks.prices, self.equity, self.rules)
        if self._shown_on == self._bar.day:  # a step that keeps a weight as it is must not trade its rounding error
            self.pending[np.abs(self.pending) < 1e-12 * np.abs(self.shares)] = 0
        self._pending_is_new = True
        if self.terms.fill == "same-close":
            self._fill(self.pending, self._bar.close, self._bar)
            self.equity = self._value()

    def end_session(self) -> None:
        if not self.started or self.journal.bankrupt:
            return
        if not abs(self.equity) < np.inf:
            raise InputError(f"The account has no finite value on {to_text(self._bar.day)}: check its costs and fills.")
        flows = self._fees, self._borrow, self._traded, self._deposits, self._cash_rate
        held = self.shares, self.marks.prices, self._borrow_rates
        self.journal.sessions.append(Session(self._bar.day, self.equity, self.cash, *flows, *held))
        self.journal.bankrupt = self.equity <= 0

    def _value(self) -> float:
        return self.cash + float(self.shares.dot(self.marks.prices))

    def _accrue(self, previous: Bar) -> None:
        day, per_year, cash = self._bar.day, previous.bars.sessions.per_year, self.cash
        if self._may_be_short and (self.terms.borrow_bps or self._by_stock):
            self._borrow_rates = borrow_rates(self.terms, previous)
            self._borrow = -float((np.minimum(self.shares, 0.0) * self._borrow_rates).dot(self.marks.prices))
            self._may_be_short = bool(self._borrow) or bool(self.shares.min(initial=0) < 0)
        if cash < 0 and self.terms.margin_bps:
            margin = -cash * self.terms.margin_bps / 1e4 / per_year
            self._borrow += margin
            self.journal.charge(MARGIN_INTEREST, day, margin)
        self._cash_rate = self._rates.on(day, per_year)
        self.cash = cash + (cash * self._cash_rate - self._borrow)

    def _within_reach(self, weights: np.ndarray) -> np.ndarray:
        if not self.marks.all_priced:
            # No price to size by: a stock that has not listed yet, or is gone.
            gone = (self.marks.idle >= HALT_LIMIT) & (weights != 0)
            if gone.any():
                self._drop(weights * gone * self.equity / self.marks.prices)
                weights = weights * ~gone
        banned = unshortable(self._bar) if self._by_stock else None
        if banned is not None and (count := int(np.count_nonzero(weights[banned] < 0))):
            self.journal.banned_shorts += count
            weights = without_shorts_in(banned, weights)
        return weights

    def _fill(self, wanted: np.ndarray, prices: np.ndarray, known: Bar) -> None:
        """`prices` are NaN for stocks that cannot trade. `known` is the last session whose close has been seen."""
        orders, prices, waiting = self._tradable(wanted, prices, known)
        price = partial(price_basket, self.costs, prices, known)
        whole, cash = price(orders), self.cash + self._credit - CASH_MARGIN * abs(self.equity)
        basket = whole
        if whole.outlay > cash:
            shrink = np.multiply if self._pending_is_new else partial(shrink_waiting, prices)
            basket = cut_to_cash(whole, self.shares, cash, price, self.rules, shrink)
        refused = self._execute(basket, prices, known)
        if refused is not None:
            waiting = refused if waiting is None else waiting + refused
        if waiting is not None and self._pending_is_new:
            self.journal.delayed_orders += int(np.count_nonzero(waiting))
        if waiting is not None and waiting.min() < 0:  # the sale that pays for what was cut is still to come
            waiting = waiting + (orders - basket.sizes)
        else:
            self.journal.unfilled_value += whole.traded - basket.traded
        self.pending = waiting if waiting is not None and waiting.any() else None
        self._pending_is_new = False

    def _tradable(
        self, wanted: np.ndarray, prices: np.ndarray, known: Bar
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """What this session can fill, at which prices, and what must wait."""
        orders, most = wanted, most_traded(self.terms, known)
        if self.marks.all_priced and most is None:
            return orders, prices, None
        halted = np.isnan(prices)
        orders, prices = orders * ~halted, np.where(halted, self.marks.prices, prices)
        if most is not None:
            limit = self.rules.rounded(np.maximum(most / prices - self._traded_today(), 0))
            allowed = np.minimum(np.maximum(orders, -limit), limit)
            if self._pending_is_new and (count := int(np.count_nonzero(allowed != orders))):
                self.journal.held_back_orders += count
                self.journal.held_back = self.journal.held_back + np.abs(orders - allowed) * prices
            orders = allowed
        waiting = wanted - orders
        return orders, prices, waiting if waiting.any() else None

    def _traded_today(self) -> np.ndarray | float:
        """In shares. At a same-close decision, orders that had waited may have used up some of the limit."""
        last = self.journal.fills[-2:]
        return sum(np.abs(fills.sizes) for fills in last if fills.day == self._bar.day and fills.kind == "trade")

    def _execute(self, basket: Basket, prices: np.ndarray, known: Bar) -> np.ndarray | None:
        """Trade, and return the shares that the broker refused, if there are any."""
        self.cash -= basket.outlay
        self._book(basket, prices)
        return None

    def _book(self, basket: Basket, prices: np.ndarray) -> None:
        day = self._bar.day
        self.shares, self._may_be_short = self.shares + basket.sizes, True
        self._traded += basket.traded
        self.journal.fills.append(FillBatch(day, basket.sizes, prices, basket.paid))
        for cost, charge in zip(self.costs, basket.charges, strict=True):
            self.journal.charge(cost.kind, day, charge)
            self._fees += charge

    def _split(self, ratios: np.ndarray) -> None:
        self._transfer(self.shares * (ratios - 1), np.zeros(len(ratios)), "split")
        self.marks.split(ratios)
        if self.pending is not None:
            self.pending = self.pending * ratios
        if (settled := self._settled) is not None:
            self._settled = Settled(settled.shares * ratios, settled.prices / ratios, settled.orders * ratios)

    def _settle_delisted(self) -> None:
        gone = self.marks.unquoted == HALT_LIMIT
        if not np.count_nonzero(gone):
            return
        before = self.state()
        if self.pending is not None:
            self._drop(self.pending * gone)
            self.pending = self.pending * ~gone
        paid = gone & (self.shares != 0)
        if paid.any():
            now = self.shares, self.marks.quotes * (1 + self.terms.delisting_return), before.pending
            self._settled = Settled(*np.where(paid, now, before.settled))
            self._transfer(-self.shares * paid, now[1], "delisting")

    def _charge_missed_borrow(self, settled: Settled) -> None:
        """A settled short whose stock trades today was still borrowed meanwhile, at its last value."""
        reopening = (settled.shares < 0) & (self._bar.close > 0)
        if reopening.any():
            rates = missed_rates(self.terms, self._bar, reopening, self.marks.idle)
            charges = -settled.shares * self.marks.prices * rates
            self._add_borrow(charges)
            self.cash -= float(charges.sum())

    def _add_borrow(self, charges: np.ndarray) -> None:
        self.journal.other_borrow[self._bar.day] = self.journal.other_borrow.get(self._bar.day, 0.0) + charges
        self._borrow += float(charges.sum())

    def _reopen(self, settled: Settled) -> None:
        """It was a halt after all, so the account owned the shares throughout, and bears their new price."""
        back = (self.marks.idle == 0) & (settled.shares != 0)
        if np.count_nonzero(back):
            self._transfer(settled.shares * back, settled.prices, "reopening")
            self.pending = self.state().pending + settled.orders * back
            left = Settled(*(values * ~back for values in settled))
            self._settled = left if left.shares.any() else None

    def _transfer(self, sizes: np.ndarray, prices: np.ndarray, kind: FillKind) -> None:
        """Change holdings without an order, and so without costs."""
        if sizes.any():
            fills = FillBatch(self._bar.day, sizes, prices, 0.0, kind)
            self._pay_for(fills)
            self.shares, self._may_be_short = self.shares + sizes, True
            self.journal.fills.append(fills)

    def _pay_for(self, fills: FillBatch) -> None:
        self.cash -= float(fills.sizes.dot(fills.prices))

    def _drop(self, orders: np.ndarray) -> None:
        self.journal.dropped_orders += int(np.count_nonzero(orders[self.marks.idle > 0]))
        self.journal.unfilled_value += float(np.abs(orders).dot(self.marks.prices))
