"""The few largest eigenpairs of ``P v = m B v``, for operators built on a correlation graph."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.linalg import eigh, lapack

from clustertrader.clustering.correlation import WIDE, principal_components

Pencil = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""Maps row vectors to their products with P and with B. Both are symmetric, and B positive definite."""

TOLERANCE = 1.5e-3  # of a residual, relative to its eigenvalue; the eigenvalue's error is about its square
WIDE_TOLERANCE = 2.5e-2
SPARE_VECTORS = 2
STRIP_ROWS = 128
MAX_STEPS = 40


class SignedGraph:
    """A correlation matrix C = A+ - A-, diagonal kept.

    Only A- is stored. C has the rank of the days, so products with it, and hence with A+, cost little.
    A- is symmetric, so a wide one is kept as strips of rows from the diagonal on, which halves its making.
    """

    def __init__(self, scores: np.ndarray, dtype: type = np.float32) -> None:
        self.scores: np.ndarray = scores.astype(dtype)
        self.size = scores.shape[1]
        self._strips = list(_negative_strips(self.scores, STRIP_ROWS if self.size > WIDE else self.size))
        ones = np.ones_like(self.scores[0])
        self.negative_degrees = self.negative(ones)
        # A stock that never moves has no edges; its own correlation of 1 keeps its degree positive.
        self.positive_degrees = np.maximum(self.signed(ones) + self.negative_degrees, 1)

    def negative(self, vectors: np.ndarray) -> np.ndarray:
        if len(self._strips) == 1:
            return vectors @ self._strips[0]
        products = np.zeros_like(vectors)
        for strip in self._strips:
            first = self.size - strip.shape[1]
            end = first + len(strip)
            products[..., first:] += vectors[..., first:end] @ strip
            products[..., first:end] += vectors[..., end:] @ strip[:, len(strip) :].T
        return products

    def signed(self, vectors: np.ndarray) -> np.ndarray:
        return (vectors @ self.scores.T) @ self.scores

    def normalised_parts(self) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
        """Products with N+ and N-, where N = D^(-1/2) A D^(-1/2), and zero where a degree is zero."""
        plus = self.positive_degrees**-0.5
        minus = np.where(self.negative_degrees > 0, self.negative_degrees, np.inf) ** -0.5

        def products(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            scaled = vectors * plus
            both = self.negative(np.concatenate([scaled, vectors * minus]))
            return (both[: len(vectors)] + self.signed(scaled)) * plus, both[len(vectors) :] * minus

        return products


def _negative_strips(scores: np.ndarray, height: int) -> Iterator[np.ndarray]:
    size = scores.shape[1]
    room = np.empty(size * (size + height) // 2, scores.dtype)  # many small arrays cost as much again in page faults
    for first in range(0, size, height):
        rows, columns = -scores[:, first : first + height].T, scores[:, first:]
        strip = np.matmul(rows, columns, out=room[: len(rows) * (size - first)].reshape(len(rows), -1))
        room = room[strip.size :]
        yield np.maximum(strip, np.zeros_like(strip[0]), out=strip)  # faster than against a scalar


def top_eigenpairs(pencil: Pencil, graph: SignedGraph, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Falling eigenvalues, and eigenvectors as stocks x `count`, each of unit length under B."""
    if graph.size >= 8 * (count + SPARE_VECTORS):
        found = _block_davidson(pencil, graph, count)
        if found is not None:
            return found
    left, right = pencil(np.eye(graph.size, dtype=graph.scores.dtype))
    values, vectors = eigh(left, right, subset_by_index=[graph.size - count, graph.size - 1])
    return values[::-1].astype(float), vectors[:, ::-1].astype(float)


def _starting_basis(graph: SignedGraph, width: int) -> np.ndarray:
    """The wanted vectors lie near the degrees and the leading principal components."""
    basis = np.random.default_rng(0).random((width + 1, graph.size), dtype=graph.scores.dtype) - 0.5
    basis *= 0.03 / graph.size**0.5  # a little of everything, so that no eigenvector is out of reach
    components = _leading_components(graph, width)
    components /= np.maximum(np.linalg.norm(components, axis=1, keepdims=True), 1e-2)
    basis[0] += np.sqrt(graph.positive_degrees / graph.positive_degrees.sum())
    basis[1 : 1 + len(components)] += components
    return _orthonormal(basis)


def _leading_components(graph: SignedGraph, count: int) -> np.ndarray:
    """Rows of any length. A better start saves products, which matters only once they are dear."""
    if graph.size > WIDE:  # every engine's operator is scaled by degrees
        scale = (graph.positive_degrees + graph.negative_degrees) ** -0.5
        return principal_components(graph.scores * scale)[1][:, :count].T
    # Power steps on the days x days matrix find the components well enough, for less than an eigensolver.
    gram = (graph.scores @ graph.scores.T).astype(float)
    days = np.eye(min(count, len(gram)), len(gram))
    fourth_power = np.linalg.matrix_power(gram / (np.trace(gram) or 1), 4)
    days = _orthonormal(_orthonormal(days @ fourth_power) @ fourth_power)
    return days.astype(graph.scores.dtype) @ graph.scores


def _orthonormal(vectors: np.ndarray) -> np.ndarray:
    factor, build = lapack.get_lapack_funcs(("geqrf", "orgqr"), (vectors,))
    return build(*factor(vectors.T)[:2])[0].T


def _block_davidson(pencil: Pencil, graph: SignedGraph, count: int) -> tuple[np.ndarray, np.ndarray] | None:
    """Grow a basis by the residuals of its best vectors. It needs only products, so it is quadratic in stocks."""
    width, tolerance = count + SPARE_VECTORS, WIDE_TOLERANCE if graph.size > WIDE else TOLERANCE
    basis = _starting_basis(graph, width)
    left, right = pencil(basis)
    solve = lapack.get_lapack_funcs("sygvd", (basis,))
    for _ in range(MAX_STEPS):
        values, mixes, failed = solve(basis @ left.T, basis @ right.T)
        if failed:
            return None
        values, mixes = values[::-1], mixes.T[::-1].copy()
        residuals = mixes[:width] @ left - values[:width, None] * (mixes[:width] @ right)
        errors = np.sqrt(np.einsum("ij,ij->i", residuals, residuals))
        unsettled = errors > tolerance * np.maximum(np.abs(values[:width]), 0.01)
        # A spare vector that could still overtake the last wanted one must settle too.
        rivals = values[:width] + errors >= values[count - 1]
        if not (unsettled & rivals).any():
            return values[:count].astype(float), (mixes[:count] @ basis).T.astype(float)
        if len(basis) > 4 * width:
            kept = _orthonormal(mixes[: 2 * width])
            basis, left, right = kept @ basis, kept @ left, kept @ right
        fresh = residuals[unsettled & rivals]
        fresh = _orthonormal(fresh - (fresh @ basis.T) @ basis)
        more_left, more_right = pencil(fresh)
        basis, left, right = (np.concatenate(pair) for pair in ((basis, fresh), (left, more_left), (right, more_right)))
    return None
