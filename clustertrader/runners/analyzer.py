"""An analyzer that turns any Cerebro run into a `Result`."""

from dataclasses import replace
from functools import partial
from typing import Any

import backtrader as bt
import numpy as np

from clustertrader.errors import InputError
from clustertrader.execution.cerebro.back_broker import BackBrokerLedger
from clustertrader.execution.cerebro.scheme_cost import SchemeCost
from clustertrader.execution.panel import BasketBroker
from clustertrader.market import Lookback, Market
from clustertrader.market.calendar import to_text
from clustertrader.reports.result import Result
from clustertrader.results.statement import Statement
from clustertrader.runners.experiment import Experiment
from clustertrader.runners.journal_recorder import JournalRecorder
from clustertrader.runners.run import Run
from clustertrader.runners.settings import Settings
from clustertrader.signals import EqualWeight
from clustertrader.strategies import SignalStrategy
from clustertrader.strategies.signal_strategy import OWN_TERMS

TERMS_OF_OTHERS = {"impact": 0.0, "max_participation": None}  # which only our own strategies pay


class ResultAnalyzer(bt.Analyzer):
    """`get_analysis()` gives a `Result`, for our strategies or any other on named daily feeds.

    With `out`, its files and pages are saved there. The benchmark pays the share of traded value
    that the strategy paid. For another's strategy, `weights` are those held after each day's fills.

    Examples
    --------
    >>> import clustertrader as ct
    >>> cerebro = bt.Cerebro()
    >>> feeds = ct.add_feeds(cerebro, ct.synthetic_market(20, 0.2))
    >>> position = cerebro.addstrategy(ct.strategies.EqualWeight)
    >>> cerebro.addanalyzer(ResultAnalyzer, _name="result")
    >>> cerebro.run()[0].analyzers.result.get_analysis().name
    'equal-weight'
    """

    params = (("out", None),)

    def start(self) -> None:
        self._recorder = None if isinstance(self.strategy, SignalStrategy) else JournalRecorder(self.strategy)
        self._result: Result | None = None
        self._why_none = "the strategy never traded, or only on the last bar"

    def notify_order(self, order: bt.Order) -> None:
        if self._recorder:
            self._recorder.note(order)

    def next(self) -> None:
        if self._recorder:
            self._recorder.end_session()

    def stop(self) -> None:
        recorder, self._recorder = self._recorder, None
        if recorder and recorder.shares_account:
            self._why_none = "another strategy traded in the same account. Give each its own Cerebro"
            return
        journal = recorder.journal if recorder else self.strategy.desk.journal
        if len(journal.sessions) < 2:
            return
        self._result = _others_result(self.strategy, recorder) if recorder else _own_result(self.strategy)
        if self.p.out is not None:
            self._result.save(self.p.out)

    def get_analysis(self) -> Result:
        if self._result is None:
            raise InputError(f"There is no result: {self._why_none}.")
        return self._result

    def print(self, *args: Any, **kwargs: Any) -> None:
        print(self.get_analysis())


def _own_result(strategy: SignalStrategy) -> Result:
    market, desk, decider = strategy.cursor.market, strategy.desk, strategy.decider
    statement = Statement(desk.journal, market.tickers)
    given = strategy.options.get_params() | desk.terms.get_params()
    settings = _settings(given, strategy.broker, statement, market)
    experiment = _experiment(market, settings, decider.universe)
    run = replace(Run.of(decider.signal, {}), settings=settings)
    # Orders of the user's own cannot be placed again at another size.
    repeatable = not (isinstance(desk, BackBrokerLedger) and desk.others.any_filled)
    reruns = partial(experiment.reruns, run, decider.log) if repeatable else None
    benchmark, described = experiment.benchmark(settings), experiment.describe(settings)
    return Result(
        run.name, experiment.market, statement, benchmark, decider.log, described, run.spec, decider, None, reruns
    )


def _others_result(strategy: bt.Strategy, recorder: JournalRecorder) -> Result:
    market, broker = recorder.cursor.market, strategy.broker
    statement = Statement(recorder.journal, market.tickers)
    fill = "same-close" if getattr(broker.p, "coc", False) else "next-open"
    settings = _settings(OWN_TERMS | TERMS_OF_OTHERS | {"fill": fill}, broker, statement, market)
    experiment = _experiment(market, settings, Lookback())
    benchmark, described = experiment.benchmark(settings), experiment.describe(settings)
    name = type(strategy).__name__
    return Result(name, experiment.market, statement, benchmark, recorder.log, described, None, None, None, None)


def _settings(given: dict[str, Any], broker: bt.BrokerBase, statement: Statement, market: Market) -> Settings:
    """Those of a backtest that would have done the same."""
    period: dict[str, Any] = {"start": to_text(statement.days[0]), "end": to_text(statement.days[-1])}
    brokers = {} if isinstance(broker, BasketBroker) else _brokers_terms(given, statement, market)
    return Settings(**given | period | brokers)


def _experiment(market: Market, settings: Settings, universe: Lookback) -> Experiment:
    plain = replace(Run.benchmark(settings).settings, start=settings.start, end=settings.end)
    return Experiment(market, [Run("benchmark", EqualWeight(), plain)], universe)


def _brokers_terms(given: dict[str, Any], statement: Statement, market: Market) -> dict[str, Any]:
    """What backtrader's broker did, as terms that the benchmark can run under."""
    has_opens = market.open_values is not None and bool(np.any(np.abs(market.open_values - market.close_values) > 0))
    commission = sum(statement.journal.charges.get(SchemeCost.kind, {}).values())
    return {
        "fill": "next-close" if given["fill"] == "next-open" and not has_opens else given["fill"],
        "cost_bps": given["cost_bps"] + round(max(1e4 * commission / (statement.account["traded"].sum() or 1), 0.0), 6),
        "cash": statement.journal.opening_equity,
        "broker": "backtrader",
    }
