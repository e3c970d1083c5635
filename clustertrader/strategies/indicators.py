"""Indicators for your own `bt.Strategy`."""

from typing import Any

import numpy as np
import pandas as pd

from clustertrader.clustering import make_engine
from clustertrader.clustering.job import ClusterJob, own_seed
from clustertrader.clustering.tracking import ClusterTracker
from clustertrader.execution.cerebro.internals import name_of, parameter_names
from clustertrader.execution.cerebro.market_indicator import MarketIndicator
from clustertrader.market import Lookback, Window
from clustertrader.parameters import reject_unknown
from clustertrader.signals.schedules import make_schedule

__all__ = ["Clusters"]

FEWEST_STOCKS = 4


class Clusters(MarketIndicator):
    """Clusters all of the strategy's named daily feeds, on the past alone. Its line, `count`, is how many it found.

    Parameters
    ----------
    engine
        An engine, or its SPEC.
    lookback_months, lookback_days
        The window, whichever is longer. With neither, it is the engine's usual one, or 12 months.
    schedule, residuals, seed
        As for strategies.
    sectors, membership, factors, index
        As for `SignalStrategy`.

    Attributes
    ----------
    labels : Series
        A cluster number by feed name; empty until the first window is full. A cluster keeps its number over time.

    Examples
    --------
    >>> import backtrader as bt
    >>> class Mine(bt.Strategy):
    ...     def __init__(self):
    ...         self.clusters = Clusters(engine="pca-ward", lookback_months=6)
    ...
    ...     def next(self):
    ...         mates = self.clusters.mates(self.data)
    """

    lines: Any = ("count",)
    params = (
        ("engine", "peers"),
        ("lookback_months", 0),
        ("lookback_days", 0),
        ("schedule", "monthly"),
        ("residuals", "raw"),
        ("seed", 0),
        *((name, None) for name in ("sectors", "membership", "factors", "index")),
    )

    def __init__(self, **unknown: Any) -> None:
        reject_unknown(unknown, parameter_names(self), "parameter of Clusters")
        p, engine = self.p, make_engine(self.p.engine)
        lookback = Lookback(p.lookback_days, p.lookback_months)
        if lookback == Lookback():
            lookback = getattr(engine, "usual_lookback", None) or Lookback(months=12)
        self._job, self._schedule = ClusterJob(engine, lookback, p.residuals), make_schedule(p.schedule)
        self._seed: int = p.seed if (fixed := own_seed(engine)) is None else fixed
        self._tracker = ClusterTracker()
        self._last_day: int | None = None
        self.labels = pd.Series(dtype=int, name="cluster")
        self.watch(sectors=p.sectors, membership=p.membership, factors=p.factors, index=p.index)

    def on_session(self) -> None:
        market, row, day, lookback = self.cursor.market, self.cursor.row, self.cursor.bar.day, self._job.lookback
        if self._last_day is not None and not self._schedule.is_due(market.sessions, day, self._last_day):
            return
        if market.thin[row] or lookback.rows(market, row) is None:
            return
        window = Window(market, row, lookback, Lookback(lookback.days, lookback.months))
        if np.count_nonzero(~window.stale) >= FEWEST_STOCKS:
            found = np.full(len(market.tickers), -1)
            found[window.columns] = self._job(window, [self._seed])[self._seed]
            tracked = pd.Series(self._tracker.add(found), market.tickers, name="cluster")
            self.labels, self._last_day = tracked[tracked >= 0], day

    def next(self) -> None:
        self.lines[0][0] = self.labels.nunique()

    def mates(self, stock: Any) -> list[str]:
        """The names of the others in the cluster of `stock`, a feed or its name."""
        name = stock if isinstance(stock, str) else name_of(stock)
        return [mate for mate in self.labels.index[self.labels == self.labels.get(name, -1)] if mate != name]
