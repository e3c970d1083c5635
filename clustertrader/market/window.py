"""The read-only past that a signal sees."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from clustertrader.errors import InputError
from clustertrader.market.calendar import to_day, to_text

if TYPE_CHECKING:
    from clustertrader.market.market import Market

MIN_PRICED_SHARE = 0.95


@dataclass(frozen=True)
class Lookback:
    """How many daily returns a window holds: `days` of them or `months` of them, whichever is more."""

    days: int = 0
    months: int = 0

    def __or__(self, other: Lookback) -> Lookback:
        return Lookback(max(self.days, other.days), max(self.months, other.months))

    def __str__(self) -> str:
        spans = [f"{self.months} months"] * bool(self.months) + [f"{self.days} sessions"] * bool(self.days)
        return " and ".join(spans) or "no history"

    def rows(self, market: Market, row: int) -> np.ndarray | None:
        """The rows of the window's closes, thin sessions left out; None if the data starts too late."""
        earlier = market.full_rows[: market.full_rows.searchsorted(row)]
        first = len(earlier) - self.days
        if self.months:
            date = pd.Timestamp(int(market.days[row]), unit="D")
            base = date - pd.DateOffset(months=self.months)
            if market.ends_month(row):  # whole calendar months, whichever day the last session falls on
                base += pd.offsets.MonthEnd(0)
            first = min(first, int(market.days[earlier].searchsorted(to_day(base), side="right")) - 1)
        return None if first < 0 else np.append(earlier[first:], row)


def _frozen(values: np.ndarray) -> np.ndarray:
    values.flags.writeable = False
    return values


class Window:
    """Prices up to a decision close, for the stocks eligible that day.

    A stock is eligible with a price today, 95% of the closes in `universe` (by default the window
    itself), and index membership today where that is known. Nothing is computed until it is asked for.
    """

    def __init__(self, market: Market, row: int, lookback: Lookback, universe: Lookback | None = None) -> None:
        self._market, self._row = market, row
        self._lookback, self._universe = lookback, universe or lookback
        self.day: int = market.days.item(row)
        """The decision date, in days since 1970."""

    @property
    def date(self) -> pd.Timestamp:
        return pd.Timestamp(self.day, unit="D")

    @property
    def last_finished_month(self) -> int:
        return self._market.last_finished_month(self._row)

    @property
    def all_tickers(self) -> pd.Index:
        """The market's tickers, eligible or not: the layout of a full row of weights."""
        return self._market.tickers

    def _rows_of(self, lookback: Lookback) -> np.ndarray:
        rows = lookback.rows(self._market, self._row)
        if rows is None:
            raise InputError(
                f"Too little history: a decision on {to_text(self.day)} needs {lookback} of prices before it, "
                f"but they begin on {to_text(self._market.days[0])}."
            )
        return rows

    @cached_property
    def _rows(self) -> np.ndarray:
        return self._rows_of(self._lookback)

    def _block(self, rows: np.ndarray) -> np.ndarray:
        close = np.asarray(self._market.close_values)
        return close[rows[0] : rows[-1] + 1] if rows[-1] - rows[0] < len(rows) else close[rows]

    @cached_property
    def columns(self) -> np.ndarray:
        """Where the eligible stocks are in `all_tickers`."""
        rows = self._rows if self._universe == self._lookback else self._rows_of(self._universe)
        missing = np.isnan(self._block(rows))
        eligible = ~missing[-1]
        if missing.any():
            eligible &= missing.sum(axis=0) <= (1 - MIN_PRICED_SHARE) * len(rows) + 1e-9
        if self._market.members is not None:
            eligible &= self._market.members.on(self.day)
        return _frozen(np.flatnonzero(eligible))

    @cached_property
    def tickers(self) -> pd.Index:
        return self.all_tickers[self.columns]

    @property
    def days(self) -> np.ndarray:
        """The days of the closes, since 1970."""
        return self._market.days[self._rows]

    @property
    def dates(self) -> pd.DatetimeIndex:
        return self._market.dates[self._rows]

    @cached_property
    def close_values(self) -> np.ndarray:
        """Closes, days by stocks, NaN where missing. One more row than there are returns."""
        return _frozen(self._block(self._rows).take(self.columns, axis=1))

    @cached_property
    def return_values(self) -> np.ndarray:
        """Simple returns, days by stocks, zero where missing."""
        close = self._block(self._rows) if len(self.columns) == len(self.all_tickers) else self.close_values
        returns = close[1:] / close[:-1]
        returns -= 1
        if np.isnan(returns.sum()):
            returns[np.isnan(returns)] = 0
        return _frozen(returns)

    @property
    def log_return_values(self) -> np.ndarray:
        """Log returns, days by stocks, NaN where missing."""
        return np.diff(np.log(self.close_values), axis=0)

    @property
    def close(self) -> pd.DataFrame:
        return pd.DataFrame(self.close_values, self.dates, self.tickers, copy=True)

    @property
    def returns(self) -> pd.DataFrame:
        return pd.DataFrame(self.return_values, self.dates[1:], self.tickers, copy=True)

    @cached_property
    def stale(self) -> np.ndarray:
        """Stocks whose returns are zero on over half of the window: they would pass for diversifiers."""
        return _frozen((self.return_values == 0).sum(axis=0) > len(self.return_values) / 2)

    @property
    def sectors(self) -> pd.Series | None:
        return None if self._market.sectors is None else self._market.sectors.iloc[self.columns]

    @property
    def sector_codes(self) -> np.ndarray | None:
        return None if self._market.sector_codes is None else self._market.sector_codes[self.columns]

    def factor_returns(self, names: list[str]) -> np.ndarray:
        """The named factors, days by factors. Without a factor table there is `Mkt-RF`, and `RF` is zero."""
        table, values = self._market.factors, self._market.factor_values
        if table is None or values is None:
            if set(names) - {"Mkt-RF", "RF"}:
                raise InputError(f"The factors {', '.join(names)} need a Fama-French file: pass `factors=`.")
            market = self._index_returns()
            return np.column_stack([market if name == "Mkt-RF" else np.zeros(len(market)) for name in names])
        source, known = self._market.sources.get("factors", "The factor table"), table.columns.tolist()
        if set(names) - set(known):
            raise InputError(f"{source} lacks {', '.join(sorted(set(names) - set(known)))}: use the 5-factor file.")
        rows = self._rows
        daily = values[rows[0] + 1 : rows[-1] + 1, [known.index(name) for name in names]]
        missing = np.isnan(daily).any(axis=1)
        unknown = rows[1:][missing[rows[1:] - rows[0] - 1]]
        if len(unknown):
            raise InputError(
                f"{source} has no factors for {to_text(self._market.days[unknown[0]])}; it runs from "
                f"{table.index[0]:%Y-%m-%d} to {table.index[-1]:%Y-%m-%d}. Keep `start=` and `end=` inside it, "
                "or leave out `factors=`."
            )
        daily[missing] = 0
        return np.add.reduceat(daily, rows[:-1] - rows[0])  # a thin session joins the next return

    def _index_returns(self) -> np.ndarray:
        levels = self._market.index_values
        if levels is None:
            known = (self.close_values[1:] > 0) & (self.close_values[:-1] > 0)
            return self.return_values.sum(axis=1) / np.maximum(known.sum(axis=1), 1)
        levels = levels[self._rows]
        if np.isnan(levels).any():
            day = to_text(self.days[np.isnan(levels)][0])
            raise InputError(f"The index has no price on {day}. Keep `start=` and `end=` inside it, or leave it out.")
        return levels[1:] / levels[:-1] - 1

    @property
    def market_returns(self) -> np.ndarray:
        """From the factor table, else the named index, else the mean of the eligible stocks."""
        return self.factor_returns(["Mkt-RF", "RF"]).sum(axis=1)

    def with_lookback(self, lookback: Lookback) -> Window:
        """Another span of the past, ending on the same close, with the stocks eligible over that span."""
        return Window(self._market, self._row, lookback)

    def before_this_month(self, lookback: Lookback) -> Window:
        """A window that ends on the last full session before this month."""
        rows = self._market.full_rows
        before = rows.searchsorted(self._market.months.index(self._market.months[self._row]))
        return Window(self._market, int(rows[before - 1 if before else 0]), lookback)
