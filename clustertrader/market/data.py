"""What windows, accounts and reports read of a market."""

import copy
import hashlib
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from clustertrader.errors import InputError
from clustertrader.market import calendar as calendars
from clustertrader.market.bars import BarPanel
from clustertrader.market.factor_table import FactorTable
from clustertrader.market.membership import Membership
from clustertrader.market.timeline import Timeline
from clustertrader.market.universe import MostTraded


class MarketData:
    """`BarPanel`, and the tables that describe their stocks. `Market` adds the reading of files."""

    def __init__(
        self,
        bars: BarPanel,
        about: pd.DataFrame | None,
        spans: pd.DataFrame | None,
        factors: pd.DataFrame | None,
        sources: dict[str, Path],
    ) -> None:
        self.bars, self.tickers = bars, bars.tickers
        self.sources = sources
        """The files that it was read from, by role. A field's role is ``fields.NAME``."""
        self.sectors: pd.Series | None = None if about is None else about["sector"]
        self.names: pd.Series | None = None if about is None else about["name"]
        self.sector_codes = None if about is None else pd.factorize(about["sector"], sort=True)[0]
        self.members = None if spans is None else Membership(spans, self.tickers)
        self.factor_table = None if factors is None else self._factor_table(factors)
        self.most_traded: MostTraded | None = None

    def _factor_table(self, factors: pd.DataFrame) -> FactorTable:
        return FactorTable(factors, self.sources.get("factors", "The factor table"))

    def _keep_most_traded(self, most_traded: MostTraded) -> None:
        """Drop the stocks that are never in the universe, so that a run's time and memory follow its size."""
        most_traded.review(self.bars, self.members)
        kept = most_traded.narrow()
        if not len(kept):
            raise InputError("`top=` ranks stocks by traded value, but none has any.")
        if self.members is not None:
            self.members = self.members.narrowed(kept, self.days, self.bars.quotes)
        self.bars = self.bars.along(self.tickers[kept])
        self.tickers = self.bars.tickers
        if self.sectors is not None and self.names is not None:
            self.sectors, self.names = self.sectors.iloc[kept], self.names.iloc[kept]
            self.sector_codes = pd.factorize(self.sectors, sort=True)[0]

    @property
    def top(self) -> int | None:
        return None if self.most_traded is None else self.most_traded.size

    def universe_on(self, day: int) -> np.ndarray | None:
        """The columns of the stocks that are index members and among the most traded; None for all."""
        columns = None if self.most_traded is None else self.most_traded.on(day)
        if self.members is None:
            return columns
        members = self.members.on(day)
        return np.flatnonzero(members) if columns is None else columns[members[columns]]

    def with_bars(self, bars: BarPanel) -> Self:
        """The same stocks with other bars."""
        market = copy.copy(self)
        market.bars = bars
        return market

    def with_factors(self, factors: pd.DataFrame) -> Self:
        """The same market with another table of daily factors, as fractions."""
        market = copy.copy(self)
        market.factor_table = self._factor_table(factors)
        return market

    def rows(self, start: int, stop: int) -> Self:
        """Some consecutive sessions."""
        return self.with_bars(self.bars.rows(start, stop))

    def until(self, date: Any) -> Self:
        """The market as it stood at the close of `date`."""
        rows = int(np.searchsorted(self.days, calendars.to_day(date), side="right"))
        if not rows:
            raise InputError(f"The prices begin on {calendars.to_text(self.days[0])}, after {date}.")
        return self.rows(0, rows)

    @property
    def sessions(self) -> Timeline:
        return self.bars.sessions

    @property
    def days(self) -> np.ndarray:
        """The sessions, in days since 1970."""
        return self.bars.sessions.days

    @property
    def dates(self) -> pd.DatetimeIndex:
        return self.sessions.dates

    @property
    def calendar(self) -> str | None:
        return self.sessions.calendar

    @property
    def sessions_per_year(self) -> int:
        return self.sessions.per_year

    @property
    def close_values(self) -> np.ndarray:
        """The closes that are believed, sessions by stocks."""
        return self.bars.close

    @property
    def open_values(self) -> np.ndarray | None:
        return self.bars.fields.get("open")

    @property
    def close(self) -> pd.DataFrame:
        """Dates by tickers: a copy of the closes as they were read, bad ones included."""
        return pd.DataFrame(self.bars.quotes, self.dates, self.tickers, copy=True)

    @property
    def open(self) -> pd.DataFrame | None:
        return self.field("open") if "open" in self.bars.fields else None

    @property
    def fields(self) -> list[str]:
        """The names that `field` knows."""
        return list(self.bars.fields)

    def field_values(self, name: str) -> np.ndarray:
        if name not in self.bars.fields:
            known = f"It has: {', '.join(self.fields)}." if self.fields else "It has only closes."
            advice = "`opens=`" if name == "open" else f"`fields={{'{name}': FILE}}`"
            raise InputError(f"The market has no field '{name}'. {known} Pass {advice}.")
        return self.bars.fields[name]

    def field(self, name: str) -> pd.DataFrame:
        """A field, shaped like `close`."""
        return pd.DataFrame(self.field_values(name), self.dates, self.tickers, copy=True)

    @property
    def factors(self) -> pd.DataFrame | None:
        return None if self.factor_table is None else self.factor_table.frame

    @property
    def membership(self) -> pd.DataFrame | None:
        return None if self.members is None else self.members.spans

    @property
    def priced_counts(self) -> np.ndarray:
        return self.bars.priced_counts

    @property
    def thin(self) -> np.ndarray:
        return self.bars.thin

    @property
    def full_rows(self) -> np.ndarray:
        return self.bars.full_rows

    def ends_month(self, row: int) -> bool:
        return self.sessions.ends(calendars.month_number, self.days.item(row))

    def factors_on(self, days: np.ndarray) -> np.ndarray | None:
        """Days by the columns of `factors`, NaN on days that the table lacks."""
        return None if self.factor_table is None else self.factor_table.on(days)

    def coverage(self) -> dict[str, float] | None:
        """By year, the share of index members that have prices; None without a membership table."""
        return None if self.members is None else self.members.coverage(self.days, self.bars.quotes)

    def digest(self) -> str:
        """Changes whenever anything that a backtest reads does."""
        bars, names = self.bars, sorted(self.bars.fields)
        sectors = None if self.sectors is None else self.sectors.tolist()
        about = self.tickers.tolist(), sectors, self.calendar, self.sessions.later[:1].tolist(), names
        universes = self.most_traded and [chosen.tolist() for chosen in self.most_traded.chosen]
        screening = bars.screening and [finding for finding in bars.findings if finding.outcome == "split"]
        digest = hashlib.sha256(repr((*about, self.top, universes, screening)).encode())
        spans = None if self.membership is None else pd.util.hash_pandas_object(self.membership).to_numpy()
        for values in (
            self.days,
            bars.close,
            None if bars.quotes is bars.close else bars.quotes,
            *map(bars.fields.get, names),
            self.factors_on(self.days),
            bars.index,
            spans,
        ):
            digest.update(b"-" if values is None else np.ascontiguousarray(values).data)
        return digest.hexdigest()
