"""The accounting rules on backtrader's own broker, which keeps the cash and positions and prices the fills."""

from functools import partial
from typing import Any

import backtrader as bt
import numpy as np
from msgspec.structs import replace

from clustertrader.execution.cerebro.broker_records import DepositMeter, Execution, in_baskets
from clustertrader.execution.cerebro.feed_cursor import feeds_by_name
from clustertrader.execution.cerebro.order_router import OrderRouter
from clustertrader.execution.cerebro.others_orders import OthersOrders
from clustertrader.execution.cerebro.overrides import Overrides
from clustertrader.execution.cerebro.quick_broker import has_usual_bars, next_bar
from clustertrader.execution.cerebro.scheme_cost import SchemeCost
from clustertrader.execution.costs.basket import Basket, fees_by_stock, price_basket
from clustertrader.execution.holdings import Holdings
from clustertrader.execution.journal import FillBatch
from clustertrader.execution.ledger import Ledger
from clustertrader.execution.marks import fill_prices
from clustertrader.execution.plan import split_orders
from clustertrader.execution.terms import Terms
from clustertrader.market.bars import Bar
from clustertrader.market.data import MarketData

DUST = 1e-15  # of equity: rounding, not worth an order and its minimum fee


class BackBrokerLedger(Ledger):
    """Holds each decision's orders until the next bar opens, funds them at the real prices, then sends them.

    Sent at the close, as is usual, a gap would make the broker refuse the last buys. The broker's positions are the
    truth: another's fill is booked like ours, and cancels our waiting order in that stock.
    """

    def __init__(self, strategy: bt.Strategy, market: MarketData, terms: Terms, band: float) -> None:
        self._broker = strategy.broker
        named = feeds_by_name(strategy.datas)
        self._feeds = {column: named[ticker] for column, ticker in enumerate(market.tickers) if ticker in named}
        self.router, self.others = OrderRouter(strategy, self._feeds), OthersOrders(self._broker, self._feeds)
        self._deposit_meter = DepositMeter(self._broker)
        self._patched: list[tuple[Any, int, float]] = []
        super().__init__(market, terms, band)
        self._own_costs = self.costs
        self.costs = [*self._own_costs, SchemeCost(self._broker, self.router.schemes)]
        self._overrides = Overrides()
        self._overrides.set(self._broker, notify=self.others.notify)
        # With other settings of `shortcash` and `leverage`, the broker's cash is not its value less its holdings.
        self._overrides.set(self._broker.p, coc=terms.fill == "same-close", shortcash=True)
        for scheme in set(self.router.schemes.values()):
            self._overrides.set(scheme.p, leverage=1.0)
        if has_usual_bars(self._broker):
            self._overrides.set(self._broker, next=partial(next_bar, self._broker))

    @property
    def cash(self) -> float:
        return float(self._broker.cash)

    @cash.setter
    def cash(self, amount: float) -> None:
        self._broker.cash = amount  # add_cash would count as a deposit

    def begin_session(self, bar: Bar) -> None:
        self._hide_marks()
        super().begin_session(bar)
        self._show_marks()
        self.others.screen(fill_prices("next-open", bar), np.isnan(bar.close))

    def close(self) -> None:
        """Leave the broker and the feeds as they were found: the next run may use them."""
        self._hide_marks()
        self._overrides.restore()

    def _show_marks(self) -> None:
        """Until the next bar, the broker and the user see a stock without a believable close as we do.

        One NaN close would make its value NaN for good.
        """
        if not self.marks.all_priced and not self._patched:
            for column in np.flatnonzero(self.marks.idle).tolist():
                feed = self._feeds.get(column)
                if feed is not None and len(feed) and feed.close[0] != self.marks.prices[column]:
                    self._patched.append((feed, len(feed), feed.close[0]))
                    feed.close[0] = float(self.marks.prices[column])

    def _hide_marks(self) -> None:
        for feed, length, original in self._patched:
            if length == len(feed) or not feed.close.useislice:  # in memory-saving mode, an old bar is gone
                feed.close[length - len(feed)] = original
        self._patched.clear()

    def _split(self, ratios: np.ndarray) -> None:
        self.others.cancel(set(np.flatnonzero(ratios != 1).tolist()))  # their sizes and prices are the old ones
        super()._split(ratios)
        self._hide_marks()  # they were those of the session before

    def holdings(self) -> Holdings:
        self._catch_up()
        return super().holdings()

    def submit(self, weights: np.ndarray) -> None:
        self._catch_up()
        super().submit(weights)
        if self.terms.fill == "same-close":
            self.router.revalue()

    def end_session(self) -> None:
        self._catch_up()
        self._deposits = self._deposit_meter.take()
        super().end_session()
        self.others.release()

    def _catch_up(self) -> None:
        """Book what the broker has filled for others."""
        for sizes, prices, fees in in_baskets(self.others.take_executions(), len(self.shares)):
            if not self.started:  # the record begins with whatever is held at the first decision
                self._take_positions(np.flatnonzero(sizes).tolist())
                continue
            commission = float(fees.sum())
            traded, outlay = float(np.abs(sizes) @ prices), float(sizes @ prices) + commission
            self._book(Basket(sizes, [*[0.0] * len(self._own_costs), commission], fees, traded, outlay), prices)
            if self.pending is not None:
                self.pending = self.pending * (sizes == 0)
        self.equity = self._value()

    def _take_positions(self, columns: list[int]) -> None:
        self.shares = self.shares.copy()
        self.shares[columns] = [self.router.position(column) for column in columns]

    def _value(self) -> float:
        return float(self._broker.getvalue())

    def _accrue(self, previous: Bar) -> None:
        super()._accrue(previous)
        if self.router.charges_interest:  # the broker is about to charge this itself
            charges = np.zeros(len(self.shares))
            for column in np.flatnonzero(self.shares).tolist():
                feed, scheme = self._feeds[column], self.router.schemes[column]
                charges[column] = scheme.get_credit_interest(
                    feed, self._broker.positions[feed], feed.datetime.datetime()
                )
            self._add_borrow(charges)

    def _tradable(
        self, wanted: np.ndarray, prices: np.ndarray, known: Bar
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        orders, prices, waiting = super()._tradable(wanted, prices, known)
        if busy := self.others.busy_columns():  # both orders were sized on the same holding
            orders = orders.copy()
            orders[busy] = 0
            waiting = wanted - orders
        return orders, prices, waiting

    def _execute(self, basket: Basket, prices: np.ndarray, known: Bar) -> np.ndarray | None:
        sizes, router = basket.sizes, self.router
        reductions, additions = split_orders(sizes, self.shares)
        # Sales first, since they pay for the purchases. A flip is two orders, each of which fills exactly.
        legs = [side(part, 0) for side in (np.minimum, np.maximum) for part in (reductions, additions)]
        worthwhile = (np.abs(sizes) * prices > DUST * self.equity) | (sizes == -self.shares)
        self._show_marks()
        orders = router.trade([leg * worthwhile for leg in legs], prices, basket.outlay)
        filled, fees, unfilled = np.zeros((3, len(sizes)))
        for column, order in orders:
            unfilled[column] += order.executed.remsize
            for part in order.executed.exbits:
                _, size, price, commission = Execution.of(column, router.schemes[column], part)
                filled[column] += size
                fees[column] += commission + size * (price - prices[column])
        own = price_basket(self._own_costs, prices, known, filled)
        self.cash -= sum(own.charges)
        paid = fees_by_stock(own.paid, filled, prices) + fees
        self._book(replace(own, charges=[*own.charges, float(fees.sum())], paid=paid), prices)
        self._take_positions([column for column, _ in orders])  # the broker rounds its sums in its own way
        return unfilled if unfilled.any() else None

    def _pay_for(self, fills: FillBatch) -> None:
        self._show_marks()
        self.router.transfer(fills.sizes, fills.prices)
