"""The ground that runs share: one period, one universe, one benchmark, and each clustering done once."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import or_
from typing import Any

import backtrader as bt

from clustertrader.clustering.job import ClusterJob, LabelsByDay
from clustertrader.errors import InputError
from clustertrader.execution.journal import Journal
from clustertrader.execution.panel import PanelBroker
from clustertrader.market import Lookback, Market
from clustertrader.market.calendar import to_text
from clustertrader.parallel import Workers, one_thread
from clustertrader.portfolio.decider import Decider
from clustertrader.progress import progress_bar
from clustertrader.reports.result import Result
from clustertrader.results.run_summary import RunSummary
from clustertrader.results.statement import Statement
from clustertrader.runners.event_loop import run_cerebro
from clustertrader.runners.run import Run, Settings
from clustertrader.signals import ClusterSignal


class Experiment:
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
        self._benchmarks: dict[Settings, Statement] = {}

    def decider(self, run: Run) -> Decider:
        labels = self.labels.get(run.signal.cluster_job.key) if isinstance(run.signal, ClusterSignal) else None
        start = int(self.market.days[self.first_row])
        return run.settings.decider(run.signal, start=start, universe=self.universe, labels=labels)

    def cluster(self, runs: Sequence[Run], workers: Workers) -> None:
        """Compute each distinct clustering ahead of the event loop, for the dates and seeds that any run needs."""
        needs: dict[str, tuple[ClusterJob, set[int], set[int]]] = {}
        for run in runs:
            if isinstance(run.signal, ClusterSignal):
                decider, cluster_job = self.decider(run), run.signal.cluster_job
                _, rows, seeds = needs.setdefault(cluster_job.key, (cluster_job, set(), set()))
                rows.update(decider.scheduled_rows(self.market, self.first_row))
                seeds.update(decider.seeds)
        self.labels = {
            key: cluster_job.label_rows(self.market, self.universe, sorted(rows), sorted(seeds), workers)
            for key, (cluster_job, rows, seeds) in needs.items()
        }

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_benchmarks": {}}  # quicker to run again than to send

    def outcome(self, run: Run) -> RunSummary:
        return RunSummary.of(self.result(run))

    def result(self, run: Run) -> Result:
        settings = run.settings
        if settings.fill == "next-open" and self.market.open_values is None:
            settings = replace(settings, fill="next-close")
        decider = self.decider(run)
        benchmark = self.benchmark(settings)  # first, so that the strategy reuses its memory
        statement = Statement(self._trade(decider, settings), self.market.tickers)
        return Result(run.name, self.market, statement, benchmark, decider.log, self.describe(settings), run.spec)

    def describe(self, settings: Settings) -> dict[str, Any]:
        """The settings with the period as it came out."""
        start, end = (to_text(day) for day in self.market.days[[self.first_row, -1]])
        return settings.get_params() | {"start": start, "end": end}

    def benchmark(self, settings: Settings) -> Statement:
        run = Run.benchmark(settings)
        if run.settings not in self._benchmarks:
            journal = self._trade(self.decider(run), run.settings)
            self._benchmarks[run.settings] = Statement(journal.totals(), self.market.tickers)
        return self._benchmarks[run.settings]

    def _trade(self, decider: Decider, settings: Settings) -> Journal:
        market = self.market if settings.fill == "next-open" else self.market.without_opens()
        if settings.broker == "panel":
            broker = PanelBroker(**{name: getattr(settings, name) for name in PanelBroker.SETTINGS})
        else:
            broker = bt.brokers.BackBroker(cash=settings.cash, coc=settings.fill == "same-close")
            broker.setcommission(commission=settings.cost_bps / 1e4)
        stops = decider.scheduled_rows(market, self.first_row) if decider.signal.keeps_to_schedule else None
        with one_thread(), progress_bar("Trading"):
            journal = run_cerebro(broker, market, decider, settings, self.first_row, stops)
        broker.init()  # it outlives the run, and must not keep the journal
        return journal
