"""The read-only past that a signal sees."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from clustertrader.errors import InputError
from clustertrader.market.bars import read_only
from clustertrader.market.calendar import month_number, to_text
from clustertrader.market.data import MarketData
from clustertrader.market.eligibility import well_priced
from clustertrader.market.fields import field_named
from clustertrader.market.gaps import count_across, count_down, latest, take
from clustertrader.market.lookback import Lookback
from clustertrader.market.series import on_last_basis, unbroken_closes
from clustertrader.market.timeline import Timeline

Fits = dict[tuple[str, Lookback, int], dict[int, Any]]
"""What has been fitted in a run, by job, universe and day, and then by seed. See `clustering.fitting`."""


class Window:
    """Prices up to a decision close, for the stocks eligible that day.

    A stock is eligible with prices over `universe` (by default the window itself), its own holidays and short
    halts aside, and if it is an index member and among the `top` today. Nothing is computed until it is asked for.

    Attributes
    ----------
    date, tickers
        The decision date, and the eligible stocks.
    close, open, returns
        DataFrames of days by stocks. `field` gives any other table. There is one return fewer than closes.
    close_values, return_values
        The same as read-only arrays, which are faster.

    Examples
    --------
    >>> import clustertrader as ct
    >>> ct.synthetic_market(20, 1).window("2000-06-30", ct.Lookback(days=5)).returns.shape[0]
    5
    """

    def __init__(
        self,
        market: MarketData,
        row: int,
        lookback: Lookback,
        universe: Lookback | None = None,
        seed: int = 0,
        fits: Fits | None = None,
        same_close: bool = False,
    ) -> None:
        self._market, self._row = market, row
        self.lookback, self.universe = lookback, universe or lookback
        self.day: int = market.days.item(row)
        """The decision date, in days since 1970."""
        self.seed = seed
        """The run's seed."""
        self.fits: Fits = {} if fits is None else fits
        self._same_close = same_close

    def last_day_to_order(self, day: int) -> int:
        """The session `day`, or the last closed day after it on which an order would still get the same fill."""
        return day if self._same_close else self.sessions.eve_of_next(day)

    @property
    def sessions(self) -> Timeline:
        """The market's dates, without its prices."""
        return self._market.sessions

    @property
    def date(self) -> pd.Timestamp:
        return pd.Timestamp(self.day, unit="D")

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
        return self._rows_of(self.lookback)

    @cached_property
    def columns(self) -> np.ndarray:
        """Where the eligible stocks are in `all_tickers`."""
        rows = self._rows if self.universe == self.lookback else self._rows_of(self.universe)
        bars, allowed = self._market.bars, self._market.universe_on(self.day)
        return read_only(well_priced(bars.close, rows, allowed, bridged=bars.screening is not None))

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
        """Closes, days by stocks: one more row than there are returns. A gap repeats the last close, if any."""
        return read_only(unbroken_closes(self._market.bars, self._rows, self.columns))

    @cached_property
    def priced(self) -> np.ndarray:
        """Where `close_values` are a day's own."""
        return read_only(take(self._market.close_values, self._rows, self.columns) > 0)

    @cached_property
    def return_values(self) -> np.ndarray:
        """Simple returns, days by stocks. They are zero in a gap, whose move falls on the next day with a close."""
        close = self.close_values
        returns = close[1:] / close[:-1]
        returns -= 1
        if (unknown := np.isnan(returns)).any():
            returns[unknown] = 0
        return read_only(returns)

    @property
    def log_return_values(self) -> np.ndarray:
        """Log returns, days by stocks, NaN on days without a close."""
        return np.where(self.priced[1:], np.diff(np.log(self.close_values), axis=0), np.nan)

    @property
    def close(self) -> pd.DataFrame:
        return pd.DataFrame(self.close_values, self.dates, self.tickers, copy=True)

    @property
    def open(self) -> pd.DataFrame:
        return self.field("open")

    def field_values(self, name: str) -> np.ndarray:
        """`field` as an array."""
        values = take(self._market.field_values(name), self._rows, self.columns)
        is_price = field_named(name).is_price
        return read_only(on_last_basis(self._market.bars, values, self._rows, self.columns) if is_price else values)

    def field(self, name: str) -> pd.DataFrame:
        """One of the market's fields, shaped like `close`, NaN where missing."""
        return pd.DataFrame(self.field_values(name), self.dates, self.tickers, copy=True)

    @property
    def returns(self) -> pd.DataFrame:
        return pd.DataFrame(self.return_values, self.dates[1:], self.tickers, copy=True)

    @cached_property
    def stale(self) -> np.ndarray:
        """Stocks whose returns are zero on over half of the window: they would pass for diversifiers."""
        return read_only(count_down(self.return_values == 0) > len(self.return_values) // 2)

    @property
    def sectors(self) -> pd.Series | None:
        return None if self._market.sectors is None else self._market.sectors.iloc[self.columns]

    @property
    def sector_codes(self) -> np.ndarray | None:
        return None if self._market.sector_codes is None else self._market.sector_codes[self.columns]

    def factor_returns(self, names: list[str]) -> np.ndarray:
        """The named factors, days by factors. Without a factor table there is `Mkt-RF`, and `RF` is zero."""
        table = self._market.factor_table
        if table is not None and set(table.names) - {"RF"}:
            return table.between_closes(names, self._market.days, self._rows)
        if set(names) - {"Mkt-RF", "RF"}:
            raise InputError(f"The factors {', '.join(names)} need a recent Fama-French file: pass `factors=`.")
        market = self._index_returns()
        return np.column_stack([market if name == "Mkt-RF" else np.zeros(len(market)) for name in names])

    def _index_returns(self) -> np.ndarray:
        levels = self._market.bars.index
        if levels is None:
            known = self.priced[1:] & (self.close_values[:-1] > 0)
            return self.return_values.sum(axis=1) / np.maximum(count_across(known), 1)
        levels = latest(levels[:, None], self._rows, np.zeros(len(self._rows), int))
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
        return self._on(self._row, lookback)

    def spanning(self, lookback: Lookback) -> Window:
        """Another span of the past, ending on the same close, with the same stocks."""
        return self if lookback == self.lookback else self._on(self._row, lookback, self.universe)

    def before_this_month(self, lookback: Lookback) -> Window:
        """A window that ends on the last full session before this month."""
        rows, first_of_month = self._market.full_rows, self.day - self.date.day + 1
        before = rows.searchsorted(self._market.days.searchsorted(first_of_month))
        return self._on(int(rows[before - 1 if before else 0]), lookback)

    def at_month_end(self, lookback: Lookback, universe: Lookback | None = None) -> Window:
        """A window that ends on the last full session of the latest finished month, which may be today."""
        ended = self.sessions.ends(month_number, self.day)
        return self._on(self._row if ended else self.before_this_month(lookback)._row, lookback, universe)

    def returns_of(self, columns: np.ndarray, since: int) -> np.ndarray:
        """Simple returns after the close of the day `since`, for any columns of `all_tickers`; NaN where missing."""
        rows = self._market.full_rows
        rows = rows[rows.searchsorted(self._market.days.searchsorted(since)) : rows.searchsorted(self._row)]
        rows = np.append(rows, self._row)
        close = unbroken_closes(self._market.bars, rows, columns)
        return np.where(take(self._market.close_values, rows, columns)[1:] > 0, close[1:] / close[:-1] - 1, np.nan)

    def _on(self, row: int, lookback: Lookback, universe: Lookback | None = None) -> Window:
        return Window(self._market, row, lookback, universe, self.seed, self.fits, self._same_close)
