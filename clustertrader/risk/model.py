"""The cluster risk model on windows: fitted at month ends, and carried forward day by day."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from clustertrader.clustering import EngineLike, Peers, Single, make_engine
from clustertrader.clustering.engine import UNCLUSTERED
from clustertrader.clustering.fitting import fitted
from clustertrader.clustering.job import ClusterJob, own_seed
from clustertrader.clustering.robust import median_moves
from clustertrader.market import Lookback, Window
from clustertrader.parallel import one_thread
from clustertrader.risk.factor_risk import FactorRisk
from clustertrader.risk.fit import FIT_DAYS, RiskFit
from clustertrader.risk.volatility import YEAR, daily_volatility

MONTH = 31  # the most sessions by which a fit can precede a decision
UNIVERSE = Lookback(days=YEAR - MONTH)
SPAN = Lookback(days=UNIVERSE.days, up_to=FIT_DAYS)

OUTSIDER_DAYS = 91
DEVIATION_PER_MEDIAN_MOVE = 2.0  # 1.48 for normal returns; stocks have fatter tails
USUAL_STOCK = FactorRisk(np.array([[0.01]]), np.empty((0, 1), int), np.empty((0, 1)), np.array([3e-4]))
"""A daily volatility of 2% and a correlation of 0.25, for a month in which no stock could be fitted."""


class MonthlyFit(NamedTuple):
    day: int
    columns: np.ndarray
    """Where its stocks are in `window.all_tickers`."""
    fit: RiskFit | None
    """None if there is no stock to fit."""


@dataclass
class _Known:
    """What a decision's signal, steps and log would otherwise each work out."""

    month: MonthlyFit
    forecast: FactorRisk | None = None


_known: WeakKeyDictionary[Window, dict[tuple[str, int], _Known]] = WeakKeyDictionary()


class RiskModel:
    """Forecasts the next session's covariance from a window's past alone.

    The correlation is fitted at each month's last session, on one to two years of returns, whatever the day on which
    a run began and whatever the strategy's look-back. Volatilities follow every day.

    Parameters
    ----------
    engine
        An engine or its SPEC. None, "none" and "single" mean no clusters.

    Examples
    --------
    >>> import clustertrader as ct
    >>> market = ct.synthetic_market(40, 2)
    >>> risk = RiskModel().forecast(market.window(market.dates[-1], ct.Lookback(days=5)))
    """

    history = Lookback(days=YEAR, up_to=FIT_DAYS + MONTH)
    """What must exist before the first forecast, and how much more is used where it exists."""

    def __init__(self, engine: EngineLike | None = "peers") -> None:
        self.engine = make_engine("single" if engine is None or engine == "none" else engine)
        self._cluster_job = ClusterJob(self.engine, SPAN)

    def forecast(self, window: Window, columns: np.ndarray | None = None) -> FactorRisk:
        """The daily covariance of `window.tickers`, or of these rising `columns` of `window.all_tickers`.

        A stock that the fit lacks, because it is new or stale, gets the mean exposures and no cluster. Its
        volatility comes from its last three months, and is at least the median stock's.
        """
        month, columns = self._on(window).month, window.columns if columns is None else columns
        risk = USUAL_STOCK if month.fit is None else month.fit.forecast(window.returns_of(month.columns, month.day))
        if np.array_equal(columns, month.columns) and len(columns):
            return risk
        positions, outside = _positions(month.columns, columns)
        taken = risk.take(positions)
        if outside.any():
            moves = median_moves(window.returns_of(columns[outside], window.day - OUTSIDER_DAYS).T)
            deviations = np.sqrt(risk.variances)
            volatility = np.fmax(DEVIATION_PER_MEDIAN_MOVE * moves, np.median(deviations))
            usual = (risk.common / deviations[:, None]).mean(axis=0)
            taken.common[outside] = np.outer(volatility, usual)
            taken.specific[outside] = volatility**2 * (1 - usual @ usual)
            taken.labels[:, outside], taken.loadings[:, outside] = UNCLUSTERED, 0
        return taken

    def shared_forecast(self, window: Window) -> FactorRisk:
        """`forecast`, made once for all who ask on this window. They must not change it."""
        known = self._on(window)
        known.forecast = known.forecast or self.forecast(window)
        return known.forecast

    def book_variance(self, window: Window, weights: np.ndarray) -> float:
        """The next session's variance of a book with `weights` along `window.all_tickers`.

        It is the model's figure or, if more, what the last year's returns of these same weights forecast. A signal
        bets on themes that no factor holds, and an optimiser seeks them out, so the model alone says too little.
        """
        held = np.flatnonzero(weights)
        if not len(held):
            return 0.0
        year_ago = int(window.spanning(Lookback(up_to=YEAR)).days[0])
        past = np.nan_to_num(window.returns_of(held, year_ago)) @ weights[held]
        own = daily_volatility(past[:, None])[0] ** 2
        return max(self.forecast(window, held).variance(weights[held]), float(own))

    def labels(self, window: Window) -> np.ndarray:
        """The engine's clusters along `window.tickers`, with -1 for a stock in none."""
        month = self._on(window).month
        labels = np.full(len(window.all_tickers), UNCLUSTERED)
        if month.fit is not None:
            labels[month.columns] = 0 if type(self.engine) is Single else month.fit.correlation.clusters
        return labels[window.columns]

    def jobs(self, seed: int) -> list[tuple["RiskModel", list[int]]]:
        """What a signal or step that uses this model declares, so that runners fit it ahead and share it."""
        return [(self, self._seeds(seed))]

    @cached_property
    def key(self) -> str:
        return f"risk of {self._cluster_job.key}"

    def span(self, window: Window) -> Window:
        return window.at_month_end(SPAN, UNIVERSE)

    def __call__(self, window: Window, seeds: Sequence[int]) -> dict[int, MonthlyFit]:
        live = ~window.spanning(UNIVERSE).stale
        columns = window.columns[live]
        if not len(columns):
            return dict.fromkeys(seeds, MonthlyFit(window.day, columns, None))
        returns = window.returns_of(columns, int(window.days[0]))
        with one_thread():
            return {
                seed: MonthlyFit(window.day, columns, RiskFit.of(returns, self._clusters(window, live, seed)))
                for seed in seeds
            }

    def _clusters(self, window: Window, live: np.ndarray, seed: int) -> Peers | list[np.ndarray]:
        if type(self.engine) is Peers:
            return self.engine
        return [] if type(self.engine) is Single else [self._cluster_job(window, [seed])[seed][live]]

    def _seeds(self, seed: int) -> list[int]:
        fixed = 0 if type(self.engine) in (Peers, Single) else own_seed(self.engine)
        return [seed if fixed is None else fixed]

    def _on(self, window: Window) -> _Known:
        known, (seed,) = _known.setdefault(window, {}), self._seeds(window.seed)
        if (self.key, seed) not in known:
            known[self.key, seed] = _Known(fitted(self, window, [seed])[0])
        return known[self.key, seed]


def _positions(known: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each of `wanted` is in the sorted `known`, 0 if it is not; and which are not."""
    positions = known.searchsorted(wanted)
    outside = np.append(known, -1)[positions] != wanted
    return np.where(outside, 0, positions), outside
