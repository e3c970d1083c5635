"""The risk-free rate, which cash earns and Sharpe ratios are measured over."""

from bisect import bisect_right
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from clustertrader.errors import InputError
from clustertrader.market.calendar import to_day, to_days, to_text
from clustertrader.market.reading import ReadOptions, read_factors, read_field

LARGEST_DAILY_RATE = 0.0004  # 10.6% a year
LEAST_YEARLY_RATE = 0.002
"""A table's largest rate says which kind it holds. Between the two it could be either."""
LEAST_DAILY_RATE = -0.00005  # -1.3% a year, which no central bank has reached


class RateSource(NamedTuple):
    """How far dated rates reach, and how they were read."""

    first_day: int
    last_day: int
    longest_gap: int
    """In days, between two of them."""
    taken_as_daily: bool
    """By their size alone."""

    def notes(self, first_day: int, last_day: int) -> list[str]:
        """For a run that earns interest from `first_day` to `last_day`."""
        notes = []
        if first_day < self.first_day:
            notes.append(f"The risk-free rates begin on {to_text(self.first_day)}. Before that the rate is taken as 0.")
        if last_day > self.last_day + max(self.longest_gap, 7):
            notes.append(
                f"The risk-free rates end on {to_text(self.last_day)}. The last one is held until {to_text(last_day)}."
            )
        if self.taken_as_daily:
            notes.append("The risk-free rates are read as one session's each. If they are yearly, divide them by 252.")
        return notes


class CashRates:
    """From the `risk_free` term: a yearly rate, a file, rates by date, or None for the RF of `factors`.

    A dated rate holds until the next one.
    """

    def __init__(self, risk_free: float | str | dict[str, float] | None, factors: pd.DataFrame | None = None) -> None:
        self._days: list[int] = []
        self._rates, self._yearly, self._given = [0.0], True, risk_free is not None
        self.source: RateSource | None = None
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
        gaps = np.diff(self._days)
        self._yearly = not known_daily and _are_yearly(rates.to_numpy(), gaps)
        taken_as_daily = not known_daily and not self._yearly and bool(largest)
        self.source = RateSource(self._days[0], self._days[-1], int(gaps.max(initial=0)), taken_as_daily)

    def on(self, day: int, sessions_per_year: int) -> float:
        """What cash earns from the previous close to that of `day`."""
        position = bisect_right(self._days, day)
        if self._days and self._given and not position:
            raise InputError(f"The risk-free rates begin on {to_text(self._days[0])}, after {to_text(day)}.")
        rate = self._rates[position]
        return (1 + rate) ** (1 / sessions_per_year) - 1 if self._yearly else rate


def _are_yearly(rates: np.ndarray, gaps: np.ndarray) -> bool:
    """`gaps` are the days from each rate to the next."""
    largest, basis_points = np.abs(rates).max(), rates * 1e4
    sparse = len(gaps) > 0 and np.median(gaps) > 4
    if sparse or largest >= LEAST_YEARLY_RATE or rates.min() < LEAST_DAILY_RATE:
        return True
    # Yearly rates are quoted in whole basis points. Were these daily, each step would be 2.5% a year overnight,
    # which even rounded daily rates take only once a month.
    restless = np.allclose(basis_points, basis_points.round()) and np.count_nonzero(np.diff(rates)) > 2 + len(gaps) / 20
    if restless or largest > LARGEST_DAILY_RATE:
        raise InputError(
            f"Risk-free rates of up to {largest:g} could be low yearly ones or high daily ones. If they are "
            "yearly, divide them by 252; if daily, multiply."
        )
    return False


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
