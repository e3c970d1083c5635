"""Running estimators that are not built on `Engine`: scikit-learn's, and users' own."""

import copy
import inspect
from typing import Any

import numpy as np
import pandas as pd

from clustertrader.clustering.correlation import standardise
from clustertrader.clustering.engine import Clusterer
from clustertrader.errors import InputError


def fit_foreign(engine: Clusterer, returns: pd.DataFrame, sectors: pd.Series | None) -> np.ndarray:
    """Fit `engine` to `returns` (days by stocks), and give a label per stock.

    An engine should label the columns. scikit-learn's clusterers label rows, so one that turns out to do that gets a
    row per stock: its standardised returns, between which the Euclidean distance is sqrt(2 (1 - correlation)).
    """
    name, parameters = type(engine).__name__, _parameters(engine)
    if "precomputed" in (parameters.get("metric"), parameters.get("affinity")):
        correlations = returns.corr().fillna(0).to_numpy(copy=True)
        np.fill_diagonal(correlations, 1)
        alike = parameters.get("affinity") == "precomputed"
        return _labels(engine, (1 + correlations) / 2 if alike else np.sqrt(np.maximum(2 - 2 * correlations, 0)), None)

    stocks, failure = returns.shape[1], None
    for layout in (pd.DataFrame.copy, _row_per_stock) if parameters else (pd.DataFrame.copy,):
        try:
            # With as many days as stocks the count of labels tells nothing, so try a day fewer first.
            trial = _labels(copy.deepcopy(engine), layout(returns[1:]), sectors) if len(returns) == stocks else None
            labels = _labels(engine, layout(returns), sectors) if trial is None or len(trial) == stocks else trial
        except ValueError as error:
            if isinstance(error, InputError) or not parameters:
                raise
            failure = error
            continue
        if labels.shape == (stocks,):
            return labels
    if failure:
        raise InputError(f"{name} could not cluster {stocks} stocks on {len(returns)} days: {failure}") from failure
    raise InputError(
        f"{name} gave labels of shape {labels.shape} for {stocks} stocks. "
        "An engine gets days x stocks and labels the columns."
    )


def _parameters(engine: Any) -> dict[str, object]:
    """Empty unless `engine` is a scikit-learn estimator."""
    return engine.get_params() if hasattr(engine, "get_params") else {}


def _row_per_stock(returns: pd.DataFrame) -> np.ndarray:
    return standardise(returns.to_numpy()).T


def _labels(engine: Any, table: pd.DataFrame | np.ndarray, sectors: pd.Series | None) -> np.ndarray:
    extra = {"sectors": sectors} if "sectors" in inspect.signature(engine.fit).parameters else {}
    engine.fit(table, **extra)
    if hasattr(engine, "labels_"):
        return np.atleast_1d(engine.labels_)
    if hasattr(engine, "fit_predict"):  # mixtures and pipelines keep no labels
        return np.atleast_1d(engine.fit_predict(table, **extra))
    raise InputError(f"{type(engine).__name__}.fit() must set labels_, with one label per stock.")
