"""Describing a market: its clusters and its states. These look at whole samples, and drive no trades."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from clustertrader.clustering import ENGINES, Clusterer, Engine, EngineLike, make_engine
from clustertrader.clustering.fitting import map_windows
from clustertrader.clustering.job import ClusterJob, own_seed
from clustertrader.clustering.naming import UNKNOWN_SECTOR
from clustertrader.clustering.residuals import ResidualModel
from clustertrader.clustering.states.model import MarketStates
from clustertrader.errors import InputError, some
from clustertrader.market import Lookback, Market, Window
from clustertrader.market.calendar import to_day, to_text
from clustertrader.parallel import Workers
from clustertrader.parameters import Count, checked, defaults_of, parameters_of
from clustertrader.progress import progress_bar
from clustertrader.reports.cluster_study import ClusterStudy
from clustertrader.reports.state_study import StateStudy
from clustertrader.results.cluster_series import ClusterSeries, Detail, Snapshot, observe
from clustertrader.results.notes import market_notes
from clustertrader.runners.settings import Settings
from clustertrader.specs import format_spec, parse_spec

MIN_STOCKS = 4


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
    names = _distinct([plan.name for plan in plans])
    series, details = zip(*(_follow(*pair, market, settings) for pair in zip(names, plans, strict=True)), strict=True)
    if len(details[0].columns) < 2:
        raise InputError(f"On {series[0].dates[-1]:%Y-%m-%d}, {names[0]} left the stocks without any cluster.")
    notes = market_notes(market, [plan.job.engine for plan in plans])
    notes += _sectorless(market, details[0].columns) + _left_out(market, details[0].columns)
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
        lookback, row = _whole_period(market, start)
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


def _distinct(names: list[str]) -> list[str]:
    return [f"{name} ({names[:n].count(name) + 1})" if name in names[:n] else name for n, name in enumerate(names)]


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


def _usable(window: Window) -> int:
    return int(np.count_nonzero(~window.stale))


def _rows_from(market: Market, start: str | None) -> np.ndarray:
    rows = market.full_rows if start is None else market.full_rows[market.days[market.full_rows] >= to_day(start)]
    if not len(rows):
        raise InputError(f"There are no prices from `start={start}` on: they end on {to_text(market.days[-1])}.")
    return rows


def _month_ends(market: Market, lookback: Lookback, start: str | None) -> list[int]:
    """Those with enough history and stocks; failing any, the last date."""
    sessions = _rows_from(market, start).tolist()
    if lookback.rows(market, sessions[-1]) is None:
        raise InputError(
            f"Too little history: clustering needs {lookback} of prices, but they run from "
            f"{to_text(market.days[0])} to {to_text(market.days[-1])}. See `lookback_months=` and `whole_period=True`."
        )
    ends = [row for row in sessions if market.ends_month(row) and lookback.rows(market, row) is not None]
    for rows in (ends, sessions[-1:]):
        if usable := [row for row in rows if _usable(Window(market, row, lookback)) >= MIN_STOCKS]:
            return usable
    raise InputError(f"Too few stocks: clustering needs {MIN_STOCKS} that are eligible on one date.")


def _whole_period(market: Market, start: str | None) -> tuple[Lookback, int]:
    rows = _rows_from(market, start)
    if len(rows) < 5:
        raise InputError(f"Too little history: the period has {len(rows)} sessions.")
    lookback = Lookback(days=len(rows) - 1)
    usable = _usable(Window(market, rows[-1], lookback))
    if usable < MIN_STOCKS:
        raise InputError(
            f"Too few stocks: {usable} have 95% of the period's closes, and {MIN_STOCKS} are needed. See `start=`."
        )
    return lookback, int(rows[-1])


def _sectorless(market: Market, columns: np.ndarray) -> list[str]:
    count = 0 if market.sectors is None else int((market.sectors.iloc[columns] == UNKNOWN_SECTOR).sum())
    return [f"{count} stocks without a sector count as one, which lowers the score of sectors."] if count else []


def _left_out(market: Market, columns: np.ndarray) -> list[str]:
    names = market.tickers.delete(columns).tolist()
    cause = "for missing, stale or illiquid prices or as outside the universe"
    return [f"Left out at the last date, {cause}: {len(names)} stocks ({some(names)})."] if names else []


def states(
    market: Market, *, search: bool = False, start: Any = None, end: Any = None, **parameters: Any
) -> StateStudy:
    """Group the epochs from `start` to `end` into states of correlation.

    Parameters
    ----------
    search
        Choose `k` and `exponent` as the pair least sensitive to the k-means start.
    **parameters
        Those of `MarketStates`: `k`, `variant`, `epoch_days`, `exponent`, `n_init` and `seed`.

    Examples
    --------
    >>> study = states(market, k=4)
    >>> by_day, transitions, chart = study.states, study.transitions, study.plot("mean correlation")
    """
    settings, model = Settings(start=start, end=end), MarketStates().set_params(**parameters)
    if market.sectors is None and model.variant == "guhr":
        raise InputError("Guhr states need a sector table: pass `sectors=`, or use `variant='pearson'`.")
    market = market if settings.end is None else market.until(settings.end)
    lookback, row = _whole_period(market, settings.start)
    window = Window(market, row, lookback)
    named = np.full(len(window.columns), "All") if window.sectors is None else window.sectors.to_numpy(str)
    order = np.argsort(named, kind="stable")
    names, sectors = np.unique(named[order], return_inverse=True)
    log_returns = window.log_return_values[:, order]
    trials = model.search(log_returns, sectors) if search else None
    if trials is not None:
        best = trials.loc[trials["spread"].idxmin()]
        model.set_params(k=int(best["k"]), exponent=float(best["exponent"]))
    with progress_bar("Finding states"):
        model.fit(log_returns, sectors)
    axis = pd.Index(names) if model.variant == "guhr" else window.tickers[order]
    notes = market_notes(market) + _left_out(market, window.columns)
    notes.append("These states are fitted on the whole sample. They describe it, and must not drive trades.")
    return StateStudy(market, model, window.dates[model.epoch_days :], axis, trials, notes)
