"""Engines that embed the correlation graph by eigenvectors and then run k-means.

A+ and A- are the positive and negative parts of the correlation matrix, D their degrees, L = D - A
and N = D^(-1/2) A D^(-1/2). Each problem is restated so that the wanted eigenvalues are the largest.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import msgspec
import numpy as np

from clustertrader.clustering.correlation import WIDE, CountRule, count_clusters, standardise
from clustertrader.clustering.eigen import SignedGraph, top_eigenpairs
from clustertrader.clustering.engine import Engine, Sample, check_cluster_count
from clustertrader.clustering.kmeans import Starts, kmeans
from clustertrader.market import Lookback
from clustertrader.parameters import Count, Share


@dataclass(kw_only=True)
class EmbeddingEngine(Engine):
    """k-means on a few eigenvectors. Subclasses write `eigenpairs`.

    Parameters
    ----------
    k
        A count; "mp" for the eigenvalues above the Marchenko-Pastur edge; or "variance".
    variance
        With ``k="variance"``, the count is that of the eigenvalues that explain this share.
    n_init
        Starts of k-means.

    Attributes
    ----------
    k_ : int
    eigenvalues_ : ndarray of shape (dimensions,)
    embedding_ : ndarray of shape (stocks, dimensions)
    """

    k: Count | CountRule = "mp"
    variance: Share = 0.9
    n_init: Starts = 1

    usual_residuals = "capm"
    usual_lookback = Lookback(days=60)

    def eigenpairs(self, graph: SignedGraph, k: int) -> tuple[np.ndarray, np.ndarray]:
        """The method's eigenvalues, and its eigenvectors as stocks x dimensions."""
        raise NotImplementedError

    def weights(self, values: np.ndarray) -> np.ndarray:
        return np.ones_like(values)

    def cluster_seeds(self, sample: Sample, seeds: Sequence[int]) -> list[np.ndarray]:
        if isinstance(self.k, int):
            k = check_cluster_count(self.k, sample.stocks)
        else:
            scores = sample.scores if sample.count_returns is None else standardise(sample.count_returns)
            k = count_clusters(scores, self.k, self.variance)
        if k == 1:
            return [np.zeros(sample.stocks, int) for _ in seeds]
        self.k_ = k
        self.eigenvalues_, vectors = self.eigenpairs(SignedGraph(sample.scores), k)
        self.embedding_ = vectors * self.weights(self.eigenvalues_)
        points, few = self.embedding_, 0
        if sample.stocks > WIDE:  # the last few points to settle cost a fifth of the time, and gain 0.03%
            points, few = points.astype("float32"), sample.stocks // 500
        return [kmeans(points, k, seed, self.n_init, few)[0] for seed in seeds]

    def cluster(self, sample: Sample, seed: int) -> np.ndarray:
        return self.cluster_seeds(sample, [seed])[0]


@dataclass(kw_only=True)
class Spectral(EmbeddingEngine):
    """Top k eigenvectors of N for the absolute correlations, each times its eigenvalue.

    It takes the `k`, `variance` and `n_init` of `EmbeddingEngine`.

    Examples
    --------
    >>> labels = Spectral(k=10).fit(returns).labels_  # days by stocks in, one per stock out
    """

    def eigenpairs(self, graph: SignedGraph, k: int) -> tuple[np.ndarray, np.ndarray]:
        scale = (graph.positive_degrees + graph.negative_degrees) ** -0.5

        def pencil(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            scaled = vectors * scale
            return (graph.signed(scaled) + 2 * graph.negative(scaled)) * scale, vectors

        return top_eigenpairs(pencil, graph, k)

    def weights(self, values: np.ndarray) -> np.ndarray:
        return values


@dataclass(kw_only=True)
class DividedEmbedding(EmbeddingEngine):
    """Each eigenvector is divided by its eigenvalue."""

    min_divisor: Annotated[float, msgspec.Meta(ge=1e-100, le=1e4)] = 0.3
    """Nearer zero, one coordinate drowns the others, and clusters that were planted are no longer found."""

    def weights(self, values: np.ndarray) -> np.ndarray:
        return 1 / np.maximum(np.abs(values), self.min_divisor)


@dataclass(kw_only=True)
class Laplacian(DividedEmbedding):
    """Bottom k eigenvectors of I - N+ + N-, each divided by its eigenvalue.

    It takes the `k`, `variance` and `n_init` of `EmbeddingEngine`, and `min_divisor`.

    Examples
    --------
    >>> labels = Laplacian(k=10, min_divisor=1e-6).fit(returns).labels_  # days by stocks in, one per stock out
    """

    def eigenpairs(self, graph: SignedGraph, k: int) -> tuple[np.ndarray, np.ndarray]:
        parts = graph.normalised_parts()
        values, vectors = top_eigenpairs(lambda rows: (np.subtract(*parts(rows)), rows), graph, k)
        return 1 - values, vectors


@dataclass(kw_only=True)
class LaplacianSym(EmbeddingEngine):
    """Bottom k eigenvectors of Kunegis's signed Laplacian I - D^(-1/2) C D^(-1/2), D from absolute weights.

    It takes the `k`, `variance` and `n_init` of `EmbeddingEngine`.

    Examples
    --------
    >>> labels = LaplacianSym(k="mp").fit(returns).labels_  # days by stocks in, one per stock out
    """

    def eigenpairs(self, graph: SignedGraph, k: int) -> tuple[np.ndarray, np.ndarray]:
        scale = (graph.positive_degrees + graph.negative_degrees) ** -0.5
        # Past the rank of C every eigenvalue is 1, and its eigenvectors are arbitrary.
        count = min(k, len(graph.scores) - 1)
        values, vectors = top_eigenpairs(lambda rows: (graph.signed(rows * scale) * scale, rows), graph, count)
        return 1 - values, vectors


@dataclass(kw_only=True)
class LaplacianRW(LaplacianSym):
    """Bottom k eigenvectors of Kunegis's random-walk signed Laplacian I - D^(-1) C.

    It takes the `k`, `variance` and `n_init` of `EmbeddingEngine`.

    Examples
    --------
    >>> labels = LaplacianRW(k="variance", variance=0.5).fit(returns).labels_  # days by stocks in, one per stock out
    """

    def eigenpairs(self, graph: SignedGraph, k: int) -> tuple[np.ndarray, np.ndarray]:
        values, vectors = super().eigenpairs(graph, k)
        return values, vectors / np.sqrt(graph.positive_degrees + graph.negative_degrees)[:, None]


@dataclass(kw_only=True)
class Sponge(DividedEmbedding):
    """Bottom k-1 of (L+ + tau D-) v = e (L- + tau D+) v, each divided by its eigenvalue.

    It takes the `k`, `variance` and `n_init` of `EmbeddingEngine`, `tau` and `min_divisor`.

    Examples
    --------
    >>> labels = Sponge(k=10, tau=0.5).fit(returns).labels_  # days by stocks in, one per stock out
    """

    tau: Annotated[float, msgspec.Meta(ge=1e-4, le=1e4)] = 1.0
    """The regulariser. Beyond these bounds it drowns, or is lost in, the solver's single precision."""

    def eigenpairs(self, graph: SignedGraph, k: int) -> tuple[np.ndarray, np.ndarray]:
        diagonal = graph.negative_degrees + self.tau * graph.positive_degrees
        scale = diagonal**-0.5
        tilt = (self.tau - 1) * (graph.positive_degrees - graph.negative_degrees) / diagonal

        def pencil(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            scaled = vectors * scale
            return graph.signed(scaled) * scale + tilt * vectors, vectors - graph.negative(scaled) * scale

        values, vectors = top_eigenpairs(pencil, graph, k - 1)
        return 1 - values, vectors * scale[:, None]


@dataclass(kw_only=True)
class SpongeSym(Sponge):
    """Bottom k-1 of ((1 + tau) I - N+) v = e ((1 + tau) I - N-) v, each divided by its eigenvalue.

    It takes the `k`, `variance` and `n_init` of `EmbeddingEngine`, `tau` and `min_divisor`.

    Examples
    --------
    >>> labels = SpongeSym(k=10, n_init=10).fit(returns).labels_  # days by stocks in, one per stock out
    """

    def eigenpairs(self, graph: SignedGraph, k: int) -> tuple[np.ndarray, np.ndarray]:
        parts, shift = graph.normalised_parts(), 1 + self.tau

        def pencil(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            plus, minus = parts(vectors)
            return (plus - minus) / shift, vectors - minus / shift

        values, vectors = top_eigenpairs(pencil, graph, k - 1)
        return 1 - values, vectors / np.sqrt(shift)
