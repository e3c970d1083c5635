"""Keeping a journal for a strategy that is not ours."""

import backtrader as bt
import numpy as np

from clustertrader.errors import InputError
from clustertrader.execution.cerebro.cursor import FeedCursor, feeds_by_name
from clustertrader.execution.cerebro.internals import name_of, preloads
from clustertrader.execution.cerebro.order_router import commission_of
from clustertrader.execution.cerebro.scheme_cost import SchemeCost
from clustertrader.execution.journal import FillBatch, Journal, Session
from clustertrader.execution.marks import Marks
from clustertrader.market.calendar import to_text
from clustertrader.portfolio.decision_log import DecisionLog


class JournalRecorder:
    """Keeps the books of a strategy that is not ours, from its broker's values and order notices."""

    def __init__(self, strategy: bt.Strategy) -> None:
        self.cursor = FeedCursor(strategy.datas, preloads(strategy.cerebro), screen=False)  # it traded them all
        self.journal, self.log = Journal(), DecisionLog()
        self._broker, self._feeds = strategy.broker, feeds_by_name(strategy.datas)
        self._shares, self._marks = np.zeros(len(self._feeds)), Marks(len(self._feeds))
        self._fills: list[tuple[int, float, float, float]] = []
        self._fund = self._broker.fundshares, self._broker.fundvalue
        self._strategy, self._owed = strategy, np.zeros(len(self._feeds))
        self._before: Session | None = None

    def note(self, order: bt.Order) -> None:
        column = self.cursor.market.tickers.get_loc(name_of(order.data))
        for part in filter(None, order.executed.iterpending()):
            commission = commission_of(self._broker.getcommissioninfo(order.data), part)
            self._fills.append((column, part.size, part.price, commission))
            self._owed[column] -= part.comm - commission

    def _interest(self) -> np.ndarray:
        """By stock, today's. The broker keeps a running total, which it moves to the order that closes the position."""
        before, self._owed = self._owed, np.zeros(len(self._owed))
        for feed, owed in self._broker.d_credit.items():
            if owed:
                self._owed[self.cursor.market.tickers.get_loc(name_of(feed))] = owed
        return self._owed - before

    @property
    def shares_account(self) -> bool:
        """Whether the broker has filled orders that are not this strategy's."""
        return any(order.owner is not self._strategy and order.executed.size for order in self._broker.orders) or any(
            getattr(other, "desk", None) and other.desk.journal.fills for other in self._strategy.cerebro.runningstrats
        )

    def end_session(self) -> None:
        cursor, broker, journal = self.cursor, self._broker, self.journal
        cursor.advance()
        if journal.bankrupt:
            return
        self._marks.update(cursor.bar)
        day, marks = cursor.bar.day, self._marks.prices
        sizes, values, fees = np.zeros((3, len(marks)))
        for column, size, price, commission in self._fills:
            if sizes[column]:  # a second fill of one stock in a day needs its own basket
                journal.fills.append(FillBatch(day, sizes, values, fees))
                sizes, values, fees = np.zeros((3, len(marks)))
            sizes[column], values[column], fees[column] = size, price, commission
            self._shares = self._shares.copy()
            self._shares[column] += size
        equity = broker.getvalue()
        if not np.isfinite(equity):  # a NaN bar: backtrader's value is lost, but its cash is not
            equity = broker.getcash() + self._shares @ marks
        if not np.isfinite(equity):
            raise InputError(
                f"The broker's cash is not a number on {to_text(day)}. An order was filled on a bar without a price, "
                "or by a volume filler on a feed without volume."
            )
        deposits = (broker.fundshares - self._fund[0]) * self._fund[1] if broker.fundshares != self._fund[0] else 0.0
        self._fund = broker.fundshares, broker.fundvalue
        paid, traded = sum(fill[3] for fill in self._fills), sum(abs(fill[1] * fill[2]) for fill in self._fills)
        if (interest := self._interest()).any():
            journal.other_borrow[day] = interest
        session = Session(
            day, equity, broker.getcash(), paid, float(interest.sum()), traded, deposits, 0.0, self._shares, marks
        )
        if self._fills and self._before is not None:
            journal.fills.append(FillBatch(day, sizes, values, fees))
            journal.charge(SchemeCost.kind, day, paid)
            self.log.days.append(self._before.day)
            self.log.weights.append(self._shares * marks / (equity or 1))
            if not journal.sessions:
                journal.opening_equity = self._before.equity
                journal.sessions.append(self._before)
        if journal.sessions:
            journal.sessions.append(session)
            journal.bankrupt = equity <= 0
        self._before, self._fills = session, []
