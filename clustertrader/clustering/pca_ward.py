"""Ward's linkage on principal-component loadings, over a whole period or over sub-periods."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import msgspec
import numpy as np

from clustertrader.clustering import ward
from clustertrader.clustering.correlation import principal_components, standardise
from clustertrader.clustering.engine import UNCLUSTERED, Engine, Sample, check_cluster_count
from clustertrader.errors import InputError
from clustertrader.market.gaps import runs_of
from clustertrader.parameters import Count


@dataclass(kw_only=True)
class PCAWard(Engine):
    """Log returns; unit eigenvectors with eigenvalue above 1 (Kaiser); Euclidean distance; Ward.

    Parameters
    ----------
    k
        A count, or the rule that chooses one from 2 to `max_k`: "elbow", "silhouette" or "gap".
    zero_run
        A stock with this many zero returns in a row is illiquid, and gets the label -1. 0 keeps all.

    Attributes
    ----------
    k_, components_ : int
    eigenvalues_ : ndarray
        Of the correlation matrix, falling.
    loadings_ : list of ndarray of shape (liquid stocks, components)
        One for each period that the distances are taken over.
    distances_, linkage_ : ndarray
        Between the liquid stocks, in the forms of scipy's ``pdist`` and ``linkage``.

    Examples
    --------
    >>> labels = PCAWard(k="silhouette").fit(returns).labels_  # days by stocks in, one per stock out
    """

    k: Count | Literal["elbow", "silhouette", "gap"] = 11
    max_k: Annotated[int, msgspec.Meta(ge=3)] = 20
    zero_run: Annotated[int, msgspec.Meta(ge=0)] = 10

    @property
    def distances_(self) -> np.ndarray:
        return ward.harmonic_distances(self.loadings_)

    def loadings(self, log_returns: np.ndarray) -> list[np.ndarray]:
        """Stocks by components, for each period."""
        values, vectors = principal_components(standardise(log_returns))
        self.eigenvalues_, self.components_ = values, max(1, int(np.count_nonzero(values > 1)))
        return [vectors[:, : self.components_]]

    def cluster(self, sample: Sample, seed: int) -> np.ndarray:
        liquid = np.ones(sample.stocks, bool)
        if self.zero_run:
            columns, _, lengths = runs_of(sample.returns == 0)
            liquid[columns[lengths >= self.zero_run]] = False
        if liquid.sum() < 2:
            raise InputError(f"Too few stocks: {liquid.sum()} lack {self.zero_run} zero returns in a row (zero_run).")
        # A residual can fall below -100%, where a log return does not exist.
        self.loadings_: list[np.ndarray] = self.loadings(np.log1p(np.maximum(sample.returns[:, liquid], -0.99)))
        self.linkage_ = ward.grow(self.loadings_)
        if isinstance(self.k, int):
            self.k_ = check_cluster_count(self.k, int(liquid.sum()))
        else:
            self.k_ = ward.choose_count(self.loadings_, self.linkage_, self.k, self.max_k, seed)
        labels = np.full(sample.stocks, UNCLUSTERED)
        labels[liquid] = ward.cut(self.linkage_, self.k_)
        return labels

    def cluster_seeds(self, sample: Sample, seeds: Sequence[int]) -> list[np.ndarray]:
        if self.k == "gap":
            return super().cluster_seeds(sample, seeds)
        return [self.cluster(sample, 0)] * len(seeds)


@dataclass(kw_only=True)
class PCAWardSubperiods(PCAWard):
    """As pca-ward, on the harmonic mean of the 12 distances from halves, thirds and sevenths.

    Examples
    --------
    >>> labels = PCAWardSubperiods(k=11).fit(returns).labels_  # 21 or more days by stocks in, one per stock out
    """

    def loadings(self, log_returns: np.ndarray) -> list[np.ndarray]:
        if len(log_returns) < 21:
            raise InputError(f"Too little history: sevenths need 21 days, but the window has {len(log_returns)}.")
        periods = [period for parts in (2, 3, 7) for period in np.array_split(log_returns, parts)]
        loadings = [PCAWard.loadings(self, period)[0] for period in periods]
        super().loadings(log_returns)  # leaves the whole period's spectrum on the engine
        return loadings
