"""Comparing strategies, each against its controls and its own other seeds."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from clustertrader.clustering import ENGINES, make_engine
from clustertrader.clustering.catalog import CONTROLS
from clustertrader.clustering.job import own_seed, set_seed
from clustertrader.errors import InputError
from clustertrader.market import Market
from clustertrader.parallel import Workers
from clustertrader.registry import UNSAVED
from clustertrader.reports.comparison import Comparison
from clustertrader.results.comparison import BENCHMARK, Entry
from clustertrader.results.run_summary import RunSummary
from clustertrader.runners.experiment import Experiment
from clustertrader.runners.run import Run
from clustertrader.runners.signatures import shows_settings
from clustertrader.signals import ClusterSignal, Signal


@shows_settings
def compare(
    strategies: Sequence[str | Signal], market: Market, *, controls: bool = True, seeds: int = 5, **settings: Any
) -> Comparison:
    """Run SPECs or signals on one period and universe. The other keywords are those of `backtest`.

    Each clustered strategy is also run on the `controls`, and with `seeds` consecutive seeds.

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
        if isinstance(run.signal, ClusterSignal) and ENGINES.name_of(run.signal.engine) not in CONTROLS:
            trials += [(position, name, _control(run, run.signal, name)) for name in names]
            trials += [(position, offset, _reseeded(run, run.signal, offset)) for offset in range(1, seeds)]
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
    return Comparison(entries, run_file, workers.jobs)


def _stored(strategy: str | Signal, run: Run) -> str:
    return strategy if isinstance(strategy, str) else run.spec or f"{UNSAVED} {run.name}>"


def _named_apart(runs: list[Run]) -> list[Run]:
    names = [BENCHMARK, *(run.name for run in runs)]
    repeats = (names[: position + 1].count(run.name) for position, run in enumerate(runs))
    return [replace(run, name=f"{run.name} ({n + 1})") if n else run for run, n in zip(runs, repeats, strict=True)]


def _with_engine(signal: ClusterSignal, engine: Any) -> ClusterSignal:
    signal = copy.copy(signal)
    signal.engine = engine
    return signal


def _control(run: Run, signal: ClusterSignal, name: str) -> Run:
    return Run(f"{run.name} [{name}]", _with_engine(signal, make_engine(name)), run.settings)


def _reseeded(run: Run, signal: ClusterSignal, offset: int) -> Run:
    engine, fixed = copy.deepcopy(signal.engine), own_seed(signal.engine)
    set_seed(engine, None)
    seed = (run.settings.seed if fixed is None else fixed) + offset
    return Run(run.name, _with_engine(signal, engine), replace(run.settings, seed=seed))
