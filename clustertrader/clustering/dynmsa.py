"""The Dynamic Modularity-Spectral Algorithm (Algorithm 1 of the DynMSA paper)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import takewhile
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np

from clustertrader.clustering.correlation import WIDE, cleaned_loadings
from clustertrader.clustering.dense_leiden import DENSE_EDGES, FEW_EDGES, dense_leiden, move_nodes
from clustertrader.clustering.engine import Engine, Sample
from clustertrader.clustering.graphs import Backend, graph_of, pairs_in, seeded_igraph
from clustertrader.clustering.kmeans import kmeans
from clustertrader.clustering.pca_ward import PCAWard
from clustertrader.clustering.quality import block_means, separation
from clustertrader.errors import InputError
from clustertrader.parameters import Count

ROUNDING = 1e-9  # cleaning pure noise leaves zeros, whose sign is rounding
ALIKE_GROUPS = 40
WIDE_ALIKE_GROUPS, WIDE_ALIKE_COMPONENTS = 15, 30
CROWDED_EDGES = 20_000
PROMISING = 0.5
"""Leiden runs on a crowded graph only if a rough partition of it reaches this share of the best objective."""


class Candidate(NamedTuple):
    threshold: float
    labels: np.ndarray
    objective: float


@dataclass(kw_only=True)
class DynMSA(Engine):
    """Leiden from sectors on the best thresholded graph, then a spectral regrouping of small clusters.

    Parameters
    ----------
    threshold_step
        The spacing of the correlation thresholds that are tried, from 0 to 1.
    clean
        Whether eigenvalues inside the Marchenko-Pastur band become their mean first.
    spectral_step
        Whether to regroup the clusters of at most `small_size` stocks, into `min_groups` to `max_groups` groups.
    backend
        Whose Leiden runs: "igraph", or the paper's slower "leidenalg".

    Attributes
    ----------
    threshold_ : float
    objective_ : float
        Intra minus inter correlation.
    leiden_labels_ : ndarray of shape (stocks,)
        The clusters before the spectral step.
    started_from_ : str
        "sectors", or "pca-ward" where none were given.

    Examples
    --------
    >>> labels = DynMSA().fit(returns, sectors=market.sectors).labels_  # days by stocks in, one per stock out
    """

    threshold_step: Annotated[float, msgspec.Meta(ge=0.001, le=1)] = 0.05
    clean: bool = True
    spectral_step: bool = True
    small_size: Count = 5
    min_groups: Count = 5
    max_groups: Count = 10
    backend: Backend = "igraph"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_groups > self.max_groups:
            raise InputError(f"min_groups={self.min_groups} is more than max_groups={self.max_groups}.")

    def cluster(self, sample: Sample, seed: int) -> np.ndarray:
        start, self.started_from_ = sample.sectors, "sectors"
        if start is None:
            groups = PCAWard(k=min(11, max(2, sample.stocks // 3)), zero_run=0)
            start, self.started_from_ = groups.cluster(sample, seed), "pca-ward"
        start = np.unique(start, return_inverse=True)[1]
        scores = np.asfortranarray(sample.scores)  # its columns are summed for each of thirty partitions
        self.threshold_, labels = self._best_partition(sample.scores, partial(separation, scores), start, seed)
        self.leiden_labels_ = labels
        if self.spectral_step:
            # max keeps the first of equals, so a regrouping must raise the objective to be kept.
            labels = max([labels, *self._regroupings(scores, labels, seed)], key=lambda x: separation(scores, x))
        self.objective_ = separation(scores, labels)
        return labels

    def _best_partition(
        self, scores: np.ndarray, objective: Callable[[np.ndarray], float], start: np.ndarray, seed: int
    ) -> tuple[float, np.ndarray]:
        """The lowest of the thresholds whose communities have the highest objective, and those."""
        loadings = cleaned_loadings(scores) if self.clean else scores.T
        if len(start) > WIDE:
            loadings = loadings.astype("float32")
        matrix = loadings @ loadings.T
        np.fill_diagonal(matrix, 0)
        alike = cache(lambda: self._similar(scores, loadings, seed) * len(start) + start)  # and of one sector

        def candidates(thresholds: list[float]) -> list[Candidate]:
            found = self._partitions(matrix, thresholds, start, alike, seed)
            return [Candidate(threshold, labels, objective(labels)) for threshold, labels in found]

        thresholds = np.arange(0, 1 - 1e-9, self.threshold_step).round(6).tolist()
        crowded = list(takewhile(partial(_is_crowded, matrix), thresholds)) if self.backend == "igraph" else []
        others = candidates(thresholds[len(crowded) :])
        best = max((each.objective for each in others), default=0)
        if best > 0:
            rough = _rough_partitions(matrix, crowded, start, seed)
            crowded = sorted(threshold for threshold, labels in rough if objective(labels) > PROMISING * best)
        winner = max(candidates(crowded) + others, key=lambda each: each.objective)
        return winner.threshold, winner.labels

    def _partitions(
        self, matrix: np.ndarray, thresholds: list[float], start: np.ndarray, alike: Callable[[], np.ndarray], seed: int
    ) -> Iterator[tuple[float, np.ndarray]]:
        """Each threshold, rising, with the communities of its graph."""
        while thresholds and self.backend == "igraph":
            linked = _linked(matrix, thresholds[0])
            if np.count_nonzero(linked) <= 2 * DENSE_EDGES:
                break
            yield thresholds.pop(0), dense_leiden(linked.view("uint8"), _degrees(linked), start, alike(), seed)
        for threshold, graph in _thinning_graph(matrix, thresholds):
            yield threshold, self._leiden(graph, start, seed)

    def _similar(self, scores: np.ndarray, loadings: np.ndarray, seed: int) -> np.ndarray:
        if len(loadings) <= WIDE:
            return kmeans(scores.T, ALIKE_GROUPS, seed)[0]
        return kmeans(loadings[:, :WIDE_ALIKE_COMPONENTS] if self.clean else loadings, WIDE_ALIKE_GROUPS, seed)[0]

    def _leiden(self, graph: Any, start: np.ndarray, seed: int) -> np.ndarray:
        if not graph.ecount():
            return start
        if self.backend == "leidenalg":
            import leidenalg

            kind = leidenalg.ModularityVertexPartition
            found = leidenalg.find_partition(graph, kind, initial_membership=start.tolist(), seed=seed)
        else:
            with seeded_igraph(seed):
                found = graph.community_leiden("modularity", initial_membership=start.tolist(), n_iterations=2)
        return np.array(found.membership)

    def _regroupings(self, scores: np.ndarray, labels: np.ndarray, seed: int) -> Iterator[np.ndarray]:
        """Spectral clusterings whose nodes are the small clusters, by their mean correlations (eq. 16)."""
        small = np.flatnonzero(np.bincount(labels) <= self.small_size)
        if len(small) <= self.min_groups:
            return
        similarity = np.maximum(block_means(scores, labels)[np.ix_(small, small)], 1e-9)
        np.fill_diagonal(similarity, 0)
        scale = similarity.sum(axis=1) ** -0.5
        vectors = np.linalg.eigh(similarity * scale * scale[:, None])[1][:, ::-1] * scale[:, None]
        for groups in range(self.min_groups, min(self.max_groups, len(small)) + 1):
            merged = np.arange(labels.max() + 1)
            merged[small] = len(merged) + kmeans(vectors[:, :groups], groups, seed, starts=10)[0]
            yield merged[labels]


def _linked(matrix: np.ndarray, threshold: float) -> np.ndarray:
    return matrix > max(threshold, ROUNDING)


def _degrees(linked: np.ndarray) -> np.ndarray:
    return np.bitwise_count(np.packbits(linked, axis=1)).sum(axis=1)  # a tenth of a plain sum's time


def _is_crowded(matrix: np.ndarray, threshold: float) -> bool:
    """Whether a quarter of all pairs are linked, and no stock or small group stands apart.

    Such graphs cost Leiden most of its time, and fall into a few large communities, which seldom win.
    """
    linked = _linked(matrix, threshold)
    degrees = _degrees(linked)
    weak = np.flatnonzero(degrees < FEW_EDGES)
    apart = not degrees.all() or linked[np.ix_(weak, weak)].any()
    return not apart and degrees.sum() > max(matrix.size / 4, 2 * CROWDED_EDGES)


def _rough_partitions(
    matrix: np.ndarray, thresholds: list[float], labels: np.ndarray, seed: int
) -> Iterator[tuple[float, np.ndarray]]:
    """Leiden's first step alone at each threshold, falling, and each from the communities of the one before."""
    random = np.random.default_rng(seed)
    for threshold in reversed(thresholds):
        linked = _linked(matrix, threshold)
        labels = move_nodes(linked.view("uint8"), _degrees(linked).astype(float), labels, random)
        yield threshold, labels


def _thinning_graph(matrix: np.ndarray, thresholds: list[float]) -> Iterator[tuple[float, Any]]:
    """One graph, thinned for each threshold that changes it, which is far cheaper than building each anew."""
    if not thresholds:
        return
    first, second = pairs_in(_linked(matrix, thresholds[0]))
    strengths = matrix[first, second]
    graph = graph_of(len(matrix), first, second)
    yield thresholds[0], graph
    for threshold in thresholds[1:]:
        weak = strengths <= threshold
        if weak.any():
            graph.delete_edges(np.flatnonzero(weak).tolist())
            strengths = strengths[~weak]
            yield threshold, graph
