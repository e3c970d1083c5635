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
        strategy, recorder, self._recorder = self.strategy, self._recorder, None
        given: dict[str, Any] = {}
        if recorder and recorder.shares_account:
            self._why_none = "another strategy traded in the same account. Give each its own Cerebro"
            return
        if recorder:
            market, journal, log = recorder.cursor.market, recorder.journal, recorder.log
            name, spec, universe = type(strategy).__name__, None, Lookback()
            given = (
                OWN_TERMS
                | TERMS_OF_OTHERS
                | {"fill": "same-close" if getattr(strategy.broker.p, "coc", False) else "next-open"}
            )
        else:
            market, journal, log = strategy.cursor.market, strategy.desk.journal, strategy.decider.log
            run = Run.of(strategy.decider.signal, {})
            name, spec, universe = run.name, run.spec, strategy.decider.universe
            given = strategy.options.get_params() | strategy.desk.terms.get_params()
        if len(journal.sessions) < 2:
            return
        statement = Statement(journal, market.tickers)
        given |= {"start": to_text(statement.days[0]), "end": to_text(statement.days[-1])}
        if not isinstance(strategy.broker, BasketBroker):
            given |= _brokers_terms(given, statement, market)
        settings = Settings(**given)
        plain = replace(Run.benchmark(settings).settings, start=settings.start, end=settings.end)
        experiment = Experiment(market, [Run("benchmark", EqualWeight(), plain)], universe)
        benchmark, described = experiment.benchmark(settings), experiment.describe(settings)
        decider = None if recorder else strategy.decider
        reruns = None
        # Orders of the user's own cannot be placed again at another size.
        if decider and not (isinstance(strategy.desk, BackBrokerLedger) and strategy.desk.others.any_filled):
            reruns = partial(experiment.reruns, Run(name, decider.signal, settings), log)
        self._result = Result(
            name, experiment.market, statement, benchmark, log, described, spec, decider, None, reruns
        )
        if self.p.out is not None:
            self._result.save(self.p.out)

    def get_analysis(self) -> Result:
        if self._result is None:
            raise InputError(f"There is no result: {self._why_none}.")
        return self._result

    def print(self, *args: Any, **kwargs: Any) -> None:
        print(self.get_analysis())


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
