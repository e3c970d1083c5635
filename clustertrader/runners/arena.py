"""The ground that runs share: one period, one universe, one benchmark, and each clustering done once."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import or_
from typing import Any

import backtrader as bt

from clustertrader.clustering.clusterer import Clusterer, LabelsByDay
from clustertrader.errors import InputError
from clustertrader.execution.ledger import Terms
from clustertrader.execution.panel import PanelBroker, PanelFeed
from clustertrader.execution.stock_feed import add_feeds
from clustertrader.market import Lookback, Market
from clustertrader.market.calendar import to_dates, to_text
from clustertrader.market.market import HALT_LIMIT
from clustertrader.parallel import Workers
from clustertrader.parameters import defaults_of
from clustertrader.reports.books import Books
from clustertrader.reports.outcome import Outcome
from clustertrader.reports.result import Result
from clustertrader.runners.run import Run, Settings
from clustertrader.signals import ClusterSignal, EqualWeight
from clustertrader.signals.decider import Decider
from clustertrader.strategies import strategy_class
from clustertrader.strategies.options import StrategyOptions

_BENCHMARK_TERMS = ("fill", "cost_bps", "cash", "risk_free", "delisting_return", "whole_shares")


class Arena:
    """The longest look-back among `runs` sets the start date and the universe."""

    def __init__(self, market: Market, runs: Sequence[Run], universe: Lookback | None = None) -> None:
        if not isinstance(market, Market):
            raise InputError(f"The market must be a clustertrader.Market, not {type(market).__name__}.")
        shared = runs[0].settings
        self.market = market = market if shared.end is None else market.until(shared.end)
        self.universe: Lookback = reduce(or_, (run.signal.lookback for run in runs), universe or Lookback())
        deciders = [run.settings.decider(run.signal, universe=self.universe) for run in runs]
        self.first_row = max(decider.first_row(market, exactly=shared.start is not None) for decider in deciders)
        if self.first_row == len(market.days) - 1:
            raise InputError(
                f"Too little history: the first decision falls on the last date, {to_text(market.days[-1])}, "
                "which leaves no return to measure."
            )
        self.labels: dict[str, LabelsByDay] = {}
        self._benchmarks: dict[Settings, Books] = {}

    def decider(self, run: Run) -> Decider:
        labels = self.labels.get(run.signal.clusterer.key) if isinstance(run.signal, ClusterSignal) else None
        start = int(self.market.days[self.first_row])
        return run.settings.decider(run.signal, start=start, universe=self.universe, labels=labels)

    def cluster(self, runs: Sequence[Run], workers: Workers) -> None:
        """Compute each distinct clustering ahead of the event loop, for the dates and seeds that any run needs."""
        needs: dict[str, tuple[Clusterer, set[int], set[int]]] = {}
        for run in runs:
            if isinstance(run.signal, ClusterSignal):
                decider, clusterer = self.decider(run), run.signal.clusterer
                _, rows, seeds = needs.setdefault(clusterer.key, (clusterer, set(), set()))
                rows.update(decider.scheduled_rows(self.market, self.first_row))
                seeds.update(decider.seeds)
        self.labels = {
            key: clusterer.label_rows(self.market, self.universe, sorted(rows), sorted(seeds), workers)
            for key, (clusterer, rows, seeds) in needs.items()
        }

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_benchmarks": {}}  # quicker to run again than to send

    def outcome(self, run: Run) -> Outcome:
        return Outcome.of(self.result(run))

    def result(self, run: Run) -> Result:
        settings = run.settings
        if settings.fill == "next-open" and self.market.open_values is None:
            settings = replace(settings, fill="next-close")
        decider = self.decider(run)
        books = self._trade(decider, settings)
        benchmark = self.benchmark(settings)
        return Result(run.name, self.market, books, benchmark, decider.log, self.describe(settings), run.spec)

    def describe(self, settings: Settings) -> dict[str, Any]:
        """The settings with the period as it came out."""
        start, end = (to_text(day) for day in self.market.days[[self.first_row, -1]])
        return settings.get_params() | {"start": start, "end": end}

    def benchmark(self, settings: Settings) -> Books:
        """The same universe in equal parts, monthly, under the same fills and costs and no limits."""
        terms = Settings(**{name: getattr(settings, name) for name in _BENCHMARK_TERMS})
        if terms not in self._benchmarks:
            self._benchmarks[terms] = self._trade(self.decider(Run("benchmark", EqualWeight(), terms)), terms)
        return self._benchmarks[terms]

    def _trade(self, decider: Decider, settings: Settings) -> Books:
        cerebro = bt.Cerebro(stdstats=False)
        market = self.market if settings.fill == "next-open" else self.market.without_opens()
        # The sessions before the first decision show which stocks are halted and which are gone.
        since = to_dates(self.market.days[[max(self.first_row - HALT_LIMIT, 0)]])[0].to_pydatetime()
        if settings.broker == "panel":
            cerebro.broker = PanelBroker(**_pick(settings, ("cash", *Terms._fields)))
            cerebro.adddata(PanelFeed(dataname=market, fromdate=since))
        else:
            cerebro.broker = bt.brokers.BackBroker(cash=settings.cash, coc=settings.fill == "same-close")
            cerebro.broker.setcommission(commission=settings.cost_bps / 1e4)
            add_feeds(cerebro, market, fromdate=since)
        options = _pick(settings, defaults_of(StrategyOptions))
        cerebro.addstrategy(strategy_class(decider.signal), market=market, decider=decider, **options)
        return Books(cerebro.run()[0].desk.journal, self.market.tickers)


def _pick(settings: Settings, names: Any) -> dict[str, Any]:
    return {name: getattr(settings, name) for name in names if hasattr(settings, name)}
