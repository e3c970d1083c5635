"""Any engine on a matrix of correlations or distances, as skfolio's nested clustering hands over."""

from typing import Annotated, Literal, Self

import msgspec
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from clustertrader.clustering.catalog import make_engine
from clustertrader.clustering.engine import EngineLike, number_by_size
from clustertrader.clustering.foreign import fit_foreign
from clustertrader.clustering.inputs import SectorsLike, is_symmetric, real_matrix, sector_codes
from clustertrader.clustering.pca_ward import PCAWardSubperiods
from clustertrader.errors import InputError
from clustertrader.parameters import checked

MatrixKind = Literal["correlation", "distance"]
Days = Annotated[int, msgspec.Meta(ge=3, le=100_000)]
TOLERANCE = 0.05
"""How far a correlation may have to move to be one that the days can give. Gaps and rounding need a little."""


class Precomputed(ClusterMixin, BaseEstimator):
    """Runs an engine on a matrix of stocks by stocks, through made-up returns that have those correlations.

    An engine that uses correlations alone gives the clusters of the real returns, but for a stock on a border.
    `PCAWard` takes the matrix as that of log returns. `Peers` cannot discount wild days, which no matrix shows.

    Parameters
    ----------
    engine
        An engine or its SPEC.
    days
        How many returns the matrix was estimated from. It says which eigenvalues are noise.
    kind
        "correlation", which takes a covariance matrix too; or "distance", for skfolio's sqrt((1 - correlation) / 2).

    Attributes
    ----------
    labels_ : ndarray of shape (stocks,)
    engine_
        The fitted copy of `engine`.

    Examples
    --------
    >>> labels = Precomputed(ct.clustering.Sponge(k=10), days=len(returns)).fit(returns.corr()).labels_
    >>> for_skfolio = Precomputed(ct.clustering.Peers(), days=len(returns), kind="distance")
    """

    def __init__(self, engine: EngineLike, *, days: int, kind: MatrixKind = "correlation") -> None:
        self.engine = engine
        self.days = days
        self.kind = kind

    def fit(self, X: ArrayLike, y: object = None, sectors: SectorsLike | None = None) -> Self:
        """Cluster the stocks of `X`, of shape (stocks, stocks). `y` is ignored."""
        engine = clone(make_engine(self.engine), safe=False)
        if isinstance(engine, PCAWardSubperiods):
            raise InputError("Sub-periods need the returns themselves, not their correlations.")
        correlations = _correlations(real_matrix(X), checked("kind", self.kind, MatrixKind))
        validate_data(self, X, skip_check_array=True)
        returns = _returns_with(correlations, checked("days", self.days, Days))
        table = pd.DataFrame(returns, columns=getattr(X, "columns", None))
        if sectors is not None:
            sectors = pd.Series(sector_codes(sectors, list(table), named=hasattr(X, "columns")), table.columns)
        self.labels_ = number_by_size(fit_foreign(engine, table, sectors))
        self.engine_ = engine
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = True
        return tags


def _correlations(matrix: np.ndarray, kind: MatrixKind) -> np.ndarray:
    if np.isnan(matrix).any() or not is_symmetric(matrix):
        raise InputError(f"A {kind} matrix must be square and symmetric, with no missing value.")
    diagonal = np.diag(matrix)
    if kind == "distance":
        if diagonal.max() > 1e-6 or matrix.min() < 0 or matrix.max() > 1 + 1e-6:
            raise InputError("Distances must be sqrt((1 - correlation) / 2): from 0, on the diagonal, to 1.")
        return 1 - 2 * matrix**2
    if diagonal.min() < 1e-12 * np.abs(matrix).max() or not diagonal.all():
        raise InputError("A correlation matrix has a positive diagonal. For distances, pass `kind='distance'`.")
    return matrix / np.sqrt(np.outer(diagonal, diagonal))


def _returns_with(correlations: np.ndarray, days: int) -> np.ndarray:
    """Days by stocks. Each principal component follows its own cosine, and cosines are centred and orthogonal."""
    values, vectors = np.linalg.eigh(correlations)
    loadings = (vectors * np.sqrt(np.maximum(values, 0)))[:, ::-1][:, : days - 1]
    if np.abs(loadings @ loadings.T - correlations).max() > TOLERANCE:
        raise InputError(f"No {days} days of returns have these correlations. Check the matrix and `days=`.")
    cosines = np.cos(np.pi / days * np.outer(np.arange(days) + 0.5, np.arange(1, loadings.shape[1] + 1)))
    return 1e-6 * cosines @ loadings.T  # so small that log returns and simple ones are the same
