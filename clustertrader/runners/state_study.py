"""Describing a market's states of correlation. It looks at the whole sample, and drives no trades."""

from typing import Any

import numpy as np
import pandas as pd

from clustertrader.clustering.states.model import MarketStates
from clustertrader.errors import InputError
from clustertrader.market import Market, Window
from clustertrader.progress import progress_bar
from clustertrader.reports.state_study import StateStudy
from clustertrader.results.notes import market_notes
from clustertrader.runners.settings import Settings
from clustertrader.runners.study_sample import left_out_notes, whole_period_of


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
    lookback, row = whole_period_of(market, settings.start)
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
    notes = market_notes(market) + left_out_notes(market, window.columns)
    notes.append("These states are fitted on the whole sample. They describe it, and must not drive trades.")
    return StateStudy(market, model, window.dates[model.epoch_days :], axis, trials, notes)
