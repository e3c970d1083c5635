"""The ground that runs share: one period, one universe, one benchmark, and each fit made once."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from operator import or_
from typing import Any

import numpy as np
import pandas as pd

from clustertrader.clustering.fitting import WindowJob, fit_ahead
from clustertrader.errors import InputError
from clustertrader.execution.journal import Journal
from clustertrader.market import Lookback, Market
from clustertrader.market.calendar import to_dates, to_text
from clustertrader.market.window import Fits
from clustertrader.parallel import Workers, all_cores, one_thread
from clustertrader.portfolio.decider import Decider
from clustertrader.portfolio.decision_log import DecisionLog
from clustertrader.progress import progress_bar
from clustertrader.reports.result import Result
from clustertrader.results.capacity import MULTIPLES, SizedRun
from clustertrader.results.instrument import Instrument
from clustertrader.results.run_summary import RunSummary
from clustertrader.results.statement import Statement
from clustertrader.runners.event_loop import simulate
from clustertrader.runners.run import Run, stored_settings
from clustertrader.runners.settings import Settings
from clustertrader.signals import FixedWeights

MOST_PRICES_HELD = 12_000_000
"""By all the processes of a rerun together. Each has its own market and journal, which past this come to gigabytes."""


def check_market(market: object) -> None:
    if not isinstance(market, Market):
        raise InputError(f"The market must be a clustertrader.Market, not {type(market).__name__}.")


class Experiment:
    """The longest look-back among `runs` sets the start date and the universe."""

    def __init__(self, market: Market, runs: Sequence[Run], universe: Lookback | None = None) -> None:
        check_market(market)
        shared = runs[0].settings
        self.market = market = market if shared.end is None else market.until(shared.end)
        self.universe: Lookback = reduce(or_, (run.signal.lookback for run in runs), universe or Lookback())
        deciders = [run.decider(universe=self.universe) for run in runs]
        self.first_row = max(decider.first_row(market, exactly=shared.start is not None) for decider in deciders)
        if self.first_row == len(market.days) - 1:
            raise InputError(
                f"Too little history: the first decision falls on the last date, {to_text(market.days[-1])}, "
                "which leaves no return to measure."
            )
        self.instrument = None if shared.benchmark is None else Instrument.read(shared.benchmark, market)
        self.fits: Fits = {}
        self._jobs = shared.jobs
        self._benchmarks: list[tuple[Settings, Statement]] = []

    def decider(self, run: Run) -> Decider:
        return run.decider(start=int(self.market.days[self.first_row]), universe=self.universe, fits=self.fits)

    def fit_ahead(self, runs: Sequence[Run], workers: Workers) -> None:
        """Make each distinct fit ahead of the event loop, for the dates and seeds that any run needs.

        Earlier fits are dropped.
        """
        self.fits = {}
        needs: dict[str, tuple[WindowJob[Any], Decider, set[int], set[int]]] = {}
        for decider in map(self.decider, runs):
            for job, seeds in decider.jobs():
                *_, all_rows, all_seeds = needs.setdefault(job.key, (job, decider, set(), set()))
                all_rows.update(decider.scheduled_rows(self.market, self.first_row))
                all_seeds.update(seeds)
        for job, decider, all_rows, all_seeds in needs.values():
            windows = (decider.window(self.market, row) for row in sorted(all_rows))
            fit_ahead(job, self.market, windows, sorted(all_seeds), workers)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_benchmarks": []}  # quicker to run again than to send

    def summary(self, run: Run) -> RunSummary:
        return RunSummary.of(self.result(run))

    def feasible(self, settings: Settings) -> Settings:
        without_opens = settings.fill == "next-open" and self.market.open_values is None
        return replace(settings, fill="next-close") if without_opens else settings

    def result(self, run: Run) -> Result:
        settings, decider = self.feasible(run.settings), self.decider(run)
        benchmark = self.benchmark(settings)  # first, so that the strategy reuses its memory
        statement = Statement(self._trade(decider, settings), self.market.tickers)
        described = self.describe(settings)
        return Result(
            run.name,
            self.market,
            statement,
            benchmark,
            decider.log,
            described,
            run.spec,
            decider,
            self.instrument,
            partial(self.reruns, run, decider.log),
        )

    def reruns(self, run: Run, log: DecisionLog, sizes: Sequence[float]) -> list[SizedRun]:
        """`run`, whose decisions are in `log`, with each amount of starting capital."""
        if log.stages:
            signal_weights = dict(zip(log.days, log.stages["signal"], strict=True))
        else:  # no step could see the account, so the targets are the same at any size
            targets = pd.DataFrame(log.weights, to_dates(log.days), self.market.tickers)
            settings = replace(Run.benchmark(run.settings).settings, band=run.settings.band)
            run, signal_weights = Run(run.name, FixedWeights(targets), settings), {}
        room = max(MOST_PRICES_HELD // self.market.close_values.size, 1)
        jobs = self._jobs if room >= len(MULTIPLES) else min(self._jobs or all_cores(), room)
        return Workers(jobs).map(partial(self._sized, run, signal_weights), sizes, "Capacity")

    def _sized(self, run: Run, signal_weights: dict[int, np.ndarray], cash: float) -> SizedRun:
        settings, decider = replace(run.settings, cash=cash), self.decider(run)
        decider.replay(signal_weights)
        benchmark = self.benchmark(settings) if cash < run.settings.cash else None
        return SizedRun.of(Statement(self._trade(decider, settings), self.market.tickers), benchmark)

    def describe(self, settings: Settings) -> dict[str, Any]:
        """The settings with the period as it came out."""
        start, end = (to_text(day) for day in self.market.days[[self.first_row, -1]])
        return stored_settings(settings) | {
            "start": start,
            "end": end,
            "benchmark": self.instrument and self.instrument.source,
        }

    def benchmark(self, settings: Settings) -> Statement:
        run = Run.benchmark(settings)
        for known, statement in self._benchmarks:
            if known == run.settings:
                return statement
        statement = Statement(self._trade(self.decider(run), run.settings).totals(), self.market.tickers)
        self._benchmarks.append((run.settings, statement))
        return statement

    def _trade(self, decider: Decider, settings: Settings) -> Journal:
        stops = decider.scheduled_rows(self.market, self.first_row)
        with one_thread(), progress_bar("Trading"):
            return simulate(self.market, decider, settings, self.first_row, stops)
