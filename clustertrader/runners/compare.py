"""Comparing strategies, each against its controls and its own other seeds."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from clustertrader.clustering import ENGINES, Clusterer, make_engine
from clustertrader.clustering.catalog import CONTROLS
from clustertrader.clustering.job import own_seed, set_seed
from clustertrader.errors import InputError
from clustertrader.market import Market
from clustertrader.parallel import Workers
from clustertrader.registry import UNSAVED
from clustertrader.reports.comparison import Comparison
from clustertrader.results.comparison import Entry
from clustertrader.results.ranking import BENCHMARK
from clustertrader.results.run_summary import RunSummary
from clustertrader.runners.experiment import Experiment
from clustertrader.runners.numbering import numbered_apart
from clustertrader.runners.run import Run
from clustertrader.runners.signatures import shows_settings
from clustertrader.signals import ClusterSignal, Combine, Signal


@shows_settings
def compare(
    strategies: Sequence[str | Signal], market: Market, *, controls: bool = True, seeds: int = 5, **settings: Any
) -> Comparison:
    """Run SPECs or signals on one period and universe. The other keywords are those of `backtest`.

    Each clustered strategy is also run on the `controls`, and with `seeds` consecutive seeds if it draws on one. For
    a strategy on the risk model, the control `single` is the same model without clusters.

    Examples
    --------
    >>> import clustertrader as ct
    >>> ct.compare(["contrarian"], ct.synthetic_market(20, 1)).summary["role"].tolist()
    ['strategy', 'benchmark']
    """
    strategies = [strategies] if isinstance(strategies, str | Signal) else list(strategies)
    if not strategies or not isinstance(seeds, int) or not 1 <= seeds <= 1000:
        raise InputError("A comparison needs at least one strategy, and from 1 to 1000 seeds.")
    runs = _named_apart([Run.of(strategy, settings) for strategy in strategies])
    experiment, workers = Experiment(market, runs), Workers(runs[0].settings.jobs)
    names = [name for name in CONTROLS if controls and (name != "sectors" or market.sectors is not None)]
    trials: list[tuple[int, str | int, Run]] = []
    for position, run in enumerate(runs):
        if _engines(run.signal):
            trials += [(position, name, _control(run, name)) for name in names]
            if _draws_on_seed(run):
                trials += [(position, offset, _reseeded(run, offset)) for offset in range(1, seeds)]
    experiment.fit_ahead([*runs, *(trial for *_, trial in trials)], workers)

    entries = [Entry(experiment.result(run)) for run in runs]
    outcomes = workers.map(experiment.summary, [trial for *_, trial in trials], "Controls and seeds")
    for (position, key, trial), outcome in zip(trials, outcomes, strict=True):
        entry = entries[position]
        if isinstance(key, str):
            entry.controls[key] = outcome
        else:
            if not entry.seeds:
                entry.seeds[trial.settings.seed - key] = RunSummary.of(entry.result)
            entry.seeds[trial.settings.seed] = outcome
    run_file = {
        "strategies": [_stored(strategy, run) for strategy, run in zip(strategies, runs, strict=True)],
        "study": {"controls": controls, "seeds": seeds},
        "settings": experiment.describe(Run.of("equal-weight", settings).settings),
    }
    return Comparison(entries, run_file)


def _stored(strategy: str | Signal, run: Run) -> str:
    return strategy if isinstance(strategy, str) else run.spec or f"{UNSAVED} {run.name}>"


def _named_apart(runs: list[Run]) -> list[Run]:
    _, *names = numbered_apart([BENCHMARK, *(run.name for run in runs)])
    return [replace(run, name=name) for run, name in zip(runs, names, strict=True)]


def _engines(signal: Signal) -> list[Clusterer]:
    """Its own or its members', other than controls."""
    if isinstance(signal, ClusterSignal):
        engine = make_engine(signal.engine)
        return [] if ENGINES.name_of(engine) in CONTROLS else [engine]
    return [engine for member, _ in signal.parts() for engine in _engines(member)]


def _with_engines(signal: Signal, change: Callable[[Clusterer], Clusterer]) -> Signal:
    signal = copy.copy(signal)
    if isinstance(signal, Combine):
        signal.members = [(_with_engines(member, change), share) for member, share in signal.parts()]
    elif isinstance(signal, ClusterSignal) and (engines := _engines(signal)):
        signal.engine = change(engines[0])
    return signal


def _control(run: Run, name: str) -> Run:
    return Run(f"{run.name} [{name}]", _with_engines(run.signal, lambda _: make_engine(name)), run.settings)


def _unseeded(engine: Clusterer) -> Clusterer:
    engine = copy.deepcopy(engine)
    set_seed(engine, None)
    return engine


def _reseeded(run: Run, offset: int) -> Run:
    fixed = own_seed(_engines(run.signal)[0])
    seed = (run.settings.seed if fixed is None else fixed) + offset
    return Run(run.name, _with_engines(run.signal, _unseeded), replace(run.settings, seed=seed))


def _draws_on_seed(run: Run) -> bool:
    """Whether another seed would give it other fits."""
    first, second = ([seeds for _, seeds in _reseeded(run, offset).decider().jobs()] for offset in (0, 1))
    return first != second
