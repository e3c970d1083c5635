"""Describing a market's clusters, month by month. It drives no trades."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from clustertrader.clustering import ENGINES, Clusterer, Engine, EngineLike, make_engine
from clustertrader.clustering.fitting import map_windows
from clustertrader.clustering.job import ClusterJob, own_seed
from clustertrader.clustering.naming import UNKNOWN_SECTOR
from clustertrader.clustering.residuals import ResidualModel
from clustertrader.errors import InputError
from clustertrader.market import Lookback, Market, Window
from clustertrader.market.calendar import to_text
from clustertrader.parallel import Workers
from clustertrader.parameters import Count, checked, defaults_of, parameters_of
from clustertrader.reports.cluster_study import ClusterStudy
from clustertrader.results.cluster_series import ClusterSeries, Detail, Snapshot, observe
from clustertrader.results.notes import market_notes
from clustertrader.runners.numbering import numbered_apart
from clustertrader.runners.settings import Settings
from clustertrader.runners.study_sample import MIN_STOCKS, left_out_notes, rows_from, usable_stocks, whole_period_of
from clustertrader.specs import format_spec, parse_spec


def clusters(
    engine: EngineLike | Sequence[EngineLike],
    market: Market,
    *,
    lookback_months: int | Sequence[int] | None = None,
    whole_period: bool = False,
    residuals: ResidualModel | None = None,
    start: Any = None,
    end: Any = None,
    seed: int = 0,
    jobs: int | None = None,
) -> ClusterStudy:
    """Cluster at each month end, and score the clusters on the sessions that follow, beside sectors and chance.

    Parameters
    ----------
    engine
        An engine or its SPEC, or a list of them. A SPEC may have its own `lookback_months` and `residuals`.
    lookback_months
        One look-back or several. By default each engine gets the one that it is meant for.
    whole_period
        Cluster once instead, on all days from `start` to `end`.
    residuals
        What to cluster. By default "capm" for the engines of signed graphs, and "raw" returns for the others.
    start, end
        The first date to cluster on, and the last price to use. With no month end between, the last date serves.

    Examples
    --------
    >>> study = clusters(["peers", "dynmsa"], market)
    >>> scores, members, chart = study.scores, study.members, study.plot("network")
    """
    settings = Settings(start=start, end=end, seed=seed, jobs=jobs)
    market = market if settings.end is None else market.until(settings.end)
    engines = [engine] if isinstance(engine, str) or not isinstance(engine, Sequence) else engine
    plans: list[_StudyPlan] = []
    for each in engines:
        plans += _plans(each, market, settings.start, lookback_months, residuals, whole_period)
    if not plans:
        raise InputError("Name at least one engine and one look-back.")
    names = numbered_apart([plan.name for plan in plans])
    series, details = zip(*(_follow(*pair, market, settings) for pair in zip(names, plans, strict=True)), strict=True)
    if len(details[0].columns) < 2:
        raise InputError(f"On {series[0].dates[-1]:%Y-%m-%d}, {names[0]} left the stocks without any cluster.")
    notes = market_notes(market, [plan.job.engine for plan in plans])
    notes += _sectorless(market, details[0].columns) + left_out_notes(market, details[0].columns)
    return ClusterStudy(market, list(series), details[0], settings.seed, notes)


class _StudyPlan(NamedTuple):
    """One engine at one look-back."""

    name: str
    engine: str
    span: str
    job: ClusterJob
    rows: list[int]


def _plans(
    engine: EngineLike, market: Market, start: str | None, months: object, residuals: object, whole_period: bool
) -> list[_StudyPlan]:
    if isinstance(engine, str):
        kind, values = parse_spec(engine)
        # A strategy's SPEC takes these two, so users write them here as well.
        own = {key: values.pop(key) for key in list(values) if key in defaults_of(ENGINES.find(kind))}
        months, residuals = values.pop("lookback_months", months), values.pop("residuals", residuals)
        name, model = engine, ENGINES.build(kind, values | own)
    else:
        model = make_engine(engine)
        name = _name(model)
    usual = model if isinstance(model, Engine) else Engine
    job = partial(ClusterJob, model, residuals=checked("residuals", residuals or usual.usual_residuals, ResidualModel))
    if whole_period:
        lookback, row = whole_period_of(market, start)
        return [_StudyPlan(name, name, "whole period", job(lookback), [row])]
    if months is None:
        lookbacks = [usual.usual_lookback]
    else:
        counts = (checked("lookback_months", count, Count) for count in np.array(months, object).ravel())
        lookbacks = [Lookback(months=count) for count in dict.fromkeys(counts)]
    plans = []
    for lookback in lookbacks:
        span = f"{lookback.days} to {lookback.up_to} sessions" if lookback.up_to else str(lookback)
        rows = _month_ends(market, _required(lookback), start)
        plans.append(_StudyPlan(f"{name}, {span}" if lookbacks[1:] else name, name, span, job(lookback), rows))
    return plans


def _required(lookback: Lookback) -> Lookback:
    """The history that a date, and a stock, must have."""
    return replace(lookback, up_to=0)


def _name(engine: Clusterer) -> str:
    """Its SPEC, with the plain parameters that differ from their defaults."""
    kind = ENGINES.name_of(engine) if type(engine) in ENGINES.built_in.values() else type(engine).__name__
    defaults = defaults_of(type(engine))
    plain = {key: value for key, value in parameters_of(engine).items() if isinstance(value, int | float | str)}
    return format_spec(kind, {key: value for key, value in plain.items() if value != defaults[key]})


def _follow(name: str, plan: _StudyPlan, market: Market, settings: Settings) -> tuple[ClusterSeries, Detail]:
    fixed = own_seed(plan.job.engine)
    seed = settings.seed if fixed is None else fixed
    lookback, universe = plan.job.lookback, _required(plan.job.lookback)
    # The last date is left for this process, which needs its details too.
    *earlier, last = plan.rows
    task = partial(_snapshot, plan.job, seed)
    snapshots = map_windows(task, market, earlier, lookback, universe, Workers(settings.jobs))
    latest, detail = observe(plan.job, seed, Window(market, last, lookback, universe))
    return ClusterSeries(name, plan.engine, plan.span, plan.job.residuals, market, [*snapshots, latest]), detail


def _snapshot(cluster_job: ClusterJob, seed: int, window: Window) -> Snapshot:
    return observe(cluster_job, seed, window)[0]


def _month_ends(market: Market, lookback: Lookback, start: str | None) -> list[int]:
    """Those with enough history and stocks; failing any, the last date."""
    sessions = rows_from(market, start).tolist()
    if lookback.rows(market, sessions[-1]) is None:
        raise InputError(
            f"Too little history: clustering needs {lookback} of prices, but they run from "
            f"{to_text(market.days[0])} to {to_text(market.days[-1])}. See `lookback_months=` and `whole_period=True`."
        )
    ends = [row for row in sessions if market.ends_month(row) and lookback.rows(market, row) is not None]
    for rows in (ends, sessions[-1:]):
        if usable := [row for row in rows if usable_stocks(Window(market, row, lookback)) >= MIN_STOCKS]:
            return usable
    raise InputError(f"Too few stocks: clustering needs {MIN_STOCKS} that are eligible on one date.")


def _sectorless(market: Market, columns: np.ndarray) -> list[str]:
    count = 0 if market.sectors is None else int((market.sectors.iloc[columns] == UNKNOWN_SECTOR).sum())
    return [f"{count} stocks without a sector count as one, which lowers the score of sectors."] if count else []
