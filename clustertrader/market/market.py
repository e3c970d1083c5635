"""Aligned daily prices, with everything else that is known about the stocks."""

import hashlib
from collections.abc import Mapping
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from clustertrader.errors import InputError
from clustertrader.market import calendar as calendars
from clustertrader.market.membership import Membership
from clustertrader.market.reading import ReadOptions, Source, read_factors, read_membership, read_prices, read_sectors
from clustertrader.market.reading.companions import aligned_opens, read_index
from clustertrader.market.window import Lookback, Window

HALT_LIMIT = 10
"""Sessions without a price after which a stock counts as delisted."""


class Market:
    """Daily closes, with optional opens, sectors, index membership, factors and a market index.

    Each table is a DataFrame or a path, in any layout that docs/data.md lists; `sectors` may also map
    tickers to sectors. `index` is a price series, a file or one of the tickers, which then is not traded.
    Tickers are sorted, so the order of columns changes nothing.
    """

    open_values: np.ndarray | None
    protected: tuple[Path, ...] = ()
    """Other files that the run was read from, such as its run.toml."""
    recipe: dict[str, Any] | None = None
    """The arguments of `synthetic_market`, for a market that it made."""

    def __init__(
        self,
        close: Source,
        open: Source | None = None,
        sectors: Source | Mapping[str, str] | None = None,
        membership: Source | None = None,
        factors: Source | None = None,
        *,
        index: Source | None = None,
        calendar: str | None = None,
        synthetic: bool = False,
        options: ReadOptions | None = None,
    ) -> None:
        self.options = options = options or ReadOptions()
        prices = read_prices(close, options)
        closes, opens = prices.close, prices.open
        if open is not None:
            opens = read_prices(open, options, "opens").close
        self.index: pd.Series | None = None
        self.index_ticker = index if isinstance(index, str) and index in closes else None
        if self.index_ticker:
            self.index, closes = closes[index].dropna(), closes.drop(columns=index)
        elif index is not None:
            self.index = read_index(index, options)
        self._describe(closes.columns, sectors, membership, factors, calendar)
        self.synthetic = synthetic
        given = {"prices": close, "opens": open, "sectors": sectors, "membership": membership}
        given |= {"factors": factors, "index": None if self.index_ticker else index}
        self.sources: dict[str, Path] = {
            role: Path(source).expanduser().absolute()
            for role, source in given.items()
            if isinstance(source, str | PathLike)
        }
        self._set_prices(calendars.to_days(closes.index), np.ascontiguousarray(closes))
        if opens is not None:
            self.open_values = aligned_opens(opens, closes, str(self.sources.get("opens", "The opens")))

    @classmethod
    def without_prices(
        cls,
        tickers: list[str],
        sectors: Any = None,
        membership: Any = None,
        factors: Any = None,
        calendar: str | None = None,
    ) -> Self:
        """Stocks whose prices are still to come, through `with_prices`. `tickers` must be sorted."""
        market = object.__new__(cls)
        market.options, market.synthetic, market.sources = ReadOptions(), False, {}
        market.index = market.index_ticker = None
        market._describe(pd.Index(tickers), sectors, membership, factors, calendar)
        market._set_prices(np.empty(0, "int64"), np.empty((0, len(tickers))))
        return market

    def _describe(self, tickers: pd.Index, sectors: Any, membership: Any, factors: Any, calendar: str | None) -> None:
        self.tickers = pd.Index(tickers, dtype=object)
        about = None if sectors is None else read_sectors(sectors, self.tickers, self.options)
        self.sectors: pd.Series | None = None if about is None else about["sector"]
        self.names: pd.Series | None = None if about is None else about["name"]
        self.sector_codes = None if about is None else pd.factorize(about["sector"], sort=True)[0]
        spans = None if membership is None else read_membership(membership, self.tickers, self.options)
        self.members = None if spans is None else Membership(spans, self.tickers)
        self.factors = None if factors is None else read_factors(factors, self.options)
        if calendar is not None:
            calendars.check_calendar(calendar)
        self.calendar = calendar

    def _set_prices(self, days: np.ndarray, close: np.ndarray, next_day: int | None = None) -> None:
        self.days = days
        self.close_values = close.view()
        self.close_values.flags.writeable = False
        self.open_values = None
        self._next_day = next_day

    def with_prices(self, days: np.ndarray, close: np.ndarray, next_day: int | None = None) -> Self:
        """The same stocks with other, already clean, closes. `next_day` is the session after them, if known."""
        market = object.__new__(type(self))
        derived = {name for name, value in vars(Market).items() if isinstance(value, cached_property)}
        vars(market).update({name: value for name, value in vars(self).items() if name not in derived})
        market._set_prices(days, close, next_day)
        return market

    def without_opens(self) -> Self:
        """What signals need, which is less to send to a worker."""
        return self.with_prices(self.days, self.close_values, self._next_day)

    def until(self, date: Any) -> Self:
        """The market as it stood at the close of `date`."""
        rows = int(np.searchsorted(self.days, calendars.to_day(date), side="right"))
        if not rows:
            raise InputError(f"The prices begin on {calendars.to_text(self.days[0])}, after {date}.")
        return self.rows(0, rows)

    def rows(self, start: int, stop: int) -> Self:
        """Some consecutive sessions."""
        next_day = int(self.days[stop]) if stop < len(self.days) else self._next_day
        market = self.with_prices(self.days[start:stop], self.close_values[start:stop], next_day)
        market.open_values = None if self.open_values is None else self.open_values[start:stop]
        return market

    @property
    def input_paths(self) -> list[Path]:
        """The files that outputs must not overwrite."""
        return [*self.sources.values(), *self.protected]

    def label(self, title: str) -> str:
        """A title that says so if the market is made up."""
        return f"{title} (synthetic market)" if self.synthetic else title

    def coverage(self) -> dict[str, float] | None:
        """By year, the share of index members that have prices; None without a membership table."""
        return None if self.members is None else self.members.coverage(self.days, self.close_values)

    def digest(self) -> str:
        """Changes whenever anything that a backtest reads does."""
        digest = hashlib.sha256(repr((self.tickers.tolist(), self.calendar, self._next_day)).encode())
        spans = None if self.membership is None else pd.util.hash_pandas_object(self.membership).to_numpy()
        arrays = (
            self.days,
            self.close_values,
            self.open_values,
            self.sector_codes,
            self.factor_values,
            self.index_values,
        )
        for values in (*arrays, spans):
            digest.update(b"-" if values is None else np.ascontiguousarray(values).data)
        return digest.hexdigest()

    def __repr__(self) -> str:
        first, last = (calendars.to_text(day) for day in self.days[[0, -1]])
        return f"<{'Synthetic market' if self.synthetic else 'Market'}: {len(self.tickers)} stocks, {first} to {last}>"

    @cached_property
    def dates(self) -> pd.DatetimeIndex:
        return calendars.to_dates(self.days)

    @property
    def close(self) -> pd.DataFrame:
        return pd.DataFrame(self.close_values, self.dates, self.tickers, copy=True)

    @property
    def open(self) -> pd.DataFrame | None:
        values = self.open_values
        return None if values is None else pd.DataFrame(values, self.dates, self.tickers, copy=True)

    @property
    def membership(self) -> pd.DataFrame | None:
        return None if self.members is None else self.members.spans

    @cached_property
    def sessions_per_year(self) -> int:
        """252, unless the market trades every day of the week."""
        return 365 if len(self.days) > 60 and np.mean(self.dates.day_of_week >= 5) > 0.25 else 252

    @cached_property
    def priced_counts(self) -> np.ndarray:
        return np.count_nonzero(self.close_values > 0, axis=1)

    @cached_property
    def thin(self) -> np.ndarray:
        """Sessions on which under half of the recent stocks have a price. They make no decision."""
        # Looking back further than a day keeps the second day of an outage from passing as normal.
        padded = np.concatenate([np.zeros(HALT_LIMIT, int), self.priced_counts[:-1]])
        return self.priced_counts < np.lib.stride_tricks.sliding_window_view(padded, HALT_LIMIT).max(axis=1) / 2

    @cached_property
    def full_rows(self) -> np.ndarray:
        return np.flatnonzero(~self.thin)

    @cached_property
    def months(self) -> list[int]:
        return calendars.month_of(self.days).tolist()

    def ends_month(self, row: int) -> bool:
        """By the data's own next date where there is one, else by the exchange's calendar."""
        if row + 1 < len(self.days):
            return self.months[row + 1] != self.months[row]
        if self._next_day is not None:
            return bool(calendars.month_of(self._next_day) != self.months[row])
        return calendars.ends_month(self.days, self.calendar)

    def last_finished_month(self, row: int) -> int:
        """The latest month, counted from January 1970, whose last session is `row` or past."""
        return self.months[row] - (not self.ends_month(row))

    @cached_property
    def factor_values(self) -> np.ndarray | None:
        return None if self.factors is None else self.factors.reindex(self.dates).to_numpy()

    @cached_property
    def index_values(self) -> np.ndarray | None:
        return None if self.index is None else self.index.reindex(self.dates).to_numpy()

    def window(self, date: Any, lookback: Lookback) -> Window:
        """What a signal sees at the last close on or before `date`."""
        return Window(self, len(self.until(date).days) - 1, lookback)


def load_market(
    prices: Source,
    opens: Source | None = None,
    sectors: Source | Mapping[str, str] | None = None,
    membership: Source | None = None,
    factors: Source | None = None,
    *,
    index: Source | None = None,
    calendar: str | None = None,
    **options: Any,
) -> Market:
    """A `Market` under the command line's names. Other keywords are those of `ReadOptions`."""
    reading = ReadOptions(**options)
    return Market(prices, opens, sectors, membership, factors, index=index, calendar=calendar, options=reading)
