"""The accounting rules on backtrader's own broker, which keeps the cash and positions and prices the fills."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import backtrader as bt
import numpy as np

from clustertrader.errors import InputError
from clustertrader.execution.cerebro.cursor import feeds_by_name
from clustertrader.execution.cerebro.scheme_cost import SchemeCost
from clustertrader.execution.cerebro.stock_feed import StockFeed
from clustertrader.execution.costs.cost import Basket, price_basket
from clustertrader.execution.journal import FillBatch
from clustertrader.execution.ledger import Ledger
from clustertrader.execution.plan import split_orders
from clustertrader.execution.terms import Terms
from clustertrader.market.bars import Bar

DUST = 1e-15  # of equity: rounding, not worth an order and its minimum fee


class BackBrokerLedger(Ledger):
    """Holds each decision's orders until the next bar opens, funds them at the real prices, then sends them.

    Sent at the close, as is usual, a gap would make the broker refuse the last buys. An order exists only
    while the broker works on it, so none can stack up in a halt.
    """

    def __init__(self, strategy: bt.Strategy, tickers: Sequence[str], terms: Terms, band: float) -> None:
        self._strategy, self._broker = strategy, strategy.broker
        named = feeds_by_name(strategy.datas)
        self._feeds = {column: named[ticker] for column, ticker in enumerate(tickers) if ticker in named}
        self._schemes = {column: self._broker.getcommissioninfo(feed) for column, feed in self._feeds.items()}
        if not all(scheme.stocklike and scheme.p.mult == 1 for scheme in self._schemes.values()):
            raise InputError("The commission scheme trades stocks as futures. Give it stocklike=True and mult=1.")
        self._charges_interest = any(scheme.p.interest for scheme in self._schemes.values())
        self._fund = self._broker.fundshares, self._broker.fundvalue
        self._patched: list[tuple[Any, float]] = []
        super().__init__(len(tickers), terms, band)
        self._own_costs = self.costs
        self.costs = [*self._own_costs, SchemeCost(self._broker, self._schemes)]

    @property
    def cash(self) -> float:
        return float(self._broker.cash)

    @cash.setter
    def cash(self, amount: float) -> None:
        self._broker.cash = amount  # add_cash would count as a deposit

    def begin_session(self, bar: Bar) -> None:
        # One NaN close would make the broker's value NaN: show it the last price until the session ends.
        for column in np.flatnonzero(np.isnan(bar.close)).tolist():
            feed = self._feeds.get(column)
            if feed is not None and feed in self._broker.positions and not feed.close[0] > 0:
                self._patched.append((feed, feed.close[0]))
                feed.close[0] = float(self.marks.prices[column])
        super().begin_session(bar)

    def submit(self, weights: np.ndarray) -> None:
        self.equity = self._value()
        super().submit(weights)

    def end_session(self) -> None:
        self.equity = self._value()
        self._deposits = (self._broker.fundshares - self._fund[0]) * self._fund[1]
        self._fund = self._broker.fundshares, self._broker.fundvalue
        super().end_session()
        for feed, original in self._patched:
            feed.close[0] = original
        self._patched.clear()

    def forget_orders(self) -> None:
        """Drop backtrader's record of ended orders and trades, several kB each. The journal has the fills."""
        if self._strategy._orders:
            for record in (self._strategy._orders, self._broker._ocos, self._broker._pchildren):
                record.clear()
            for by_id in self._strategy._trades.values():
                del by_id[0][:-1]  # the last may still be open

    def _value(self) -> float:
        return float(self._broker.getvalue())

    def _accrue(self, previous: Bar) -> None:
        super()._accrue(previous)
        if self._charges_interest:  # the broker is about to charge this itself
            charges = np.zeros(len(self.shares))
            for column in np.flatnonzero(self.shares).tolist():
                feed = self._feeds[column]
                position = self._broker.positions[feed]
                charges[column] = self._schemes[column].get_credit_interest(feed, position, feed.datetime.datetime())
            self.journal.broker_interest[self._bar.day] = charges
            self._borrow += charges.sum()

    def _execute(self, basket: Basket, prices: np.ndarray, known: Bar) -> np.ndarray | None:
        sizes = basket.sizes
        reductions, additions = split_orders(sizes, self.shares)
        # Sales first, since they pay for the purchases. A flip is two orders, each of which fills exactly.
        legs = [side(part, 0) for side in (np.minimum, np.maximum) for part in (reductions, additions)]
        worthwhile = (np.abs(sizes) * prices > DUST * self.equity) | (sizes == -self.shares)
        with self._own_orders_only():
            orders = [
                (column, self._send(column, float(leg[column]), float(prices[column])))
                for leg in legs
                for column in np.flatnonzero(leg * worthwhile).tolist()
            ]
        filled, fees, unfilled = np.zeros((3, len(sizes)))
        for column, order in orders:
            filled[column] += order.executed.size
            unfilled[column] += order.executed.remsize
            for part in order.executed.exbits:
                # The order's own commission also holds the interest that was counted day by day.
                commission = self._schemes[column].getcommission(part.closed, part.price) if part.closed else 0
                fees[column] += commission + part.openedcomm + part.size * (part.price - prices[column])
        shares = self.shares.copy()
        own = price_basket(self._own_costs, prices, known, filled)
        self.cash -= sum(own.charges)
        self._book(own._replace(charges=[*own.charges, float(fees.sum())], fees=own.fees + fees), prices)
        for column, order in orders:
            shares[column] = self._broker.positions[order.data].size
        self.shares = shares
        for column, order in orders:
            if not shares[column]:  # the broker values every position it has ever had, on every bar
                self._broker.positions.pop(order.data, None)
        return unfilled if unfilled.any() else None

    def _send(self, column: int, size: float, price: float, **options: Any) -> bt.Order:
        feed = self._feeds[column]
        if feed.open[0] != price:  # it has no open that can be traded at
            feed.tick_open = price
        # The broker clips slippage to the bar's range. Where a feed has no real range, that would waive it.
        if not feed.high[0] > feed.low[0] or isinstance(feed, StockFeed):
            feed.tick_high, feed.tick_low = np.inf, 0.0
        # The broker's own check before accepting would price the order at the close, not at the fill.
        order = (self._strategy.buy if size > 0 else self._strategy.sell)(
            feed, abs(size), _checksubmit=False, **options
        )
        # Each order is its own one-cancels-others group, for which the broker would scan all the rest.
        self._broker._ocol.pop(order.ref, None)
        if not self._broker.p.coc:
            order.created.dt -= 1  # it was decided at an earlier close, and the broker fills only such orders
        return order

    @contextmanager
    def _own_orders_only(self) -> Iterator[None]:
        """Have the broker work on the orders sent inside the block, and on no others."""
        broker = self._broker
        others = broker.pending, broker.submitted
        broker.pending, broker.submitted = deque(), deque()
        yield
        if broker.pending:  # each call also visits every position three times
            broker.next()
        while broker.pending:
            broker.cancel(broker.pending[0])
        broker.pending, broker.submitted = others

    def _pay_out(self, fills: FillBatch) -> None:
        """A delisting is no trade: it pays no commission, and needs neither a bar nor volume."""
        broker = self._broker
        schemes, filler = broker.comminfo, broker.p.filler
        columns = np.flatnonzero(fills.sizes).tolist()
        free = {
            self._feeds[column]._name: bt.CommInfoBase(stocklike=True, leverage=self._schemes[column].p.leverage)
            for column in columns
        }
        broker.comminfo, broker.p.filler = schemes | free, None
        with self._own_orders_only():
            for column in columns:
                price = float(fills.prices[column])
                order = self._send(column, float(fills.sizes[column]), price, exectype=bt.Order.Historical)
                order.created.price = price
        broker.comminfo, broker.p.filler = schemes, filler
