"""What the risk model forecast for an account's holdings, beside what followed."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from clustertrader.market import Lookback, Window
from clustertrader.market.data import MarketData
from clustertrader.market.window import Fits
from clustertrader.results.statement import Statement
from clustertrader.risk import RiskModel

EVERY = 5
"""Sessions between forecasts. Each stands until the next."""


@dataclass(frozen=True, eq=False)
class RiskForecast:
    """Forecast against realised volatility, as yearly figures, from the first session with a year of history.

    Examples
    --------
    >>> import clustertrader as ct
    >>> table = ct.backtest("min-variance", ct.synthetic_market(40, 2)).risk_forecast.monthly
    """

    variances: pd.DataFrame
    """By session, times the sessions in a year: the `forecast` from an earlier close, and the `realised` square of
    the return before costs."""

    @classmethod
    def of(cls, statement: Statement, market: MarketData, fits: Fits) -> Self:
        """`fits` are the run's own. Those that it lacks are added."""
        model = RiskModel()
        sessions, rows = statement.journal.sessions[:-1], market.days.searchsorted(statement.days[:-1])
        forecasts = np.full(len(sessions), np.nan)
        due = 0
        for number, (session, row) in enumerate(zip(sessions, rows.tolist(), strict=True)):
            if not session.shares.any():
                due = 0
            elif number >= due and model.history.rows(market, row) is not None:
                due = number + EVERY
                weights = session.shares * session.marks / session.equity
                forecasts[number:due] = model.book_variance(Window(market, row, Lookback(), fits=fits), weights)
        table = pd.DataFrame({"forecast": forecasts, "realised": statement.daily["gross"] ** 2})
        return cls(table.dropna() * market.sessions.per_year)

    @property
    def monthly(self) -> pd.DataFrame:
        """The `forecast` and the `realised` volatility, by month end. Empty if no session had enough history."""
        return self.variances.resample("ME").mean().dropna() ** 0.5

    @property
    def figures(self) -> dict[str, float]:
        """The whole run's `forecast` and `realised` volatility, and their `ratio`: above 1, risk was understated."""
        forecast, realised = self.variances.mean() ** 0.5
        return {"forecast": forecast, "realised": realised, "ratio": realised / forecast}
