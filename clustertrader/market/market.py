"""A market, from users' files and tables."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from clustertrader.errors import InputError
from clustertrader.market import calendar as calendars
from clustertrader.market.bars import BarPanel
from clustertrader.market.data import MarketData
from clustertrader.market.field_table import (
    FieldSources,
    FieldTable,
    aligned_opens,
    read_field_tables,
    with_traded_value,
)
from clustertrader.market.lookback import Lookback
from clustertrader.market.reading import (
    ReadOptions,
    Source,
    read_factors,
    read_index,
    read_membership,
    read_prices,
    read_sectors,
)
from clustertrader.market.screening.screen import screened
from clustertrader.market.timeline import Timeline
from clustertrader.market.universe import MostTraded
from clustertrader.market.window import Window
from clustertrader.parameters import defaults_of, reject_unknown

FIELD_ROLE = "fields."


def _called(source: object, otherwise: str) -> str:
    """What messages call a table: its path, if it has one."""
    return str(source) if isinstance(source, str | PathLike) else otherwise


class Market(MarketData):
    """Daily closes, with whatever else is known about the stocks.

    Each table is a DataFrame or a path, in any layout that docs/data.md lists. Tickers are sorted, so the order of
    columns changes nothing.

    Parameters
    ----------
    close, open
        Dates by stocks, adjusted alike for splits and dividends.
    sectors
        A table of ticker and sector, or a mapping.
    membership
        Spans of index membership: ticker, start_date, end_date.
    factors
        A daily Fama-French table.
    fields
        More tables of dates by stocks, by name: ``traded_value``, ``volume``, ``high``, ``low``, ``spread_bps``,
        ``borrow_bps`` or any name of your own. A row must be known by that day's close.
    index
        The market index: a price series, a file, or one of the tickers, which then is not traded.
    calendar
        The exchange's code, such as ``XNYS``. Inferred by default.
    top
        Trade only this many stocks: the most traded, by the past alone. The others are dropped.
    screen
        Set bad prices aside and bridge holidays, as docs/bad-data.md describes. False takes prices as they are.

    Examples
    --------
    >>> close = pd.DataFrame({"A": [10, 11.0], "B": [20, 19.0]}, pd.bdate_range("2024-01-02", periods=2))
    >>> Market(close, fields={"earnings_yield": 1 / close})
    <Market: 2 stocks, 2024-01-02 to 2024-01-03>
    """

    protected: tuple[Path, ...] = ()
    """Other files that the run was read from, such as its run.toml."""
    recipe: dict[str, Any] | None = None
    """The arguments of `synthetic_market`, for a market that it made."""

    def __init__(
        self,
        close: Source | BarPanel,
        open: Source | None = None,
        sectors: Source | Mapping[str, str] | None = None,
        membership: Source | None = None,
        factors: Source | None = None,
        *,
        fields: FieldSources | None = None,
        index: Source | None = None,
        calendar: str | None = None,
        top: int | None = None,
        screen: bool = True,
        synthetic: bool = False,
        options: ReadOptions | None = None,
    ) -> None:
        self.options, self.synthetic = options or ReadOptions(), synthetic
        if not isinstance(screen, bool):
            raise InputError(f"`screen=` is True or False, not {screen!r}.")
        self.screen, most_traded = screen, None if top is None else MostTraded(top)
        self.index: pd.Series | None = None
        self.index_ticker: str | None = None
        if calendar is not None:
            calendars.check_calendar(calendar)
        bars = close if isinstance(close, BarPanel) else self._read_bars(close, open, fields, index, calendar)
        given: dict[str, object] = {"prices": close, "opens": open, "sectors": sectors, "membership": membership}
        given |= {"factors": factors, "index": None if self.index_ticker else index}
        given |= {FIELD_ROLE + name: table for name, table in (fields or {}).items()}
        self.in_memory = [role for role, table in given.items() if not isinstance(table, str | PathLike | None)]
        """The roles of the tables that are not among `sources`."""
        super().__init__(
            bars,
            None if sectors is None else read_sectors(sectors, bars.tickers, self.options),
            None if membership is None else read_membership(membership, bars.tickers, self.options),
            None if factors is None else read_factors(factors, self.options),
            {role: Path(at).expanduser().absolute() for role, at in given.items() if isinstance(at, str | PathLike)},
        )
        self.most_traded = most_traded
        if most_traded is not None and len(self.days):
            self._keep_most_traded(most_traded)

    def _read_bars(
        self,
        close: Source,
        open: Source | None,
        fields: FieldSources | None,
        index: Source | None,
        calendar: str | None,
    ) -> BarPanel:
        prices = read_prices(close, self.options)
        closes = prices.close
        if isinstance(index, str) and index in closes:
            self.index_ticker, self.index, closes = index, closes[index].dropna(), closes.drop(columns=index)
        elif index is not None:
            self.index = read_index(index, self.options)
        tickers, sessions = pd.Index(closes.columns, dtype=object), Timeline(calendars.to_days(closes.index), calendar)
        tables = {name: FieldTable(name, frame, tickers) for name, frame in prices.fields.items()}
        given = read_field_tables(fields, tickers, self.options)
        if "volume" in given:  # it also replaces what the price file's own volume gave
            tables.pop("traded_value", None)
        tables |= given
        arrays = {name: table.on(sessions.days) for name, table in tables.items()}
        opens = prices.open if open is None else read_prices(open, self.options, "opens").close
        if open is None and "open" in arrays:
            opens = pd.DataFrame(arrays["open"], closes.index, tickers)
        if opens is not None:
            arrays["open"] = aligned_opens(opens, closes, _called(open, "The opens"))
        levels = None if self.index is None else self.index.reindex(sessions.dates).to_numpy()
        values = np.ascontiguousarray(closes)
        plain = values if prices.plain_close is None else prices.plain_close.reindex_like(closes).to_numpy()
        bars = BarPanel(sessions, tickers, values, with_traded_value(plain, arrays), levels)
        return screened(bars, _called(close, "The prices")) if self.screen else bars

    @property
    def input_paths(self) -> list[Path]:
        """The files that outputs must not overwrite."""
        return [*self.sources.values(), *self.protected]

    def label(self, title: str) -> str:
        """A title that says so if the market is made up."""
        return f"{title} (synthetic market)" if self.synthetic else title

    def __repr__(self) -> str:
        first, last = (calendars.to_text(day) for day in self.days[[0, -1]])
        return f"<{'Synthetic market' if self.synthetic else 'Market'}: {len(self.tickers)} stocks, {first} to {last}>"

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
    fields: FieldSources | None = None,
    index: Source | None = None,
    calendar: str | None = None,
    top: int | None = None,
    screen: bool = True,
    **options: Any,
) -> Market:
    """A `Market` under the command line's names. Other keywords are those of `ReadOptions`.

    Examples
    --------
    >>> load_market("prices.csv", sectors="sectors.csv", date_order="dmy")  # doctest: +SKIP
    """
    reject_unknown(options, [*defaults_of(load_market), *defaults_of(ReadOptions)], "keyword of load_market")
    tables = prices, opens, sectors, membership, factors
    return Market(
        *tables, fields=fields, index=index, calendar=calendar, top=top, screen=screen, options=ReadOptions(**options)
    )
