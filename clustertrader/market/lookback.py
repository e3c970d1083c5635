"""How far back a window reaches."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral

import numpy as np
import pandas as pd

from clustertrader.errors import InputError
from clustertrader.market.calendar import to_day
from clustertrader.market.data import MarketData

LONGEST = {"days": 36_500, "months": 1_200, "up_to": 36_500}


@dataclass(frozen=True)
class Lookback:
    """How many daily returns a window holds: `days` of them or `months` of them, whichever is more.

    Examples
    --------
    >>> str(Lookback(days=60) | Lookback(months=12))
    '12 months and 60 sessions'
    """

    days: int = 0
    months: int = 0
    up_to: int = 0
    """It reaches back this many sessions where the prices allow, but a decision does not wait for them."""

    def __post_init__(self) -> None:
        for unit, most in LONGEST.items():
            count = getattr(self, unit)
            if not isinstance(count, int | Integral) or not 0 <= int(count) <= most:
                raise InputError(f"A look-back is a whole number of {unit} from 0 to {most:,}, not {count!r}.")

    def __or__(self, other: Lookback) -> Lookback:
        return Lookback(max(self.days, other.days), max(self.months, other.months), max(self.up_to, other.up_to))

    def __str__(self) -> str:
        spans = [f"{self.months} months"] * bool(self.months) + [f"{self.days} sessions"] * bool(self.days)
        return " and ".join(spans) or "no history"

    def rows(self, market: MarketData, row: int) -> np.ndarray | None:
        """The rows of the window's closes, thin sessions left out; None if the data starts too late."""
        earlier = market.full_rows[: market.full_rows.searchsorted(row)]
        first = len(earlier) - self.days
        if self.months:
            date = pd.Timestamp(int(market.days[row]), unit="D")
            base = date - pd.DateOffset(months=self.months)
            if market.ends_month(row):  # whole calendar months, whichever day the last session falls on
                base += pd.offsets.MonthEnd(0)
            first = min(first, int(market.days[earlier].searchsorted(to_day(base), side="right")) - 1)
        if first < 0:
            return None
        return np.concatenate([earlier[max(min(first, len(earlier) - self.up_to), 0) :], [row]])
