"""Running a grid of parameters: each clustering once, and each run saved as it ends."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from itertools import product
from os import PathLike
from typing import Any

from clustertrader.errors import InputError
from clustertrader.market import Market
from clustertrader.parallel import Workers
from clustertrader.progress import with_progress
from clustertrader.reports.sweep import Sweep
from clustertrader.results.instrument import Instrument
from clustertrader.results.run_summary import RunSummary
from clustertrader.runners.dask_workers import dask_workers
from clustertrader.runners.experiment import Experiment
from clustertrader.runners.run import Run, run_name
from clustertrader.runners.signatures import shows_settings
from clustertrader.runners.sweep_store import SweepStore
from clustertrader.signals import Signal
from clustertrader.specs import can_spell, format_value, parse_value, split_items

MAX_RUNS = 10_000


def parse_grid(axes: Sequence[str]) -> dict[str, list[Any]]:
    """From texts of the form ``KEY=A,B,C``."""
    grid: dict[str, list[Any]] = {}
    for axis in axes:
        key, _, values = (part.strip() for part in axis.partition("="))
        if not key or not values or "=" in values or key in grid:
            raise InputError(f"The grid axis '{axis}' should have the form KEY=A,B,C, once for each key.")
        grid[key] = split_items(values)
    return grid


@shows_settings
def sweep(
    spec: str | Signal,
    market: Market,
    grid: Mapping[str, Sequence[Any]],
    *,
    out: str | PathLike[str] | None = None,
    scheduler: str | None = None,
    **settings: Any,
) -> Sweep:
    """Run `spec` at every point of `grid`, whose keys are parameters or settings.

    With `out`, runs are saved in its ``runs`` folder, and those already there are not repeated.
    `scheduler` is the address of a Dask cluster. The other keywords are those of `backtest`.

    Examples
    --------
    >>> import clustertrader as ct
    >>> len(ct.sweep("statarb:engine=single", ct.synthetic_market(20, 1), {"window": [20, 40]}).summary)
    2
    """
    axes = {key.replace("-", "_"): _axis(key, values) for key, values in grid.items()}
    if not axes or not 0 < math.prod(map(len, axes.values())) <= MAX_RUNS:
        raise InputError(f"A sweep needs a grid of 1 to {MAX_RUNS:,} points, as in `grid={{'window': [40,60,90]}}`.")
    shared = Run.of("equal-weight", settings).settings
    grid_points = (dict(zip(axes, values, strict=True)) for values in product(*axes.values()))
    points = {run_name(spec, point): point for point in grid_points}
    runs, failures = _viable_runs(spec, points, market, settings | {"benchmark": None})
    experiment = Experiment(market, runs)
    # It is only drawn, so no run needs it.
    instrument = None if shared.benchmark is None else Instrument.read(shared.benchmark, experiment.market)
    held = instrument.returns(experiment.market.dates[experiment.first_row :]) if instrument else None
    store = SweepStore(out, experiment)
    outcomes = {run.name: saved for run in runs if (saved := store.load(run))}
    resumed, waiting = len(outcomes), [run for run in runs if run.name not in outcomes]

    with dask_workers(scheduler) if scheduler else nullcontext(Workers(shared.jobs)) as workers:
        for run, ending in with_progress(_endings(experiment, waiting, workers), "Sweeping", len(waiting)):
            if isinstance(ending, str):
                failures[run.name] = ending
            else:
                outcomes[run.name] = ending
                store.save(run, ending)
    if not outcomes:
        raise InputError(f"Every run failed. The first: {next(iter(failures.values()))}")

    run_file = {
        "strategy": spec if isinstance(spec, str) else Run.of(spec, {}).spec,
        "study": {"grid": {key: list(map(_stored, values)) for key, values in axes.items()}},
        "settings": experiment.describe(shared) | {"benchmark": instrument and instrument.source},
    }
    used = {run.name: experiment.describe(experiment.feasible(run.settings)) for run in runs}
    return Sweep(run_name(spec, {}), market, points, outcomes, failures, resumed, run_file, used, held)


def _stored(value: object) -> object:
    return value if isinstance(value, int | float) else format_value(value)


def _axis(key: str, values: Sequence[Any]) -> list[Any]:
    """Each value once. Text is read as in a SPEC."""
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise InputError(f"The grid's '{key}' needs a list of values, not {values!r}.")
    texts = []
    for value in values:
        if not can_spell(value):
            raise InputError(
                f"The grid's '{key}' may hold numbers, text, or lists of them, not {type(value).__name__}."
            )
        texts.append(format_value(parse_value(value) if isinstance(value, str) else value))
    return [parse_value(text) for text in dict.fromkeys(texts)]


def _viable_runs(
    strategy: str | Signal, points: Mapping[str, Mapping[str, Any]], market: Market, settings: dict[str, Any]
) -> tuple[list[Run], dict[str, str]]:
    """A point that cannot run alone, for want of history say, must not set the start for the others."""
    runs, errors = [], {}
    for spec, point in points.items():
        try:
            run = Run.of(strategy, settings, point)
            Experiment(market, [run])
            runs.append(run)
        except InputError as error:
            errors[spec] = error
    if not runs:
        raise next(iter(errors.values()))
    return runs, {spec: _describe(error) for spec, error in errors.items()}


def _describe(error: Exception) -> str:
    return str(error).rstrip(".") if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


def _attempt(experiment: Experiment, run: Run) -> RunSummary | str:
    try:
        return experiment.summary(run)
    except Exception as error:  # users' signals may raise anything
        return _describe(error)


def _endings(experiment: Experiment, runs: list[Run], workers: Workers) -> Iterator[tuple[Run, RunSummary | str]]:
    """Each run's outcome, or the reason why it has none. One clustering is in memory at a time."""
    groups: dict[str, list[Run]] = {}
    for run in runs:
        groups.setdefault(repr([job.key for job, _ in run.decider().jobs()]), []).append(run)
    for group in groups.values():
        unfinished = dict(enumerate(group))
        try:
            experiment.fit_ahead(group, workers)
            for position, ending in workers.as_finished(partial(_attempt, experiment), group):
                yield unfinished.pop(position), ending
        except Exception as error:  # the engine failed, or took its worker down
            yield from ((run, _describe(error)) for run in unfinished.values())
