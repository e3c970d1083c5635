"""A signal over clusters."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from clustertrader.clustering import EngineLike, make_engine
from clustertrader.clustering.fitting import WindowJob, fitted
from clustertrader.clustering.job import ClusterJob, own_seed
from clustertrader.errors import InputError
from clustertrader.market import Window
from clustertrader.signals.signal import Signal, Weights, along


@dataclass(kw_only=True)
class ClusterSignal(Signal):
    """Subclasses set `engine` and `lookback`, and write `weights_from`.

    Keeping clusters apart from weights lets dates be clustered in parallel, lets a sweep share the labels, and
    gives `compare` its controls.

    Examples
    --------
    >>> import pandas as pd
    >>> from clustertrader import Lookback
    >>> class EqualClusters(ClusterSignal):
    ...     engine = "pca-ward"
    ...     lookback = Lookback(months=6)
    ...
    ...     def weights_from(self, window, labels):
    ...         placed = pd.Series(labels, window.tickers)[labels >= 0]
    ...         return 1 / placed.map(placed.value_counts()) / placed.nunique()
    """

    engine: EngineLike | None = None
    """An engine, or its SPEC."""

    partitions = 1
    """How many seeds it clusters with. `merge` joins their weights."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.engine = make_engine(type(self).engine if self.engine is None else self.engine)

    @property
    def cluster_job(self) -> ClusterJob:
        return ClusterJob(self.engine, self.lookback)

    def weights_from(self, window: Window, labels: np.ndarray) -> Weights:
        """Weights, as for `weights`. `labels` has a number for each of `window.tickers`, from 0 for the largest
        cluster; -1 marks a stock that was left out.
        """
        raise InputError(f"{type(self).__name__} must have a weights_from(window, labels) method.")

    def merge(self, books: list[np.ndarray]) -> np.ndarray:
        """One book from those of several `partitions`."""
        return np.mean(books, axis=0)

    def seeds(self, seed: int) -> list[int]:
        """From the run's seed, unless the engine has its own."""
        fixed = own_seed(self.engine)
        first = (seed if fixed is None else fixed) * self.partitions
        return [(first + offset) % 2**31 for offset in range(self.partitions)]

    def jobs(self, seed: int) -> list[tuple[WindowJob[Any], list[int]]]:
        return [(self.cluster_job, self.seeds(seed))]

    def _partitions(self, window: Window) -> list[np.ndarray]:
        return [labels.astype(int) for labels in fitted(self.cluster_job, window, self.seeds(window.seed))]

    def labels(self, window: Window) -> np.ndarray:
        return self._partitions(window)[0]

    def weights(self, window: Window) -> np.ndarray:
        name, partitions = type(self).__name__, self._partitions(window)
        books = [along(window.tickers, self.weights_from(window, labels), name, window) for labels in partitions]
        return books[0] if len(books) == 1 else self.merge(books)

    @property
    def min_stocks(self) -> int:  # type: ignore[override]
        k = getattr(self.engine, "k", None)
        return max(4, k if isinstance(k, int) else 0)

    def usable_stocks(self, window: Window) -> int:
        return int(np.count_nonzero(~window.stale))
