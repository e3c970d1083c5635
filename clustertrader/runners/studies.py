"""Describing a market: its clusters and its states. These look at whole samples, and drive no trades."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from clustertrader.clustering import ENGINES, Leiden, make_engine
from clustertrader.clustering.fitting import map_windows
from clustertrader.clustering.job import ClusterJob, own_seed
from clustertrader.clustering.residuals import ResidualModel
from clustertrader.clustering.spectral import EmbeddingEngine
from clustertrader.clustering.states.model import MarketStates
from clustertrader.errors import InputError, some
from clustertrader.market import Lookback, Market, Window
from clustertrader.market.calendar import to_day, to_text
from clustertrader.parallel import Workers
from clustertrader.parameters import Count, checked
from clustertrader.progress import progress_bar
from clustertrader.reports.cluster_study import ClusterStudy
from clustertrader.reports.state_study import StateStudy
from clustertrader.results.cluster_study import Snapshot, observe
from clustertrader.results.notes import market_notes
from clustertrader.runners.settings import Settings

MIN_STOCKS = 4


def clusters(
    engine: Any,
    market: Market,
    *,
    lookback_months: int | Sequence[int] = 12,
    whole_period: bool = False,
    residuals: ResidualModel | None = None,
    start: Any = None,
    end: Any = None,
    seed: int = 0,
    jobs: int | None = None,
) -> ClusterStudy:
    """Cluster at each month end from `start`, for each look-back; or once, on all days from `start` to `end`.

    Engines for signed graphs get CAPM residuals by default, and the others raw returns.
    """
    settings, model = Settings(start=start, end=end, seed=seed, jobs=jobs), make_engine(engine)
    name = engine if isinstance(engine, str) else ENGINES.name_of(model)
    default = "capm" if isinstance(model, EmbeddingEngine | Leiden) else "raw"
    residuals = checked("residuals", residuals or default, ResidualModel)
    fixed = own_seed(model)
    seed = settings.seed if fixed is None else fixed
    market = market if settings.end is None else market.until(settings.end)
    if whole_period:
        lookback, row = _whole_period(market, settings.start)
        plans = {"whole period": (lookback, [row])}
    else:
        spans = [Lookback(months=checked("lookback_months", n, Count)) for n in np.atleast_1d(lookback_months)]
        plans = {str(span): (span, _month_ends(market, span, settings.start)) for span in spans}

    snapshots = {}
    for label, (lookback, rows) in plans.items():
        task = partial(_snapshot, ClusterJob(model, lookback, residuals), seed)
        # The last date is left for this process, which needs its details too.
        snapshots[label] = map_windows(task, market, rows[:-1], lookback, lookback, Workers(settings.jobs))
    windows = [Window(market, rows[-1], lookback) for lookback, rows in plans.values()]
    latest = [
        observe(ClusterJob(model, span, residuals), seed, w)
        for w, (span, _) in zip(windows, plans.values(), strict=True)
    ]
    for earlier, (snapshot, _) in zip(snapshots.values(), latest, strict=True):
        earlier.append(snapshot)
    notes = market_notes(market, f"engine={ENGINES.name_of(model)}") + _left_out(market, latest[0][1].columns)
    return ClusterStudy(name, market, residuals, snapshots, latest[0][1], notes)


def _snapshot(cluster_job: ClusterJob, seed: int, window: Window) -> Snapshot:
    return observe(cluster_job, seed, window)[0]


def _usable(window: Window) -> int:
    return int(np.count_nonzero(~window.stale))


def _month_ends(market: Market, lookback: Lookback, start: str | None) -> list[int]:
    rows = [
        row
        for row in market.full_rows.tolist()
        if (start is None or market.days[row] >= to_day(start))
        and market.ends_month(row)
        and lookback.rows(market, row) is not None
    ]
    if not rows:
        raise InputError(
            f"Too little history: no month end {'from the start ' * bool(start)}has {lookback} of prices before it. "
            f"They run from {to_text(market.days[0])} to {to_text(market.days[-1])}; "
            "see `lookback_months=` and `whole_period=True`."
        )
    rows = [row for row in rows if _usable(Window(market, row, lookback)) >= MIN_STOCKS]
    if not rows:
        raise InputError(f"Too few stocks: clustering needs {MIN_STOCKS} that are eligible at a month end.")
    return rows


def _whole_period(market: Market, start: str | None) -> tuple[Lookback, int]:
    rows = market.full_rows if start is None else market.full_rows[market.days[market.full_rows] >= to_day(start)]
    if len(rows) < 5:
        raise InputError(f"Too little history: the period has {len(rows)} sessions.")
    lookback = Lookback(days=len(rows) - 1)
    usable = _usable(Window(market, rows[-1], lookback))
    if usable < MIN_STOCKS:
        raise InputError(
            f"Too few stocks: {usable} have 95% of the period's closes, and {MIN_STOCKS} are needed. See `start=`."
        )
    return lookback, int(rows[-1])


def _left_out(market: Market, columns: np.ndarray) -> list[str]:
    names = market.tickers.delete(columns).tolist()
    cause = "for missing, stale or illiquid prices or as non-members"
    return [f"Left out at the last date, {cause}: {len(names)} stocks ({some(names)})."] if names else []


def states(
    market: Market, *, search: bool = False, start: Any = None, end: Any = None, **parameters: Any
) -> StateStudy:
    """Group the epochs from `start` to `end` into states. The other keywords are those of `MarketStates`.

    With `search`, k and the exponent are chosen as the pair least sensitive to the k-means start.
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
