"""The cluster risk model as a scikit-learn estimator."""

from contextlib import suppress
from copy import deepcopy
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.covariance import EmpiricalCovariance
from sklearn.utils.validation import validate_data

from clustertrader.clustering import EngineLike, Peers, make_engine
from clustertrader.clustering.foreign import fit_foreign
from clustertrader.clustering.inputs import checked_returns
from clustertrader.parallel import one_thread
from clustertrader.parameters import Count, checked
from clustertrader.risk.correlation import COMPONENTS
from clustertrader.risk.fit import FIT_DAYS, RiskFit


class ClusterCovariance(EmpiricalCovariance):
    """The daily covariance that the cluster risk model forecasts, for scikit-learn, skfolio and PyPortfolioOpt.

    Parameters
    ----------
    engine
        An engine or its SPEC, or None for no clusters.
    components
        The most principal components.

    Attributes
    ----------
    covariance_, location_
        Stocks by stocks, and each stock's mean return.
    risk_
        The same covariance as a `FactorRisk`.
    labels_
        Each stock's cluster, or -1.

    Examples
    --------
    >>> import clustertrader as ct
    >>> returns = ct.synthetic_market(30, 2).close.pct_change()
    >>> ClusterCovariance().fit(returns).covariance_.shape
    (30, 30)
    """

    store_precision = False

    def __init__(self, engine: EngineLike | None = "peers", components: int = COMPONENTS) -> None:
        self.engine = engine
        self.components = components

    def fit(self, X: ArrayLike, y: None = None, sectors: pd.Series | None = None) -> Self:
        """Fit on the last 504 rows of `X`: daily returns, days by stocks, NaN where missing.

        Rows without dates must run oldest first. `sectors` goes to the engine, for those that use it.
        """
        components = checked("components", self.components, Count)
        if isinstance(X, pd.DataFrame) and isinstance(X.index, pd.DatetimeIndex):
            X = X.sort_index()
        returns = checked_returns(X)[-FIT_DAYS:]
        validate_data(self, X, skip_check_array=True)
        with one_thread():
            self.risk_ = RiskFit.of(returns, self._clusters(returns, sectors), components).forecast()
        self.covariance_ = self.risk_.covariance()
        self.location_ = np.nansum(returns, axis=0) / np.maximum(np.isfinite(returns).sum(axis=0), 1)
        self.labels_ = self.risk_.clusters
        return self

    def _clusters(self, returns: np.ndarray, sectors: pd.Series | None) -> Peers | list[np.ndarray]:
        if self.engine is None:
            return []
        engine = deepcopy(make_engine(self.engine))
        if type(engine) is Peers:
            return engine
        table = pd.DataFrame(np.nan_to_num(returns), columns=getattr(self, "feature_names_in_", None))
        return [fit_foreign(engine, table, sectors)]

    def __sklearn_tags__(self) -> object:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


with suppress(ImportError):
    from skfolio.moments import BaseCovariance

    BaseCovariance.register(ClusterCovariance)  # skfolio takes only instances of its own base class
