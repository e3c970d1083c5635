"""A covariance matrix kept as factors plus a diagonal."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class FactorRisk:
    """``covariance = exposures @ exposures.T + diag(specific)``, for independent factors of unit variance.

    Every stock is exposed to a few common factors, and to one cluster factor in each partition.

    Examples
    --------
    >>> risk = ct.risk.fit_correlation(returns.to_numpy())
    >>> weights = np.ones(returns.shape[1])
    >>> bool(np.isclose(risk.variance(weights), weights @ risk.covariance() @ weights))
    True
    """

    common: np.ndarray
    """Stocks by components; the first is the market."""
    labels: np.ndarray
    """Partitions by stocks: the stock's cluster, numbered from 0 in each partition, or -1 for none."""
    loadings: np.ndarray
    """Partitions by stocks: the exposure to that cluster's factor, 0 for none."""
    specific: np.ndarray
    """The variance that each stock shares with no other. It is positive."""

    @cached_property
    def cluster_exposures(self) -> "csr_array":
        """Stocks by cluster factors, sparse: each partition's clusters in turn."""
        from scipy.sparse import csr_array

        counts = self.labels.max(axis=1, initial=-1) + 1
        partitions, stocks = np.nonzero(self.loadings)
        factors = self.labels[partitions, stocks] + (np.cumsum(counts) - counts)[partitions]
        return csr_array((self.loadings[partitions, stocks], (stocks, factors)), (len(self.specific), counts.sum()))

    @cached_property
    def exposures(self) -> np.ndarray:
        """Stocks by all factors, dense: `common`, then `cluster_exposures`."""
        return np.hstack([self.common, self.cluster_exposures.toarray()])

    @property
    def clusters(self) -> np.ndarray:
        """Each stock's label in the first partition, which is the engine's own; -1 throughout if there is none."""
        return self.labels[0] if len(self.labels) else np.full(len(self.specific), -1)

    @cached_property
    def variances(self) -> np.ndarray:
        """Each stock's own variance: the covariance's diagonal."""
        return np.einsum("ij,ij->i", self.common, self.common) + (self.loadings**2).sum(axis=0) + self.specific

    def times(self, weights: np.ndarray) -> np.ndarray:
        """``covariance @ weights`` for one weight per stock, in linear time."""
        product = self.common @ (weights @ self.common) + self.specific * weights
        for labels, loadings in zip(self.labels + 1, self.loadings, strict=True):
            product += loadings * np.bincount(labels, loadings * weights)[labels]
        return product

    def variance(self, weights: np.ndarray) -> float:
        """``weights @ covariance @ weights``."""
        return float(weights @ self.times(weights))

    def betas(self, market: np.ndarray | None = None) -> np.ndarray:
        """Each stock's beta to the book with the weights `market`, by default equal ones."""
        if market is None:
            market = np.ones(len(self.specific)) / len(self.specific)
        covariances = self.times(market)
        return covariances / (market @ covariances)

    def solve(self, values: np.ndarray) -> np.ndarray:
        """``inverse(covariance) @ values`` for one value per stock, by Woodbury's identity."""
        scaled = self.exposures / self.specific[:, None]
        core = self.exposures.T @ scaled + np.eye(scaled.shape[1])
        return values / self.specific - scaled @ np.linalg.solve(core, values @ scaled)

    def take(self, stocks: np.ndarray) -> Self:
        """The model of some of the stocks, given as positions or a mask."""
        return type(self)(self.common[stocks], self.labels[:, stocks], self.loadings[:, stocks], self.specific[stocks])

    def scaled(self, volatility: np.ndarray) -> Self:
        """With each stock's returns multiplied by its `volatility`: a correlation becomes a covariance."""
        common, specific = self.common * volatility[:, None], self.specific * volatility**2
        return type(self)(common, self.labels, self.loadings * volatility, specific)

    def covariance(self) -> np.ndarray:
        """The matrix of stocks by stocks, for libraries that need one."""
        return self.exposures @ self.exposures.T + np.diag(self.specific)
