"""Keeping a journal for a strategy that is not ours."""

import backtrader as bt
import numpy as np

from clustertrader.errors import InputError
from clustertrader.execution.cerebro.broker_records import DepositMeter, Execution, in_baskets
from clustertrader.execution.cerebro.feed_cursor import FeedCursor
from clustertrader.execution.cerebro.internals import name_of, preloads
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
        self._strategy, self._broker, stocks = strategy, strategy.broker, len(strategy.datas)
        self._shares, self._owed, self._marks = np.zeros(stocks), np.zeros(stocks), Marks(stocks)
        self._executions: list[Execution] = []
        self._deposit_meter = DepositMeter(self._broker)
        self._before: Session | None = None

    def note(self, order: bt.Order) -> None:
        column = self.cursor.market.tickers.get_loc(name_of(order.data))
        for part in filter(None, order.executed.iterpending()):
            execution = Execution.of(column, self._broker.getcommissioninfo(order.data), part)
            self._executions.append(execution)
            self._owed[column] -= part.comm - execution.commission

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
        journal = self.journal
        self.cursor.advance()
        if journal.bankrupt:
            return
        self._marks.update(self.cursor.bar)
        day, executions, self._executions = self.cursor.bar.day, self._executions, []
        fills = [FillBatch(day, *basket) for basket in in_baskets(executions, len(self._shares))]
        self._shares = sum((basket.sizes for basket in fills), self._shares)
        session = self._session(executions)
        if fills and self._before is not None:
            journal.fills += fills
            journal.charge(SchemeCost.kind, day, session.fees)
            self.log.days.append(self._before.day)
            self.log.weights.append(session.shares * session.marks / (session.equity or 1))
            if not journal.sessions:
                journal.opening_equity = self._before.equity
                journal.sessions.append(self._before)
        if journal.sessions:
            journal.sessions.append(session)
            journal.bankrupt = session.equity <= 0
        self._before = session

    def _session(self, executions: list[Execution]) -> Session:
        day, marks = self.cursor.bar.day, self._marks.prices
        equity, cash = self._broker.getvalue(), self._broker.getcash()
        if not np.isfinite(equity):  # a NaN bar: backtrader's value is lost, but its cash is not
            equity = cash + self._shares @ marks
        if not np.isfinite(equity):
            raise InputError(
                f"The broker's cash is not a number on {to_text(day)}. An order was filled on a bar without a price, "
                "or by a volume filler on a feed without volume."
            )
        if (interest := self._interest()).any():
            self.journal.other_borrow[day] = interest
        return Session(
            day,
            equity,
            cash,
            fees=sum(part.commission for part in executions),
            borrow=float(interest.sum()),
            traded=sum(abs(part.size * part.price) for part in executions),
            deposits=self._deposit_meter.take(),
            shares=self._shares,
            marks=marks,
        )
