"""Correlation matrices and their spectra, worked from whichever of days and stocks is fewer."""

from typing import Literal

import numpy as np
from scipy.linalg import lapack

CountRule = Literal["mp", "variance"]
WIDE = 1000
"""With more stocks, the solvers take faster routes, whose clusters differ no more than another seed's do."""


def standardise(returns: np.ndarray) -> np.ndarray:
    """Centred columns of unit length. A column that never moves becomes zero, so correlates with nothing."""
    centred = returns - returns.mean(axis=0)
    lengths = np.sqrt(np.einsum("ij,ij->j", centred, centred))
    centred /= np.where(lengths > 1e-12, lengths, np.inf)
    return centred


def _smaller_gram(scores: np.ndarray) -> np.ndarray:
    return scores @ scores.T if len(scores) < scores.shape[1] else scores.T @ scores


def eigenvalues(scores: np.ndarray) -> np.ndarray:
    """The correlation matrix's eigenvalues, falling. Those beyond the number of days, all zero, are left out."""
    return np.linalg.eigvalsh(_smaller_gram(scores))[::-1]


def principal_components(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The correlation matrix's non-zero eigenvalues, falling, and unit eigenvectors as stocks x components."""
    values, vectors = np.linalg.eigh(_smaller_gram(scores))
    keep = np.flatnonzero(values > values[-1] * 1e3 * np.finfo(scores.dtype).eps)[::-1]
    values, vectors = values[keep], vectors[:, keep]
    return values, scores.T @ (vectors / np.sqrt(values)) if len(scores) < scores.shape[1] else vectors


def marchenko_pastur_band(days: int, stocks: int) -> tuple[float, float]:
    """The range of eigenvalues that pure noise of unit variance gives."""
    root = np.sqrt(stocks / days)
    return float((1 - root) ** 2), float((1 + root) ** 2)


def cleaned_loadings(scores: np.ndarray) -> np.ndarray:
    """L, stocks x components: L L' is the correlation matrix with the noise band's eigenvalues set to their mean."""
    values, vectors = principal_components(scores)
    low, high = marchenko_pastur_band(*scores.shape)
    noise = (low <= values) & (values <= high)
    if noise.any():
        values[noise] = values[noise].mean()
    return vectors * np.sqrt(values)


def _eigenvalues_above(matrix: np.ndarray, level: float) -> int:
    """By Sylvester's law of inertia, from L D L', which takes a tenth of the time of the eigenvalues."""
    factors, pivots, _ = lapack.dsytrf(matrix - level * np.eye(len(matrix)))
    in_pairs = pivots < 0  # each 2 x 2 block of D has one eigenvalue of either sign
    return int(np.count_nonzero(factors.diagonal()[~in_pairs] > 0) + np.count_nonzero(in_pairs) // 2)


def count_clusters(scores: np.ndarray, rule: CountRule, variance: float = 0.9) -> int:
    """The eigenvalues above the noise band, or as many as explain `variance`; at least 2."""
    if rule == "mp":
        return max(2, _eigenvalues_above(_smaller_gram(scores), marchenko_pastur_band(*scores.shape)[1]))
    values = eigenvalues(scores)
    return max(2, int(np.count_nonzero(np.cumsum(values) < (variance - 1e-12) * values.sum())) + 1)
