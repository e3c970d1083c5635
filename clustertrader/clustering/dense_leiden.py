"""Leiden for modularity on a graph of millions of edges, where igraph would spend seconds on each pass.

Leiden moves single nodes, then parts of communities. Here the first step runs on the adjacency matrix, and
igraph does the second, on a small graph whose nodes are those parts and whose modularity is the same.
"""

import numpy as np

from clustertrader.clustering.graphs import graph_of, seeded_igraph

DENSE_EDGES = 200_000
"""Graphs with more take this route. None has, up to 632 stocks."""
ITERATIONS = 2  # as igraph and leidenalg do
FEW_EDGES = 30
"""A node with fewer is a part by itself, so that small communities can still break away."""


def dense_leiden(
    adjacency: np.ndarray, degrees: np.ndarray | None, start: np.ndarray, alike: np.ndarray, seed: int
) -> np.ndarray:
    """Communities of a symmetric, loop-free matrix, from `start`. Nodes of one `alike` label may form a part.

    `degrees` give modularity's null model. Without them, the weights have had it taken off already.
    """
    if degrees is None:
        degrees = np.zeros(len(start))
    else:
        alike = np.where(degrees < FEW_EDGES, alike.max() + 1 + np.arange(len(alike)), alike)
    labels, degrees, random = start, degrees.astype(float), np.random.default_rng(seed)
    for _ in range(ITERATIONS):
        labels = _move_nodes(adjacency, degrees, labels, random)
        labels = _move_parts(adjacency, degrees, labels, _numbered(alike * (labels.max() + 1) + labels), seed)
    return labels


def _numbered(labels: np.ndarray) -> np.ndarray:
    return np.unique(labels, return_inverse=True)[1]


def _summed(rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The sum of the rows of each label."""
    from scipy.sparse import csr_array

    return csr_array((np.ones(len(labels), rows.dtype), (labels, np.arange(len(labels))))) @ rows


def _move_nodes(
    adjacency: np.ndarray, degrees: np.ndarray, labels: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Move nodes in random order, each to its best community, until none gains."""
    labels, nodes, shares = labels.copy(), np.arange(len(labels)), degrees / (degrees.sum() or 1)
    links, totals = _summed(adjacency, labels), np.bincount(labels, degrees)
    # A community's total counts the node itself, which is no reason to leave.
    loyalty = degrees * shares + 1e-9
    while True:
        gains = links - np.outer(totals, shares)
        best, staying = gains.max(axis=0), gains[labels, nodes] + loyalty
        restless = np.flatnonzero(np.maximum(best, 0) > staying)
        if not len(restless):
            return _numbered(labels)
        loners = int((best[restless] < 0).sum())  # each is better off in an empty community
        links, totals = np.pad(links, ((0, loners), (0, 0))), np.pad(totals, (0, loners))
        for node in random.permutation(restless).tolist():
            gain, old = links[:, node] - totals * shares[node], labels[node]
            new = gain.argmax()
            if gain[new] > gain[old] + loyalty[node]:
                labels[node] = new
                links[old] -= adjacency[node]
                links[new] += adjacency[node]
                totals[old] -= degrees[node]
                totals[new] += degrees[node]


def _move_parts(
    adjacency: np.ndarray, degrees: np.ndarray, labels: np.ndarray, parts: np.ndarray, seed: int
) -> np.ndarray:
    between = _summed(_summed(adjacency, parts).T, parts)
    first, second = np.nonzero(np.triu(between, 1))
    start = np.empty(len(between), int)
    start[parts] = labels
    with seeded_igraph(seed):
        # With degrees as node weights, and this resolution, the Potts model is modularity.
        found = graph_of(len(between), first, second).community_leiden(
            "CPM",
            weights=between[first, second].tolist(),
            node_weights=np.bincount(parts, degrees).tolist(),
            resolution=1 / (degrees.sum() or 1),
            initial_membership=start.tolist(),
            n_iterations=1,
        )
    return np.array(found.membership)[parts]
