"""What every built-in engine shares: checking the input and numbering the clusters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from clustertrader.clustering.correlation import standardise
from clustertrader.errors import InputError
from clustertrader.parallel import one_thread
from clustertrader.parameters import Configurable, Seed

UNCLUSTERED = -1
"""The label of a stock that is left out, as scikit-learn labels noise. Signals do not hold it."""


@dataclass
class Sample:
    """The input of an engine."""

    returns: np.ndarray
    """Days by stocks, finite."""
    tickers: Sequence[Any]
    sectors: np.ndarray | None = None
    """A whole number per stock."""
    count_returns: np.ndarray | None = None
    """Other days of the same stocks from which to choose the cluster count, if that is to differ."""

    @classmethod
    def of(cls, returns: Any, sectors: Any = None) -> Self:
        values = np.asarray(returns, dtype=float)
        if values.ndim != 2 or min(values.shape) < 2:
            raise InputError(f"Returns must be days x stocks, with 2 or more of each, not {values.shape}.")
        if np.isinf(values).any():
            raise InputError("The returns hold an infinite value.")
        tickers = getattr(returns, "columns", range(values.shape[1]))
        if isinstance(sectors, Mapping) or (isinstance(sectors, pd.Series) and hasattr(returns, "columns")):
            sectors = [sectors.get(ticker) for ticker in tickers]
        if sectors is not None:
            if len(sectors) != len(tickers):
                raise InputError(f"There are {len(sectors)} sectors for {len(tickers)} stocks.")
            sectors = pd.factorize(np.asarray(sectors, dtype=object), sort=True, use_na_sentinel=False)[0]
        return cls(np.nan_to_num(values), tickers, sectors)

    @property
    def stocks(self) -> int:
        return self.returns.shape[1]

    @cached_property
    def scores(self) -> np.ndarray:
        """Returns scaled so that ``scores.T @ scores`` is their correlation matrix."""
        return standardise(self.returns)


@dataclass(kw_only=True)
class Engine(Configurable):
    """A scikit-learn style estimator over stocks. Subclasses write `cluster`."""

    seed: Seed | None = None
    """None takes the run's seed, or 0 outside a run."""

    def cluster(self, sample: Sample, seed: int) -> np.ndarray:
        """One whole number per stock."""
        raise NotImplementedError

    def cluster_seeds(self, sample: Sample, seeds: Sequence[int]) -> list[np.ndarray]:
        """Labels for each seed. Engines override this to share the work that no seed affects."""
        return [self.cluster(sample, seed) for seed in seeds]

    def fit(self, returns: Any, sectors: Any = None) -> Self:
        """Set `labels_`, one per column of `returns` (days x stocks), numbered from the largest cluster.

        Missing returns count as zero. `sectors` has one entry per stock, or maps tickers to sectors.
        """
        with one_thread():
            self.labels_ = number_by_size(self.cluster(Sample.of(returns, sectors), self.seed or 0))
        return self

    def fit_predict(self, returns: Any, sectors: Any = None) -> np.ndarray:
        return self.fit(returns, sectors).labels_


def number_by_size(labels: Any) -> np.ndarray:
    """The same partition, numbered from 0 by falling size, ties by first member. -1 stays -1."""
    labels = np.asarray(labels)
    numbered = np.full(len(labels), UNCLUSTERED)
    placed = labels != UNCLUSTERED
    codes = pd.factorize(labels[placed], use_na_sentinel=False)[0]
    numbered[placed] = np.argsort(np.argsort(-np.bincount(codes), kind="stable"))[codes]
    return numbered


def check_cluster_count(k: int, stocks: int) -> int:
    if k > stocks:
        raise InputError(f"Too few stocks: {k} clusters were asked for, but there are {stocks} stocks.")
    return k
