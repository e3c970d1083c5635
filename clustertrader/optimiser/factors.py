"""Products with the factor loadings, and the Newton system over the factors, in time linear in the stocks."""

from functools import lru_cache

import numpy as np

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
        self.clusters = np.vstack([self.fine, self.coarse + self.fine_count])
        # A cell is the overlap of a fine and a coarse cluster. Cells of one fine cluster couple their coarse ones.
        cells, cell = np.unique((self.fine * size + self.coarse).ravel(), return_inverse=True)
        self.cell = cell.reshape(self.coarse.shape)
        self.cell_fine, self.cell_coarse = np.divmod(cells, max(size, 1))
        first = self.cell_fine.searchsorted(self.cell_fine)
        siblings = self.cell_fine.searchsorted(self.cell_fine, side="right") - first
        self.left = np.repeat(np.arange(len(cells)), siblings)
        self.right = np.arange(len(self.left)) + np.repeat(first + siblings - np.cumsum(siblings), siblings)
        self.entries = self.cell_coarse[self.left] * size + self.cell_coarse[self.right]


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
        self._clusters = layout.clusters
        self._cluster_count = layout.fine_count + layout.coarse_count
        self._dense = np.ascontiguousarray(risk.common.T) * scale
        self.count = self._cluster_count + len(self._dense)

    def exposures(self, weights: np.ndarray) -> np.ndarray:
        """F' weights."""
        clusters = np.bincount(self._clusters.ravel(), (self._cluster_loadings * weights).ravel())
        return np.concatenate([clusters, self._dense.dot(weights)])

    def charges(self, prices: np.ndarray) -> np.ndarray:
        """F prices."""
        clusters = (self._cluster_loadings * prices[self._clusters]).sum(axis=0)
        return clusters + prices[self._cluster_count :].dot(self._dense)

    def newton_step(self, slopes: np.ndarray, rows: np.ndarray, damping: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Solves (diag(1, `damping`) + A' diag(`slopes`) A) x = `target`, where A is F beside the limits' `rows`.

        Only the stocks that are free to move count. The fine clusters do not overlap, so their block is diagonal and is
        eliminated first.
        """
        from scipy.linalg.lapack import dposv

        layout, free = self._layout, (slopes > 0).nonzero()[0]
        split, size, roots = layout.fine_count, layout.coarse_count, np.sqrt(slopes[free])
        in_fine, in_coarse = layout.fine[free], layout.coarse.take(free, axis=1)
        loadings = self._cluster_loadings.take(free, axis=1) * roots
        fine, coarse = loadings[0], loadings[1:]
        dense = np.concatenate([self._dense.take(free, axis=1), rows.take(free, axis=1)]) * roots
        pivots = 1 + np.bincount(in_fine, fine * fine, split)
        fitted = _sums(in_fine, fine * dense, split) / pivots
        remaining = dense - fine * fitted.take(in_fine, axis=1)
        overlaps = np.bincount(layout.cell.take(free, axis=1).ravel(), (fine * coarse).ravel(), len(layout.cell_fine))
        cells = overlaps / np.sqrt(pivots)[layout.cell_fine]
        coupled = np.bincount(layout.entries, cells[layout.left] * cells[layout.right], size * size)
        own = np.bincount((in_coarse[:, None] * size + in_coarse).ravel(), (coarse[:, None] * coarse).ravel(), size**2)

        matrix = np.zeros((len(target) - split,) * 2)  # the lower triangle is enough
        matrix[:size, :size] = (own - coupled).reshape(size, size)
        matrix[size:, :size] = _sums(in_coarse.ravel(), coarse * remaining[:, None], size)
        matrix[size:, size:] = dense.dot(remaining.T)
        diagonal = matrix.reshape(-1)[:: len(matrix) + 1]
        diagonal[: self.count - split] += 1
        diagonal[self.count - split :] += damping

        alone = target[:split] / pivots
        moved = np.bincount(layout.cell_coarse, overlaps * alone[layout.cell_fine], size)
        step = np.concatenate([moved, fitted.dot(target[:split])])
        if len(step):
            step = dposv(matrix, target[split:] - step, lower=True)[1]
        charged = np.bincount(layout.cell_fine, overlaps * step[layout.cell_coarse], split)
        return np.concatenate([alone - step[size:].dot(fitted) - charged / pivots, step])


def _sums(labels: np.ndarray, rows: np.ndarray, count: int) -> np.ndarray:
    """Each row's values added up by label: rows by `count`."""
    places = labels + count * np.arange(len(rows))[:, None]
    return np.bincount(places.ravel(), rows.ravel(), count * len(rows)).reshape(len(rows), count)
