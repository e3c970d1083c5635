"""Checking what a user hands to an engine's `fit`."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from clustertrader.errors import InputError

SectorsLike = ArrayLike | Mapping[Hashable, Hashable]
"""One sector per stock, or a mapping or Series from tickers to sectors."""


def real_matrix(table: ArrayLike) -> np.ndarray:
    """`table` as floats in two dimensions, NaN where missing."""
    from scipy.sparse import issparse

    if issparse(table):
        raise InputError("A sparse matrix is not supported: pass a dense array or a DataFrame.")
    if np.iscomplexobj(np.asarray(table)):
        raise InputError("Complex data not supported.")
    try:
        values = table.to_numpy(float, na_value=np.nan) if isinstance(table, pd.DataFrame) else np.asarray(table, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"The table must hold numbers alone, with any dates as its index: {error}.") from None
    if values.ndim != 2:
        raise InputError(f"The table must have a row per day and a column per stock, not the shape {values.shape}.")
    for count, word, meaning in zip(values.shape, ("sample", "feature"), ("days", "stocks"), strict=True):
        if count < 2:  # in scikit-learn's words
            raise InputError(
                f"Too few {meaning}: {count} {word}(s) (shape={values.shape}) while a minimum of 2 is required."
            )
    if np.isinf(values).any():
        raise InputError("The table holds an infinite value.")
    return values


def checked_returns(table: ArrayLike) -> np.ndarray:
    """Days by stocks, NaN where missing. Prices and matrices are refused, as they would cluster without complaint."""
    values = real_matrix(table)
    if is_symmetric(values) and np.nan_to_num(values).any():
        raise InputError(
            "This is a symmetric matrix, not returns of days by stocks. To cluster correlations or distances, "
            "declare them: Precomputed(engine, days=...).fit(matrix)."
        )
    if _are_levels(values):
        raise InputError("These look like prices, not returns. Pass prices.pct_change(fill_method=None).")
    return values


def is_symmetric(values: np.ndarray) -> bool:
    return len(values) == values.shape[1] and np.allclose(values, values.T, rtol=1e-5, atol=1e-12, equal_nan=True)


def _are_levels(values: np.ndarray) -> bool:
    """Prices are positive, move by a small part of themselves, and stay near where they were the day before."""
    paired = np.isfinite(values[1:] + values[:-1]) & (values[:-1] != 0)
    levels, steps = values[:-1][paired], np.diff(values, axis=0)[paired]
    if not len(levels) or np.mean(levels > 0) < 0.95 or np.median(np.abs(steps / levels)) > 0.2:
        return False
    table = pd.DataFrame(values)
    # Von Neumann's ratio is 2 for independent draws and near 0 for a random walk, but needs some days to tell.
    return len(values) < 30 or (table.diff().var() / table.var()).median() < 1


def sectors_among(y: SectorsLike | None, returns: ArrayLike) -> SectorsLike | None:
    """`fit`'s second argument as sectors, unless it is a target with a value per day, which clustering ignores."""
    if y is None or isinstance(y, Mapping):
        return y
    if isinstance(y, pd.Series) and isinstance(returns, pd.DataFrame) and y.index.isin(returns.columns).any():
        return y
    given, shape = np.asarray(y).shape, np.asarray(returns).shape
    return None if given[:1] == shape[:1] and given != shape[1:] else y


def sector_codes(sectors: SectorsLike, tickers: Sequence[Hashable], named: bool) -> np.ndarray:
    """A whole number per stock. A Series is matched by ticker if the stocks are `named`, and else by position."""
    if isinstance(sectors, Mapping) or (isinstance(sectors, pd.Series) and named):
        if not any(ticker in sectors for ticker in tickers):
            raise InputError("The sectors name none of the stocks: index them by ticker.")
        sectors = pd.Series([sectors.get(ticker) for ticker in tickers], dtype=object)
    names = np.asarray(sectors, dtype=object)
    if names.shape != (len(tickers),):
        raise InputError(f"There are {names.size} sectors for {len(tickers)} stocks.")
    return pd.factorize(names, sort=True, use_na_sentinel=False)[0]
