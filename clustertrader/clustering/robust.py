"""Returns in which no one day and no one bad price decides a correlation, and their leading components."""

import numpy as np

SPARE_VECTORS = 8
POWER_STEPS = 4


def robust_scores(returns: np.ndarray, clip: float = 4.0) -> np.ndarray:
    """Robust returns, days by stocks, scaled so that ``scores.T @ scores`` is their correlation matrix.

    Each stock is standardised; each day is divided by its root mean square across stocks, so that a crash
    counts as one day; values are clipped at `clip`; and each stock is standardised again. A return that is missing
    or exactly zero, as on a holiday, says nothing about co-movement and scores zero.
    """
    scores = np.array(returns, dtype=np.float32, order="C")
    scores[np.isnan(scores)] = 0
    moved = (scores != 0).astype(np.float32)
    moves = np.maximum(moved.sum(axis=0), 1)
    scores -= moved * (scores.sum(axis=0) / moves)
    scores *= _inverse_root(np.einsum("ij,ij->j", scores, scores) / moves)
    scores *= _inverse_root(np.einsum("ij,ij->i", scores, scores) / np.maximum(moved.sum(axis=1), 1))[:, None]
    np.clip(scores, -clip, clip, out=scores)
    scores -= moved * (scores.sum(axis=0) / moves)
    scores *= _inverse_root(np.einsum("ij,ij->j", scores, scores))
    return scores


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
