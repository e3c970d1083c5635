"""Signed modularity, which chooses its own number of clusters (Traag and Bruggeman, 2009)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from clustertrader.clustering.engine import Engine, Sample
from clustertrader.clustering.graphs import Backend, graph_of, seeded_igraph
from clustertrader.parameters import Positive


@dataclass(kw_only=True)
class Leiden(Engine):
    """Leiden for the modularity of the positive correlations less that of the negative ones."""

    resolution: Positive = 1.0
    backend: Backend = "igraph"

    def cluster(self, sample: Sample, seed: int) -> np.ndarray:
        return self.cluster_seeds(sample, [seed])[0]

    def cluster_seeds(self, sample: Sample, seeds: Sequence[int]) -> list[np.ndarray]:
        first, second = np.triu_indices(sample.stocks, 1)
        gains = self._gains(sample.scores)[first, second].tolist()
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
