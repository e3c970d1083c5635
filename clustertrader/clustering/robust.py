"""Returns in which no one day and no one bad price decides a correlation, and their leading components."""

import numpy as np

CLIP = 4.0
WILD = 25.0  # in median moves: beyond this a return would set its stock's scale alone
SPARE_VECTORS = 8
POWER_STEPS = 4


def robust_scores(returns: np.ndarray) -> np.ndarray:
    """Robust returns, days by stocks, scaled so that ``scores.T @ scores`` is their correlation matrix.

    Each stock is standardised; each day is divided by its root mean square across stocks, so that a crash
    counts as one day; values are clipped at 4; and each stock is standardised again. A return that is missing
    or exactly zero, as on a holiday, says nothing about co-movement and scores zero.
    """
    values = np.array(returns, dtype=np.float32, order="C")
    limits = WILD * median_moves(values.T)
    np.minimum(np.maximum(values, -limits, out=values), limits, out=values)  # np.clip is slow with arrays of bounds
    values[np.isnan(values)] = 0
    return level_days(values, CLIP)


def level_days(values: np.ndarray, clip: float) -> np.ndarray:
    """The steps of `robust_scores`, in place, for finite values."""
    moved = (values != 0).astype(values.dtype)
    moves = np.maximum(moved.sum(axis=0), 1)
    values -= moved * (values.sum(axis=0) / moves)
    values *= _inverse_root(np.einsum("ij,ij->j", values, values) / moves)
    values *= _inverse_root(np.einsum("ij,ij->i", values, values) / np.maximum(moved.sum(axis=1), 1))[:, None]
    np.clip(values, -clip, clip, out=values)
    values -= moved * (values.sum(axis=0) / moves)
    values *= _inverse_root(np.einsum("ij,ij->j", values, values))
    return values


def median_moves(rows: np.ndarray) -> np.ndarray:
    """Each row's median absolute value, zeros and NaN left out; NaN if nothing is left."""
    sizes = np.abs(rows, dtype=np.float32, order="C")
    sizes[np.isnan(sizes)] = 0
    sizes.sort(axis=1)
    zeros = (sizes > 0).argmax(axis=1)
    medians = sizes[np.arange(len(sizes)), (zeros + sizes.shape[1]) // 2]
    medians[medians == 0] = np.nan
    return medians


def _inverse_root(squares: np.ndarray) -> np.ndarray:
    return np.where(squares > 1e-16, squares, np.inf) ** -0.5


def leading_factors(scores: np.ndarray, count: int) -> np.ndarray:
    """The returns of the first `count` principal components: days by components, orthonormal.

    Subspace iteration is linear in stocks. It is exact for components that stand out from the noise, and for
    the others finds directions that explain nearly as much.
    """
    from scipy.linalg import qr

    basis = np.random.default_rng(0).standard_normal((len(scores), count + SPARE_VECTORS), dtype=scores.dtype)
    for _ in range(POWER_STEPS):
        basis = qr(scores @ (scores.T @ basis), mode="economic", check_finite=False)[0]
    loadings = scores.T @ basis
    return basis @ np.linalg.eigh(loadings.T @ loadings)[1][:, ::-1][:, :count]
