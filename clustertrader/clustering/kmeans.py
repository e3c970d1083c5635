"""Seeded k-means.

scikit-learn's takes a second to import in each worker, and its checks cost more than the clustering of
one day's few hundred points. This is the same algorithm: greedy k-means++, then Lloyd's steps.
"""

from typing import Annotated

import msgspec
import numpy as np

MAX_STEPS = 300
Starts = Annotated[int, msgspec.Meta(ge=1, le=10_000)]


def kmeans(points: np.ndarray, k: int, seed: int, starts: int = 1, few: int = 0) -> tuple[np.ndarray, float]:
    """The labels and the sum of squared distances of the best of `starts` runs on the rows of `points`.

    A run ends with the first step that moves no more than `few` points.
    """
    points = points - points.mean(axis=0)
    norms = np.einsum("ij,ij->i", points, points)
    random = np.random.default_rng(seed)
    runs = (_lloyd(points, norms, _spread_centres(points, norms, k, random), few) for _ in range(starts))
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


def _lloyd(points: np.ndarray, norms: np.ndarray, centres: np.ndarray, few: int) -> tuple[np.ndarray, float]:
    # A column of ones lets one product add each centre's offset, and another count its members.
    padded = np.column_stack([points, np.ones(len(points), points.dtype)])
    planes = np.empty((padded.shape[1], len(centres)), points.dtype)
    planes[:-1] = centres.T
    identity, previous = np.eye(len(centres), dtype=points.dtype), np.full(len(points), -1)
    for _ in range(MAX_STEPS):
        planes[-1] = -0.5 * np.einsum("ij,ij->j", planes[:-1], planes[:-1])
        closeness = padded.dot(planes)
        labels = closeness.argmax(axis=1)
        if np.count_nonzero(labels != previous) <= few:
            break
        previous = labels
        sums = padded.T.dot(identity.take(labels, axis=0))
        np.divide(sums, sums[-1], out=planes, where=sums[-1] > 0)
    return labels, float(norms.sum() - 2 * closeness[np.arange(len(points)), labels].sum())
