"""Signed modularity, which chooses its own number of clusters (Traag and Bruggeman, 2009)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import msgspec
import numpy as np

from clustertrader.clustering.dense_leiden import DENSE_EDGES, dense_leiden
from clustertrader.clustering.engine import Engine, Sample
from clustertrader.clustering.graphs import Backend, graph_of, seeded_igraph
from clustertrader.clustering.kmeans import kmeans

START_GROUPS = 200
"""On a dense graph, small groups of similar stocks stand in for Leiden's start from single ones."""


@dataclass(kw_only=True)
class Leiden(Engine):
    """Leiden for the modularity of the positive correlations less that of the negative ones.

    Parameters
    ----------
    resolution
        Higher gives more and smaller clusters.
    backend
        Whose Leiden runs: "igraph", or the slower "leidenalg".

    Examples
    --------
    >>> labels = Leiden(resolution=1.5).fit(returns).labels_  # days by stocks in, one per stock out
    """

    resolution: Annotated[float, msgspec.Meta(gt=0, le=1e4)] = 1.0
    backend: Backend = "igraph"

    usual_residuals = "capm"

    def cluster(self, sample: Sample, seed: int) -> np.ndarray:
        return self.cluster_seeds(sample, [seed])[0]

    def cluster_seeds(self, sample: Sample, seeds: Sequence[int]) -> list[np.ndarray]:
        matrix = self._gains(sample.scores)
        if self.backend == "igraph" and math.comb(sample.stocks, 2) > DENSE_EDGES:
            np.fill_diagonal(matrix, 0)
            starts = {seed: kmeans(sample.scores.T, START_GROUPS, seed)[0] for seed in seeds}
            return [dense_leiden(matrix, None, starts[seed], starts[seed], seed) for seed in seeds]
        first, second = np.triu_indices(sample.stocks, 1)
        gains = matrix[first, second].tolist()
        graph = graph_of(sample.stocks, first, second)
        return [np.array(self._partition(graph, gains, seed).membership) for seed in seeds]

    def _gains(self, scores: np.ndarray) -> np.ndarray:
        """What each pair adds to the objective by sharing a cluster: its correlation beyond what chance gives."""
        gains = scores.T @ scores
        np.fill_diagonal(gains, 0)
        for degrees in (np.maximum(gains, 0).sum(axis=0), np.minimum(gains, 0).sum(axis=0)):
            gains -= np.outer(degrees, degrees * self.resolution / (degrees.sum() or 1))
        return gains

    def _partition(self, graph: Any, gains: list[float], seed: int) -> Any:
        """At resolution zero the Potts model sums the weights within clusters. It alone allows negative ones."""
        if self.backend == "leidenalg":
            import leidenalg

            kind = leidenalg.CPMVertexPartition
            return leidenalg.find_partition(graph, kind, weights=gains, resolution_parameter=0, seed=seed)
        with seeded_igraph(seed):
            return graph.community_leiden("CPM", weights=gains, resolution=0)
