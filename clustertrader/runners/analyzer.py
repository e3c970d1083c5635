"""An analyzer that turns any Cerebro run into a `Result`."""

from dataclasses import replace
from typing import Any

import backtrader as bt
import numpy as np

from clustertrader.errors import InputError
from clustertrader.execution.panel import PanelBroker
from clustertrader.market import Lookback, Market
from clustertrader.market.calendar import to_text
from clustertrader.reports.books import Books
from clustertrader.reports.result import Result
from clustertrader.runners.arena import Arena
from clustertrader.runners.bookkeeper import Bookkeeper
from clustertrader.runners.run import Run, Settings
from clustertrader.signals import EqualWeight
from clustertrader.strategies import SignalStrategy


class ResultAnalyzer(bt.Analyzer):
    """`get_analysis()` gives a `Result`, for our strategies or any other on named daily feeds.

    With `out`, its files and pages are saved there. The benchmark pays the share of traded value
    that the strategy paid. For another's strategy, `weights` are those held after each day's fills.
    """

    params = (("out", None),)

    def start(self) -> None:
        self._keeper = None if isinstance(self.strategy, SignalStrategy) else Bookkeeper(self.strategy)
        self._result: Result | None = None

    def notify_order(self, order: bt.Order) -> None:
        if self._keeper:
            self._keeper.note(order)

    def next(self) -> None:
        if self._keeper:
            self._keeper.end_session()

    def stop(self) -> None:
        strategy, keeper, self._keeper = self.strategy, self._keeper, None
        options: dict[str, Any] = {}
        if keeper:
            market, journal, log = keeper.tape.market, keeper.journal, keeper.log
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
