"""An analyzer that turns any Cerebro run into a `Result`."""

from dataclasses import replace
from typing import Any

import backtrader as bt
import numpy as np

from clustertrader.errors import InputError
from clustertrader.execution.journal import Fills, Journal, Session
from clustertrader.execution.panel import PanelBroker
from clustertrader.execution.tape import FeedTape, feeds_by_name
from clustertrader.market import Lookback, Market
from clustertrader.market.calendar import to_text
from clustertrader.reports.books import Books
from clustertrader.reports.result import Result
from clustertrader.runners.arena import Arena
from clustertrader.runners.run import Run, Settings
from clustertrader.signals import EqualWeight
from clustertrader.signals.decider import DecisionLog
from clustertrader.strategies import SignalStrategy


class ResultAnalyzer(bt.Analyzer):
    """`get_analysis()` gives a `Result`, for our strategies or any other on named daily feeds.

    With `out`, its files and pages are saved there. The benchmark pays the share of traded value
    that the strategy paid. For another's strategy, `weights` are those held after each day's fills.
    """

    params = (("out", None),)

    def start(self) -> None:
        self._watcher = None if isinstance(self.strategy, SignalStrategy) else _Watcher(self.strategy)
        self._result: Result | None = None

    def notify_order(self, order: bt.Order) -> None:
        if self._watcher:
            self._watcher.note(order)

    def next(self) -> None:
        if self._watcher:
            self._watcher.end_session()

    def stop(self) -> None:
        strategy, watcher, self._watcher = self.strategy, self._watcher, None
        options: dict[str, Any] = {}
        if watcher:
            market, journal, log = watcher.tape.market, watcher.journal, watcher.log
            name, spec, universe = type(strategy).__name__, None, Lookback()
        else:
            market, journal, log = strategy.tape.market, strategy.desk.journal, strategy.decider.log
            run = Run.of(strategy.decider.signal, {})
            name, spec, universe, options = run.name, run.spec, strategy.decider.universe, strategy.options.get_params()
        if len(journal.sessions) < 2:
            return
        books = Books(journal, market.tickers)
        period: dict[str, Any] = {"start": to_text(books.days[0]), "end": to_text(books.days[-1])}
        settings = Settings(**options | period | _terms(strategy.broker, books, market))
        arena = Arena(market, [Run("benchmark", EqualWeight(), replace(settings, regime=False))], universe)
        self._result = Result(name, arena.market, books, arena.benchmark(settings), log, arena.describe(settings), spec)
        if self.p.out is not None:
            self._result.save(self.p.out)

    def get_analysis(self) -> Result:
        if self._result is None:
            raise InputError("There is no result: the strategy never traded, or only on the last bar.")
        return self._result

    def print(self, *args: Any, **kwargs: Any) -> None:
        print(self.get_analysis())


def _terms(broker: Any, books: Books, market: Market) -> dict[str, Any]:
    if isinstance(broker, PanelBroker):
        return {name: getattr(broker.p, name) for name in PanelBroker.SETTINGS}
    has_opens = market.open_values is not None and bool(np.any(np.abs(market.open_values - market.close_values) > 0))
    fill = "same-close" if getattr(broker.p, "coc", False) else "next-open" if has_opens else "next-close"
    paid = books.account["fees"].sum() / (books.account["traded"].sum() or 1)
    return {
        "fill": fill,
        "cost_bps": round(max(1e4 * paid, 0.0), 6),
        "cash": books.journal.opening_equity,
        "broker": "backtrader",
    }


class _Watcher:
    """Keeps the books of a strategy that is not ours, from its broker's values and order notices."""

    def __init__(self, strategy: bt.Strategy) -> None:
        self.tape = FeedTape(strategy.datas, strategy.cerebro._dopreload)
        self.journal, self.log = Journal(), DecisionLog()
        self._broker, self._feeds = strategy.broker, feeds_by_name(strategy.datas)
        self._shares, self._marks = np.zeros(len(self._feeds)), np.ones(len(self._feeds))
        self._fills: list[tuple[int, float, float, float]] = []
        self._fund = self._broker.fundshares, self._broker.fundvalue
        self._before: Session | None = None

    def note(self, order: bt.Order) -> None:
        column = self.tape.market.tickers.get_loc(order.data._name)
        self._fills += [(column, part.size, part.price, part.comm) for part in order.executed.iterpending() if part]

    def end_session(self) -> None:
        tape, broker, journal = self.tape, self._broker, self.journal
        tape.advance()
        if journal.bankrupt:
            return
        self._marks = np.where(tape.close > 0, tape.close, self._marks)
        sizes, values, fees = np.zeros((3, len(self._marks)))
        for column, size, price, commission in self._fills:
            if sizes[column]:  # a second fill of one stock in a day needs its own basket
                journal.fills.append(Fills(tape.day, sizes, values, fees))
                sizes, values, fees = np.zeros((3, len(self._marks)))
            sizes[column], values[column], fees[column] = size, price, commission
            self._shares = self._shares.copy()
            self._shares[column] += size
        equity = broker.getvalue()
        if not np.isfinite(equity):  # a NaN bar: backtrader's value is lost, but its cash is not
            equity = broker.getcash() + self._shares @ self._marks
        deposits = (broker.fundshares - self._fund[0]) * self._fund[1] if broker.fundshares != self._fund[0] else 0.0
        self._fund = broker.fundshares, broker.fundvalue
        paid, traded = sum(fill[3] for fill in self._fills), sum(abs(fill[1] * fill[2]) for fill in self._fills)
        session = Session(tape.day, equity, broker.getcash(), paid, 0.0, traded, deposits, self._shares, self._marks)
        if self._fills and self._before is not None:
            journal.fills.append(Fills(tape.day, sizes, values, fees))
            self.log.days.append(self._before.day)
            self.log.weights.append(self._shares * self._marks / (equity or 1))
            if not journal.sessions:
                journal.opening_equity = self._before.equity
                journal.sessions.append(self._before)
        if journal.sessions:
            journal.sessions.append(session)
            journal.bankrupt = equity <= 0
        self._before, self._fills = session, []
