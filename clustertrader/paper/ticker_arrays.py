"""Between the market's rows of numbers and an account's values by ticker."""

from collections.abc import Mapping, Sequence

import numpy as np


def by_ticker(tickers: Sequence[str], values: np.ndarray) -> dict[str, float]:
    """The values that are not zero."""
    return {tickers[column]: float(values[column]) for column in np.flatnonzero(values).tolist()}


def along(tickers: Sequence[str], values: Mapping[str, float], missing: float = 0.0) -> np.ndarray:
    return np.array([values.get(ticker, missing) for ticker in tickers], float)


def widened(values: np.ndarray, width: int, missing: float = np.nan) -> np.ndarray:
    """A row of the market, with room for holdings that are no longer in it."""
    return np.concatenate([values, np.full(width - len(values), missing)])
