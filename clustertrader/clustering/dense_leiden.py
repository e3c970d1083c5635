"""Leiden for modularity on a graph of millions of edges, where igraph would spend seconds on each pass.

Leiden moves single nodes, then parts of communities. Here the first step runs on the adjacency matrix, and
igraph does the second, on a small graph whose nodes are those parts and whose modularity is the same.
"""

import numpy as np

from clustertrader.clustering.correlation import WIDE
from clustertrader.clustering.graphs import graph_of, pairs_in, seeded_igraph
from clustertrader.clustering.scores import cluster_sums

DENSE_EDGES = 200_000
"""Graphs with more take this route. None has, up to 632 stocks."""
ITERATIONS = 2  # as igraph and leidenalg do
FEW_EDGES = 30
"""A node with fewer is a part by itself, so that small communities can still break away."""
BYTE = 255


def dense_leiden(
    adjacency: np.ndarray, degrees: np.ndarray | None, start: np.ndarray, alike: np.ndarray, seed: int
) -> np.ndarray:
    """Communities of a symmetric, loop-free matrix, from `start`. Nodes of one `alike` label may form a part.

    `degrees` give modularity's null model. Without them, the weights have had it taken off already.
    The matrix holds floats, or ones and zeros as ``uint8``.
    """
    if degrees is None:
        degrees = np.zeros(len(start))
    else:
        alike = np.where(degrees < FEW_EDGES, alike.max() + 1 + np.arange(len(alike)), alike)
    labels, degrees, random = start, degrees.astype(float), np.random.default_rng(seed)
    for _ in range(ITERATIONS):
        settled = move_nodes(adjacency, degrees, labels, random)
        labels = _move_parts(adjacency, degrees, settled, _numbered(alike * (settled.max() + 1) + settled), seed)
        unmoved = labels.max() == settled.max() and np.array_equal(_labels_of(settled, labels)[settled], labels)
        if unmoved and len(labels) > WIDE:  # another round would pose the same problems again
            break
    return labels


def _numbered(labels: np.ndarray) -> np.ndarray:
    return np.unique(labels, return_inverse=True)[1]


def _labels_of(parts: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The label that each part's nodes share."""
    shared = np.empty(parts.max() + 1, int)
    shared[parts] = labels
    return shared


def _summed(rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The sum of the rows of each label. Bytes are added five times as fast as floats, but only 255 at a time."""
    if rows.dtype != "uint8" or np.bincount(labels).max() <= BYTE:
        return cluster_sums(rows.T, labels).T
    order, pieces = np.argsort(labels), np.empty_like(labels)
    pieces[order] = _numbered(labels[order] + np.arange(len(labels)) // BYTE)
    return _summed(_floats(_summed(rows, pieces)), _labels_of(pieces, labels))


def _floats(sums: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(sums, np.promote_types(sums.dtype, "float32"))


def move_nodes(
    adjacency: np.ndarray, degrees: np.ndarray, labels: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Move nodes in random order, each to its best community, until none gains."""
    labels, nodes, shares = labels.copy(), np.arange(len(labels)), degrees / (degrees.sum() or 1)
    links, totals = _floats(_summed(adjacency, labels)), np.bincount(labels, degrees)
    # A community's total counts the node itself, which is no reason to leave.
    loyalty = degrees * shares + 1e-9
    while True:
        gains = links - np.outer(totals, shares)
        best, staying = gains.max(axis=0), gains[labels, nodes] + loyalty
        restless = np.flatnonzero(np.maximum(best, 0) > staying)
        if not len(restless):
            return _numbered(labels)
        if loners := int((best[restless] < 0).sum()):  # each is better off in an empty community
            links, totals = np.pad(links, ((0, loners), (0, 0))), np.pad(totals, (0, loners))
        order, rows = random.permutation(restless), list(links)
        # Python's own numbers are faster than numpy's, one at a time.
        for node, old, degree, share, margin in zip(
            *(each[order].tolist() for each in (nodes, labels, degrees, shares, loyalty)), strict=True
        ):
            gain = links[:, node] - totals * share
            new = int(gain.argmax())
            if gain.item(new) > gain.item(old) + margin:
                labels[node], edges = new, adjacency[node].astype(links.dtype, copy=False)
                rows[old] -= edges
                rows[new] += edges
                totals[old] -= degree
                totals[new] += degree


def _move_parts(
    adjacency: np.ndarray, degrees: np.ndarray, labels: np.ndarray, parts: np.ndarray, seed: int
) -> np.ndarray:
    between = _summed(_floats(_summed(adjacency, parts).T), parts)
    first, second = pairs_in(between != 0)
    with seeded_igraph(seed):
        # With degrees as node weights, and this resolution, the Potts model is modularity.
        found = graph_of(len(between), first, second).community_leiden(
            "CPM",
            weights=between[first, second].tolist(),
            node_weights=np.bincount(parts, degrees).tolist(),
            resolution=1 / (degrees.sum() or 1),
            initial_membership=_labels_of(parts, labels).tolist(),
            n_iterations=1,
        )
    return np.array(found.membership)[parts]
