"""The risk-free rate, which cash earns and Sharpe ratios are measured over."""

from bisect import bisect_right
from pathlib import Path

import numpy as np
import pandas as pd

from clustertrader.errors import InputError
from clustertrader.market.calendar import to_day, to_days, to_text
from clustertrader.market.reading import ReadOptions, read_factors, read_field

LARGEST_DAILY_RATE = 0.0004  # 10.6% a year
LEAST_YEARLY_RATE = 0.002
"""A table's largest rate says which kind it holds. Between the two it could be either."""


class CashRates:
    """From the `risk_free` term: a yearly rate, a file, rates by date, or None for the RF of `factors`.

    A dated rate holds until the next one.
    """

    def __init__(self, risk_free: float | str | dict[str, float] | None, factors: pd.DataFrame | None = None) -> None:
        self._days: list[int] = []
        self._rates, self._yearly, self._given = [0.0], True, risk_free is not None
        if isinstance(risk_free, int | float):
            self._rates = [risk_free]
        elif risk_free is not None:
            self._set_dated(*_dated_rates(risk_free))
        elif factors is not None and "RF" in factors and factors["RF"].notna().any():
            self._set_dated(factors["RF"].dropna(), known_daily=True)

    def _set_dated(self, rates: pd.Series, known_daily: bool) -> None:
        largest = rates.abs().max()
        if rates.empty:
            raise InputError("The risk-free rates hold no number.")
        if not largest < 0.5:
            raise InputError(f"Risk-free rates must be fractions, where 0.04 is 4%, but the largest is {largest:g}.")
        self._days, self._rates = to_days(rates.index).tolist(), [0.0, *rates.tolist()]
        sparse = len(rates) > 1 and np.median(np.diff(self._days)) > 4
        self._yearly = not known_daily and bool(sparse or largest > LARGEST_DAILY_RATE)
        if self._yearly and not sparse and largest < LEAST_YEARLY_RATE:
            raise InputError(
                f"Risk-free rates of up to {largest:g} could be low yearly ones or high daily ones. If they are "
                "yearly, divide them by 252; if daily, multiply."
            )

    def on(self, day: int, sessions_per_year: int) -> float:
        """What cash earns from the previous close to that of `day`."""
        position = bisect_right(self._days, day)
        if self._days and self._given and not position:
            raise InputError(f"The risk-free rates begin on {to_text(self._days[0])}, after {to_text(day)}.")
        rate = self._rates[position]
        return (1 + rate) ** (1 / sessions_per_year) - 1 if self._yearly else rate


def _dated_rates(source: str | dict[str, float]) -> tuple[pd.Series, bool]:
    """The rates, and whether their form shows them to be daily."""
    if isinstance(source, dict):
        return pd.Series(
            source.values(), np.array([to_day(date) for date in source], "datetime64[D]")
        ).sort_index(), False
    if not Path(source).is_file():
        raise InputError(f"The risk-free rate is neither a number, such as 0.04, nor a file: {source}.")
    try:
        return read_factors(source, ReadOptions())["RF"].dropna(), True
    except (InputError, KeyError):  # not a Fama-French file
        table = read_field(source, "risk-free rates", ReadOptions())
    if table.shape[1] != 1:
        raise InputError(f"{source} must hold dates and one column of risk-free rates, not {table.shape[1]}.")
    return table.iloc[:, 0].dropna(), False
