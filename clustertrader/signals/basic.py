"""Signals that need no clusters."""

from bisect import bisect_right
from dataclasses import dataclass

import numpy as np
import pandas as pd

from clustertrader.errors import InputError
from clustertrader.market import Lookback, Window
from clustertrader.market.calendar import to_days
from clustertrader.signals.signal import Decision, Signal
from clustertrader.signals.weighting import contrarian_weights


@dataclass(kw_only=True)
class EqualWeight(Signal):
    """Every eligible stock in equal parts, monthly. This is also the benchmark.

    Examples
    --------
    >>> ct.weights(EqualWeight(), market).nunique()
    1
    """

    def weights(self, window: Window) -> np.ndarray:
        return np.full(len(window.columns), 1 / len(window.columns))


@dataclass(kw_only=True)
class Contrarian(Signal):
    """Daily: long the stocks that lagged the market's last return, short those that beat it.

    Examples
    --------
    >>> round(float(ct.weights(Contrarian(), market).abs().sum()), 9)
    2.0
    """

    schedule = "daily"
    min_stocks = 2
    score_name = "last return less the market's"

    @property
    def lookback(self) -> Lookback:
        return Lookback(days=1)

    def ranking(self, window: Window) -> np.ndarray:
        market, risk_free = window.factor_returns(["Mkt-RF", "RF"])[-1]
        return np.where(window.close_values[-2] > 0, window.return_values[-1] - risk_free - market, 0)

    def weights(self, window: Window) -> np.ndarray:
        return contrarian_weights(self.ranking(window), np.zeros(len(window.columns), int))


class FixedWeights(Signal):
    """Replays a frame of target weights: a row per decision date, a column per ticker.

    A blank is zero, and a wholly blank row is no decision. A row dated on a closed day trades in the next session.

    Examples
    --------
    >>> weights = pd.DataFrame({"AAPL": [0.6, 0.3], "MSFT": [0.4, 0.7]}, pd.to_datetime(["2024-01-31", "2024-02-29"]))
    >>> signal = FixedWeights(weights)
    """

    schedule = "daily"
    min_stocks = 0

    def __init__(self, weights: pd.DataFrame) -> None:
        if not isinstance(weights, pd.DataFrame) or weights.index.dtype.kind in "iuf":
            raise InputError("FixedWeights takes a DataFrame with dates as its index and tickers as its columns.")
        try:
            dates = pd.to_datetime(weights.index, format="ISO8601").tz_localize(None)
            values = weights.to_numpy(dtype=float, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise InputError(f"FixedWeights needs numbers by date: {str(error).splitlines()[0]}") from error
        rows = np.argsort(dates, kind="stable")
        if not np.isfinite(values).all():
            if np.isinf(values).any():
                raise InputError("FixedWeights holds an infinite weight.")
            rows, values = rows[~np.isnan(values[rows]).all(axis=1)], np.nan_to_num(values)
        self._days: list[int] = to_days(dates[rows]).tolist()
        self._tickers = pd.Index([str(ticker).strip() for ticker in weights.columns.tolist()], dtype=object)
        if not self._days or len(set(self._days)) < len(rows) or self._tickers.has_duplicates:
            raise InputError("FixedWeights needs at least one row, and each date and ticker only once.")
        self._values = np.ascontiguousarray(values[rows])
        self._aligned: tuple[pd.Index | None, np.ndarray] = (None, self._values)

    @property
    def table(self) -> pd.DataFrame:
        """The weights, by decision date and ticker."""
        return pd.DataFrame(self._values, pd.to_datetime(self._days, unit="D"), self._tickers)

    def first_day(self) -> int:
        return self._days[0]

    def is_due(self, window: Window, previous: Decision) -> bool:
        return self._days[self._row(window)] > window.last_day_to_order(previous.day)

    def _row(self, window: Window) -> int:
        return bisect_right(self._days, window.last_day_to_order(window.day)) - 1

    def full_weights(self, window: Window) -> np.ndarray:
        tickers = window.all_tickers
        if self._aligned[0] is not tickers:
            self._aligned = tickers, self._along(tickers)
        return self._aligned[1][self._row(window)]

    def _along(self, tickers: pd.Index) -> np.ndarray:
        if self._tickers.equals(tickers):
            return np.ascontiguousarray(self._values)
        absent = ~self._tickers.isin(tickers)
        unknown = self._tickers[absent][self._values[:, absent].any(axis=0)]
        if len(unknown):
            raise InputError(f"FixedWeights holds {', '.join(unknown[:5])}, for which there are no prices.")
        columns = self._tickers.get_indexer(tickers)
        aligned = self._values.take(columns, axis=1)
        aligned[:, columns < 0] = 0
        return aligned

    def weights(self, window: Window) -> np.ndarray:
        return self.full_weights(window)[window.columns]
