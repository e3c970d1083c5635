"""Returns in which no one day and no one bad price decides a correlation, and their leading components."""

import numpy as np

from clustertrader.clustering.correlation import standardise

CLIP = 4.0


def robust_scores(returns: np.ndarray) -> np.ndarray:
    """Robust returns, days by stocks, scaled so that ``scores.T @ scores`` is their correlation matrix.

    Each stock is standardised; each day is divided by its root mean square across stocks, so that a crash
    counts as one day; values are clipped at 4; and each stock is standardised again. A return that is missing
    or exactly zero, as on a holiday, says nothing about co-movement and scores zero.
    """
    scores = np.nan_to_num(returns).astype(np.float32)
    moved = (scores != 0).astype(np.float32)
    moves = np.maximum(moved.sum(axis=0), 1)
    scores -= moved * (scores.sum(axis=0) / moves)
    scores *= _inverse_root(np.einsum("ij,ij->j", scores, scores) / moves)
    scores *= _inverse_root(np.einsum("ij,ij->i", scores, scores) / np.maximum(moved.sum(axis=1), 1))[:, None]
    return standardise(np.clip(scores, -CLIP, CLIP, out=scores))


def _inverse_root(squares: np.ndarray) -> np.ndarray:
    return np.where(squares > 1e-16, squares, np.inf) ** -0.5


def leading_factors(scores: np.ndarray, count: int) -> np.ndarray:
    """The returns of the first `count` principal components, days by components, each of unit length."""
    from scipy.linalg import eigh

    days, stocks = scores.shape
    size = min(days, stocks)
    gram = scores @ scores.T if days <= stocks else scores.T @ scores
    vectors = eigh(gram, subset_by_index=[max(size - count, 0), size - 1], check_finite=False)[1][:, ::-1]
    return vectors if days <= stocks else standardise(scores @ vectors)
