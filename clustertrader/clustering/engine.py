"""What an engine is, and what the built-in ones share."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from clustertrader.clustering.correlation import standardise
from clustertrader.clustering.inputs import SectorsLike, checked_returns, sector_codes, sectors_among
from clustertrader.clustering.residuals import ResidualModel
from clustertrader.clustering.scores import next_correlation
from clustertrader.errors import InputError
from clustertrader.market import Lookback
from clustertrader.parallel import one_thread
from clustertrader.parameters import Configurable, Seed

if TYPE_CHECKING:
    from sklearn.utils import Tags
    from sklearn.utils.metadata_routing import MetadataRequest

UNCLUSTERED = -1
"""The label of a stock that is left out, as scikit-learn labels noise. Signals do not hold it."""


@dataclass
class Sample:
    """The input of an engine.

    Examples
    --------
    >>> Sample(returns.to_numpy(), returns.columns).scores.shape == returns.shape
    True
    """

    returns: np.ndarray
    """Days by stocks, finite."""
    tickers: Sequence[Any]
    sectors: np.ndarray | None = None
    """A whole number per stock."""
    count_returns: np.ndarray | None = None
    """Other days of the same stocks from which to choose the cluster count, if that is to differ."""

    @classmethod
    def of(cls, returns: ArrayLike, sectors: SectorsLike | None = None) -> Self:
        """From a user's table, which is checked. Missing returns count as zero."""
        values = checked_returns(returns)
        tickers = getattr(returns, "columns", range(values.shape[1]))
        codes = None if sectors is None else sector_codes(sectors, tickers, named=hasattr(returns, "columns"))
        return cls(np.nan_to_num(values), tickers, codes)

    @property
    def stocks(self) -> int:
        return self.returns.shape[1]

    @cached_property
    def scores(self) -> np.ndarray:
        """Returns scaled so that ``scores.T @ scores`` is their correlation matrix."""
        return standardise(self.returns)


class Clusterer(Protocol):
    """Anything that can serve as an engine: an `Engine`, a scikit-learn clusterer, or a class of your own.

    Examples
    --------
    >>> class BySign:
    ...     def fit(self, returns):
    ...         self.labels_ = (returns.mean() > 0).to_numpy(int)
    >>> weights = ct.weights(ct.signals.StatArb(engine=BySign()), market)
    """

    def fit(self, returns: pd.DataFrame, /) -> object:
        """Set `labels_`, one per column of `returns` (days by stocks); -1 leaves a stock out."""


EngineLike = str | Clusterer | type[Clusterer]
"""An engine, its class or its SPEC."""


@dataclass(kw_only=True)
class Engine(Configurable):
    """A scikit-learn clusterer whose features, the stocks, get the labels. Subclasses write `cluster`.

    It implements the estimator protocol without inheriting from ``BaseEstimator``, so that commands and their worker
    processes need not import scikit-learn. Parameters are checked as soon as they are set.

    Parameters
    ----------
    seed
        None takes the run's seed, or 0 outside a run.

    Attributes
    ----------
    labels_ : ndarray of shape (stocks,)
        Numbered from 0 by falling size; -1 for a stock left out.
    n_features_in_ : int
        The number of stocks.
    feature_names_in_ : ndarray of shape (stocks,)
        The tickers, if the returns had them.

    Examples
    --------
    >>> class UpOrDown(Engine):
    ...     def cluster(self, sample, seed):
    ...         return (sample.returns.sum(axis=0) > 0).astype(int)
    >>> labels = UpOrDown().fit(returns).labels_
    """

    seed: Seed | None = None

    usual_residuals: ClassVar[ResidualModel] = "raw"
    """What the engine is meant for. `clusters` studies it on these returns and over this look-back by default."""
    usual_lookback: ClassVar[Lookback] = Lookback(months=12)

    def cluster(self, sample: Sample, seed: int) -> np.ndarray:
        """One whole number per stock."""
        raise NotImplementedError

    def cluster_seeds(self, sample: Sample, seeds: Sequence[int]) -> list[np.ndarray]:
        """Labels for each seed. Engines override this to share the work that no seed affects."""
        return [self.cluster(sample, seed) for seed in seeds]

    def fit(self, X: ArrayLike, y: SectorsLike | None = None, sectors: SectorsLike | None = None) -> Self:
        """Cluster the columns of `X`.

        Parameters
        ----------
        X : DataFrame or array of shape (days, stocks)
            Simple returns. Missing ones count as zero. For a correlation matrix, see `Precomputed`.
        y
            Ignored if it has a value per day. With one per stock, it stands for `sectors`.
        sectors : array of shape (stocks,), or a mapping or Series by ticker
            For the engines that start from sectors.
        """
        sample = Sample.of(X, sectors_among(y, X) if sectors is None else sectors)
        for learnt in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, learnt)
        with one_thread():
            self.labels_ = number_by_size(self.cluster(sample, self.seed or 0))
        self.n_features_in_ = sample.stocks
        if all(isinstance(ticker, str) for ticker in sample.tickers):
            self.feature_names_in_ = np.asarray(sample.tickers, dtype=object)
        return self

    def fit_predict(self, X: ArrayLike, y: SectorsLike | None = None, sectors: SectorsLike | None = None) -> np.ndarray:
        """`labels_`, after `fit`."""
        return self.fit(X, y, sectors).labels_

    def score(self, X: ArrayLike, y: object = None) -> float:
        """Next correlation: the mean, over stocks, of a stock's correlation with its mates, on CAPM residuals.

        `X` holds other days' returns of the same stocks, days by stocks. Higher is better, so ``GridSearchCV`` with a
        ``TimeSeriesSplit`` chooses the parameters whose clusters last.
        """
        from sklearn.utils.validation import check_is_fitted, validate_data

        check_is_fitted(self)
        validate_data(self, X, reset=False, skip_check_array=True)
        return next_correlation(checked_returns(X), self.labels_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "labels_")

    def __sklearn_tags__(self) -> "Tags":
        from sklearn.utils import InputTags, Tags, TargetTags

        return Tags("clusterer", TargetTags(required=False), input_tags=InputTags(allow_nan=True))

    def get_metadata_routing(self) -> "MetadataRequest":
        """Where scikit-learn's metadata routing is on, `fit` asks for `sectors`."""
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=type(self).__name__)
        request.fit.add_request(param="sectors", alias=True)
        return request


def number_by_size(labels: ArrayLike) -> np.ndarray:
    """The same partition, numbered from 0 by falling size, ties by first member. -1 stays -1."""
    labels = np.asarray(labels)
    numbered = np.full(len(labels), UNCLUSTERED)
    placed = labels != UNCLUSTERED
    codes = pd.factorize(labels[placed], use_na_sentinel=False)[0]
    numbered[placed] = np.argsort(np.argsort(-np.bincount(codes), kind="stable"))[codes]
    return numbered


def check_cluster_count(k: int, stocks: int) -> int:
    if k > stocks:
        raise InputError(f"Too few stocks: {k} clusters were asked for, but there are {stocks} stocks.")
    return k
