"""Seeded k-means.

scikit-learn's takes a second to import in each worker, and its checks cost more than the clustering of
one day's few hundred points. This is the same algorithm: greedy k-means++, then Lloyd's steps.
"""

import numpy as np

MAX_STEPS = 300


def kmeans(points: np.ndarray, k: int, seed: int, starts: int = 1) -> tuple[np.ndarray, float]:
    """The labels and the sum of squared distances of the best of `starts` runs on the rows of `points`."""
    points = points - points.mean(axis=0)
    norms = np.einsum("ij,ij->i", points, points)
    random = np.random.default_rng(seed)
    runs = (_lloyd(points, norms, _spread_centres(points, norms, k, random)) for _ in range(starts))
    return min(runs, key=lambda run: run[1])


def _spread_centres(points: np.ndarray, norms: np.ndarray, k: int, random: np.random.Generator) -> np.ndarray:
    draws = random.random((k, 2 + int(np.log(k))))
    chosen = [int(draws[0, 0] * len(points))]
    doubled = -2 * points.T
    nearest = np.maximum(points[chosen[0]] @ doubled + norms + norms[chosen[0]], 0)
    for draw in draws[1:]:
        mass = nearest.cumsum()
        candidates = np.minimum(mass.searchsorted(draw * mass[-1]), len(points) - 1)
        distances = np.minimum(points[candidates] @ doubled + norms + norms[candidates, None], nearest)
        best = distances.sum(axis=1).argmin()
        chosen.append(candidates[best])
        nearest = np.maximum(distances[best], 0)
    return points[chosen]


def _lloyd(points: np.ndarray, norms: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, float]:
    identity = np.eye(len(centres))
    labels = np.full(len(points), -1)
    for _ in range(MAX_STEPS):
        closeness = points @ centres.T
        closeness -= 0.5 * np.einsum("ij,ij->i", centres, centres)
        labels, previous = closeness.argmax(axis=1), labels
        if (labels == previous).all():
            break
        sizes = np.bincount(labels, minlength=len(centres))[:, None]
        np.divide(identity.take(labels, axis=0).T @ points, sizes, out=centres, where=sizes > 0)
    return labels, float(norms.sum() - 2 * closeness.max(axis=1).sum())
