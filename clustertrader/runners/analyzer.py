"""An analyzer that turns any Cerebro run into a `Result`."""

from dataclasses import replace
from typing import Any

import backtrader as bt
import numpy as np

from clustertrader.errors import InputError
from clustertrader.execution.panel import PanelBroker
from clustertrader.market import Lookback, Market
from clustertrader.market.calendar import to_text
from clustertrader.reports.result import Result
from clustertrader.results.statement import Statement
from clustertrader.runners.experiment import Experiment
from clustertrader.runners.journal_recorder import JournalRecorder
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
        self._keeper = None if isinstance(self.strategy, SignalStrategy) else JournalRecorder(self.strategy)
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
            market, journal, log = keeper.cursor.market, keeper.journal, keeper.log
            name, spec, universe = type(strategy).__name__, None, Lookback()
        else:
            market, journal, log = strategy.cursor.market, strategy.desk.journal, strategy.decider.log
            run = Run.of(strategy.decider.signal, {})
            name, spec, universe, options = run.name, run.spec, strategy.decider.universe, strategy.options.get_params()
        if len(journal.sessions) < 2:
            return
        statement = Statement(journal, market.tickers)
        period: dict[str, Any] = {"start": to_text(statement.days[0]), "end": to_text(statement.days[-1])}
        settings = Settings(**options | period | _terms(strategy.broker, statement, market))
        experiment = Experiment(market, [Run("benchmark", EqualWeight(), replace(settings, regime=False))], universe)
        self._result = Result(
            name, experiment.market, statement, experiment.benchmark(settings), log, experiment.describe(settings), spec
        )
        if self.p.out is not None:
            self._result.save(self.p.out)

    def get_analysis(self) -> Result:
        if self._result is None:
            raise InputError("There is no result: the strategy never traded, or only on the last bar.")
        return self._result

    def print(self, *args: Any, **kwargs: Any) -> None:
        print(self.get_analysis())


def _terms(broker: Any, statement: Statement, market: Market) -> dict[str, Any]:
    if isinstance(broker, PanelBroker):
        return {name: getattr(broker.p, name) for name in PanelBroker.SETTINGS}
    has_opens = market.open_values is not None and bool(np.any(np.abs(market.open_values - market.close_values) > 0))
    fill = "same-close" if getattr(broker.p, "coc", False) else "next-open" if has_opens else "next-close"
    paid = statement.account["fees"].sum() / (statement.account["traded"].sum() or 1)
    return {
        "fill": fill,
        "cost_bps": round(max(1e4 * paid, 0.0), 6),
        "cash": statement.journal.opening_equity,
        "broker": "backtrader",
    }
