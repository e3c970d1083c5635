"""Growing a Ward tree, cutting it, and choosing where."""

from collections.abc import Sequence

import numpy as np

from clustertrader.clustering.correlation import WIDE

STRIP_ROWS = 128


def euclidean(points: np.ndarray) -> np.ndarray:
    """scipy's ``pdist``. For many points, matrix products give the same to rounding, five times as fast."""
    from scipy.spatial.distance import pdist

    if len(points) <= WIDE:
        return pdist(points)
    squares, ones = np.einsum("ij,ij->i", points, points), np.ones(len(points))
    left, right = np.column_stack([-2 * points, squares, ones]), np.column_stack([points, ones, squares])
    distances, end = np.empty(len(points) * (len(points) - 1) // 2), 0
    for first in range(0, len(points), STRIP_ROWS):
        strip = left[first : first + STRIP_ROWS] @ right[first:].T
        np.abs(strip, out=strip)  # rounding can take a zero below zero
        for row, squared in enumerate(strip, 1):
            start, end = end, end + len(squared) - row
            np.sqrt(squared[row:], out=distances[start:end])
    return distances


def harmonic_distances(views: Sequence[np.ndarray]) -> np.ndarray:
    """Condensed distances between the same points in one or more `views`: the harmonic mean of each one's."""
    if len(views) == 1:
        return euclidean(views[0])
    return np.asarray(len(views) / sum(1 / (euclidean(points) + 1e-10) for points in views))


def grow(views: Sequence[np.ndarray]) -> np.ndarray:
    """scipy's Ward ``linkage`` of the `harmonic_distances`."""
    from scipy.cluster.hierarchy import linkage

    size = len(views[0])
    # Points near the origin are many points' neighbours. scipy reads early rows fastest: a quarter off its time.
    order = np.argsort(np.linalg.norm(views[0], axis=1), kind="stable") if size > WIDE else np.arange(size)
    tree = linkage(harmonic_distances([points[order] for points in views]), "ward")
    nodes = np.concatenate([order, np.arange(size, 2 * size)])
    tree[:, :2] = np.sort(nodes[tree[:, :2].astype(int)], axis=1)
    return tree


def cut(tree: np.ndarray, k: int) -> np.ndarray:
    from scipy.cluster.hierarchy import fcluster

    return fcluster(tree, k, "maxclust") - 1


def within_squares(tree: np.ndarray, max_k: int) -> np.ndarray:
    """The within-cluster sum of squares for k = 1 to `max_k`. Each merge adds half its height squared."""
    return np.cumsum(tree[:, 2] ** 2 / 2)[::-1][:max_k]


def choose_count(views: Sequence[np.ndarray], tree: np.ndarray, rule: str, max_k: int, seed: int) -> int:
    """The number of clusters, from 2 to `max_k`, by the elbow, the silhouette or the gap statistic."""
    from scipy.spatial.distance import squareform

    max_k = min(max_k, len(tree))
    if max_k < 3:
        return 2
    if rule == "elbow":
        squares = within_squares(tree, max_k)
        below_chord = np.linspace(squares[0], squares[-1], max_k) - squares
        return max(2, int(below_chord.argmax()) + 1)
    square = squareform(harmonic_distances(views))
    if rule == "silhouette":
        from sklearn.metrics import silhouette_score

        return max(range(2, max_k + 1), key=lambda k: silhouette_score(square, cut(tree, k), metric="precomputed"))
    return _gap_count(square, tree, max_k, seed)


def classical_scaling(inner_products: np.ndarray) -> np.ndarray:
    """Points, on their principal axes, that have these inner products once centred."""
    means = inner_products.mean(axis=0)
    values, vectors = np.linalg.eigh(inner_products - means - means[:, None] + means.mean())
    keep = np.flatnonzero(values > 1e-9 * values[-1])[::-1]
    return vectors[:, keep] * np.sqrt(values[keep])


def _gap_count(distances: np.ndarray, tree: np.ndarray, max_k: int, seed: int, draws: int = 20) -> int:
    """Against uniform points in the data's box: the smallest k within one standard error of the best gap."""
    from scipy.cluster.hierarchy import linkage

    points = classical_scaling(-0.5 * distances**2)
    random = np.random.default_rng(seed)
    boxes = (random.uniform(points.min(axis=0), points.max(axis=0), points.shape) for _ in range(draws))
    reference = np.log([within_squares(linkage(box, "ward"), max_k) for box in boxes])
    gaps = (reference.mean(axis=0) - np.log(within_squares(tree, max_k) + 1e-300))[1:]
    error = reference.std(axis=0)[1:][gaps.argmax()] * np.sqrt(1 + 1 / draws)
    return int(np.argmax(gaps >= gaps.max() - error)) + 2
