"""Cutting a Ward tree, and choosing where."""

import numpy as np


def cut(tree: np.ndarray, k: int) -> np.ndarray:
    from scipy.cluster.hierarchy import fcluster

    return fcluster(tree, k, "maxclust") - 1


def within_squares(tree: np.ndarray, max_k: int) -> np.ndarray:
    """The within-cluster sum of squares for k = 1 to `max_k`. Each merge adds half its height squared."""
    return np.cumsum(tree[:, 2] ** 2 / 2)[::-1][:max_k]


def choose_count(distances: np.ndarray, tree: np.ndarray, rule: str, max_k: int, seed: int) -> int:
    """The number of clusters, from 2 to `max_k`, by the elbow, the silhouette or the gap statistic."""
    from scipy.spatial.distance import squareform

    max_k = min(max_k, len(tree))
    if max_k < 3:
        return 2
    if rule == "elbow":
        squares = within_squares(tree, max_k)
        below_chord = np.linspace(squares[0], squares[-1], max_k) - squares
        return max(2, int(below_chord.argmax()) + 1)
    if rule == "silhouette":
        from sklearn.metrics import silhouette_score

        square = squareform(distances)
        return max(range(2, max_k + 1), key=lambda k: silhouette_score(square, cut(tree, k), metric="precomputed"))
    return _gap_count(squareform(distances), tree, max_k, seed)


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
