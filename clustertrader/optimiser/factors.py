"""Products with the factor loadings, and the Newton system over the factors, in time linear in the stocks."""

from functools import lru_cache

import numpy as np
from scipy.linalg.lapack import dposv
from scipy.sparse import csr_array

from clustertrader.risk import FactorRisk


class ClusterLayout:
    """Where the clusters' factors meet. The partition with most clusters is `fine`; all the others are `coarse`."""

    def __init__(self, labels: np.ndarray) -> None:
        counts = labels.max(axis=1) + 1
        self.order = np.argsort(-counts, kind="stable")
        labels, counts = labels[self.order], counts[self.order]
        self.fine, self.fine_count = labels[0], int(counts[0])
        self.coarse = labels[1:] + (np.cumsum(counts[1:]) - counts[1:])[:, None]
        self.coarse_count = size = int(counts[1:].sum())
        self.within_stock = (self.coarse[:, None] * size + self.coarse).ravel()
        # A cell is the overlap of a fine and a coarse cluster. Cells of one fine cluster couple their coarse ones.
        cells, self.cell = np.unique((self.fine * size + self.coarse).ravel(), return_inverse=True)
        self.cell_fine, cell_coarse = np.divmod(cells, max(size, 1))
        first = self.cell_fine.searchsorted(self.cell_fine)
        siblings = self.cell_fine.searchsorted(self.cell_fine, side="right") - first
        self.left = np.repeat(np.arange(len(cells)), siblings)
        self.right = np.arange(len(self.left)) + np.repeat(first + siblings - np.cumsum(siblings), siblings)
        self.entries = np.append(self.within_stock, cell_coarse[self.left] * size + cell_coarse[self.right])
        self.fine_sums, self.coarse_sums = _sums(labels[:1], self.fine_count), _sums(self.coarse, size)


def _sums(labels: np.ndarray, count: int) -> csr_array:
    """The matrix that adds up, by label, rows laid out like `labels.ravel()`."""
    return csr_array((np.ones(labels.size), (labels.ravel(), np.arange(labels.size))), shape=(count, labels.size))


@lru_cache(maxsize=8)
def _layout(labels: bytes, stocks: int) -> ClusterLayout:
    return ClusterLayout(np.frombuffer(labels, dtype=np.intp).reshape(-1, stocks))


class Factors:
    """The loadings F, times `scale`. Factors are ordered fine clusters, coarse clusters, dense factors."""

    def __init__(self, risk: FactorRisk, scale: float) -> None:
        stocks = len(risk.specific)
        labels, loadings = np.maximum(risk.labels, 0), risk.loadings
        if not len(labels):
            labels = loadings = np.zeros((1, stocks))
        self._layout = layout = _layout(labels.astype(np.intp).tobytes(), stocks)
        self._cluster_loadings = loadings[layout.order] * scale
        self._clusters = np.vstack([layout.fine, layout.coarse + layout.fine_count])
        self._cluster_count = layout.fine_count + layout.coarse_count
        self._dense = risk.common * scale
        self.count = self._cluster_count + self._dense.shape[1]

    def exposures(self, weights: np.ndarray) -> np.ndarray:
        """F' weights."""
        clusters = np.bincount(self._clusters.ravel(), (self._cluster_loadings * weights).ravel())
        return np.concatenate([clusters, weights @ self._dense])

    def charges(self, prices: np.ndarray) -> np.ndarray:
        """F prices."""
        clusters = (self._cluster_loadings * prices[self._clusters]).sum(axis=0)
        return clusters + self._dense @ prices[self._cluster_count :]

    def newton_step(self, slopes: np.ndarray, rows: np.ndarray, damping: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Solves (diag(1, `damping`) + A' diag(`slopes`) A) x = `target`, where A is F beside the limits' `rows`.

        The fine clusters do not overlap, so their block is diagonal and is eliminated first.
        """
        layout, fine, coarse = self._layout, self._cluster_loadings[0], self._cluster_loadings[1:]
        split, size = layout.fine_count, layout.coarse_count
        dense = np.concatenate([self._dense, rows.T], axis=1)
        sloped_fine, sloped_coarse = slopes * fine, slopes * coarse
        pivots = 1 + np.bincount(layout.fine, sloped_fine * fine)
        fitted = layout.fine_sums @ (sloped_fine[:, None] * dense) / pivots[:, None]
        remaining = slopes[:, None] * dense - sloped_fine[:, None] * fitted.take(layout.fine, axis=0)
        cells = np.bincount(layout.cell, (sloped_fine * coarse).ravel()) / np.sqrt(pivots)[layout.cell_fine]
        entries = np.concatenate([(sloped_coarse[:, None] * coarse).ravel(), -cells[layout.left] * cells[layout.right]])

        matrix = np.zeros((len(target) - split,) * 2)
        matrix[:size, :size] = np.bincount(layout.entries, entries, size * size).reshape(size, size)
        matrix[:size, size:] = layout.coarse_sums @ (coarse[:, :, None] * remaining).reshape(
            coarse.size, dense.shape[1]
        )
        matrix[size:, size:] = dense.T @ remaining
        diagonal = matrix.reshape(-1)[:: len(matrix) + 1]
        diagonal[: self.count - split] += 1
        diagonal[self.count - split :] += damping

        alone = target[:split] / pivots
        moved = sloped_fine * alone[layout.fine]
        step = target[split:] - np.concatenate([layout.coarse_sums @ (coarse * moved).ravel(), moved @ dense])
        if len(step):
            step = dposv(matrix.T, step, lower=True, overwrite_a=True)[1]
        charged = np.bincount(layout.fine, sloped_fine * (coarse * step[layout.coarse]).sum(axis=0))
        return np.concatenate([alone - fitted @ step[size:] - charged / pivots, step])
