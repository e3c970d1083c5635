"""Signed modularity, which chooses its own number of clusters (Traag and Bruggeman, 2009)."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from clustertrader.clustering.engine import Engine, Sample
from clustertrader.parameters import Positive


def graph_of(size: int, first: np.ndarray, second: np.ndarray) -> Any:
    """An igraph graph with an edge for each pair."""
    import igraph

    # From an iterator igraph builds five times faster than from an array or a list of pairs.
    return igraph.Graph(size, zip(first.tolist(), second.tolist(), strict=True))


@contextmanager
def seeded_igraph(seed: int) -> Iterator[None]:
    """igraph draws from Python's global generator, which is not ours to seed."""
    import igraph

    igraph.set_random_number_generator(random.Random(seed))
    try:
        yield
    finally:
        igraph.set_random_number_generator(random)


@dataclass(kw_only=True)
class Leiden(Engine):
    """Leiden on two layers: modularity of the positive correlations less that of the negative ones."""

    resolution: Positive = 1.0

    def cluster(self, sample: Sample, seed: int) -> np.ndarray:
        import leidenalg

        first, second = np.triu_indices(sample.stocks, 1)
        correlations = (sample.scores.T @ sample.scores)[first, second]
        layers, signs = [], []
        for sign in (1, -1):  # leidenalg refuses negative weights within one layer
            edges = sign * correlations > 0
            if edges.any():
                layer = leidenalg.RBConfigurationVertexPartition(
                    graph_of(sample.stocks, first[edges], second[edges]),
                    weights=np.abs(correlations[edges]).tolist(),
                    resolution_parameter=self.resolution,
                )
                layers.append(layer)
                signs.append(sign)
        if not layers:
            return np.arange(sample.stocks)
        optimiser = leidenalg.Optimiser()
        optimiser.set_rng_seed(seed)
        optimiser.optimise_partition_multiplex(layers, layer_weights=signs)
        return np.array(layers[0].membership)
