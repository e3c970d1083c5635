"""A market made of the bars of ordinary feeds."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from clustertrader.errors import InputError
from clustertrader.execution.cerebro.cursor import BarCursor
from clustertrader.execution.cerebro.feed_days import FeedDays
from clustertrader.execution.cerebro.stock_feed import StockFeed
from clustertrader.market import Market, ReadOptions
from clustertrader.market.bars import Bar, BarPanel
from clustertrader.market.calendar import check_calendar
from clustertrader.market.field_table import FieldSources, FieldTable, read_field_tables, with_traded_value
from clustertrader.market.fields import FIELDS
from clustertrader.market.growing import GrowingMarket
from clustertrader.market.screening.holidays import find_holidays
from clustertrader.market.timeline import Timeline


class FeedCursor(BarCursor):
    """Builds the market bar by bar. It reads only feeds that have a new bar, so never an unstarted one.

    Our own feeds bring their market's fields and tables. Others' volume gives traded value only with
    `trusts_volume`: many hold a placeholder, or volume on another basis than their prices.
    """

    def __init__(
        self,
        datas: Sequence[Any],
        preloaded: bool,
        index: str | None = None,
        calendar: str | None = None,
        fields: FieldSources | None = None,
        trusts_volume: bool = False,
        **tables: Any,
    ) -> None:
        feeds = feeds_by_name(datas)
        tickers = _stocks_among(feeds.keys(), index)
        if calendar is not None:
            check_calendar(calendar)
        self._feeds = [feeds[name] for name in [*tickers, *([index] if index else [])]]
        source, self._trusts_volume = _common_market(self._feeds[: len(tickers)]), trusts_volume
        tables = {name: table for name, table in tables.items() if table is not None}
        self._tables = read_field_tables(fields, tickers, ReadOptions())
        if source is not None:
            brought = [name for name in source.fields if name != "open" and name not in self._tables]
            self._tables |= {name: FieldTable(name, source.field(name), tickers) for name in brought}
            tables, calendar = _tables_of(source) | tables, calendar or source.calendar
        self._index = source.index if source is not None and index is None else None
        names = ["close", "open", *(() if source else ("high", "low", "volume"))]
        self._lines = {name: [getattr(feed.lines, name) for feed in self._feeds] for name in names}
        self._lengths = np.zeros(len(self._feeds), int)
        market = Market(self._no_bars(tickers, calendar), **tables)
        if source is not None and source.factors is not None and market.factors is None:
            market = market.with_factors(source.factors)
        super().__init__(market, [])
        self._growing = GrowingMarket(self.market)
        self._days, self._known_days = FeedDays.of(self._feeds), np.empty(0, "int64")
        if preloaded:
            days_by_feed = self._days.align_preloaded(self._feeds)
            self._known_days = self._sessions(days_by_feed, may_hold_holidays=source is None and market.screen)
        else:
            self._days.align_as_loaded(self._feeds)

    def _no_bars(self, tickers: pd.Index, calendar: str | None) -> BarPanel:
        """With every field that the bars will have, since the account's costs go by them."""
        empty = np.empty((0, len(tickers)))
        names = (self._lines.keys() | self._tables.keys()) - {"close"}
        fields = self._completed(empty, dict.fromkeys(sorted(names), empty))
        return BarPanel(Timeline(np.empty(0, "int64"), calendar), tickers, empty, fields)

    def _sessions(self, days_by_feed: list[np.ndarray], may_hold_holidays: bool) -> np.ndarray:
        """Only the calendar is read ahead, to know a period's last session and the sessions in a year."""
        days = np.unique(np.concatenate(days_by_feed))
        if not may_hold_holidays:
            return days
        close, volume = tables = np.full((2, len(days), len(self.market.tickers)), np.nan)
        for column, (feed, own) in enumerate(zip(self._feeds[: close.shape[1]], days_by_feed, strict=False)):
            tables[:, days.searchsorted(own), column] = (
                feed.lines.close.array[: len(own)],
                feed.lines.volume.array[: len(own)],
            )
        return days[~find_holidays(close, volume if self._trusts_volume else None)[0]]

    def _completed(self, close: np.ndarray, fields: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        return with_traded_value(close, fields) if self._trusts_volume or "volume" in self._tables else fields

    def _read(self) -> tuple[int, dict[str, np.ndarray]]:
        """The day of the feeds' new bars, and each of their lines by feed: NaN where there is no new bar."""
        lengths = np.array([line.lencount for line in self._lines["close"]])
        fresh = np.flatnonzero(lengths > self._lengths).tolist()
        self._lengths = np.maximum(lengths, self._lengths)
        read = {name: np.full(len(lengths), np.nan) for name in self._lines}
        for name, lines in self._lines.items():
            read[name][fresh] = [line.array[line._idx] for line in map(lines.__getitem__, fresh)]
        return self._days.day(self._feeds[fresh[-1] if fresh else 0]), read

    def advance(self) -> bool:
        (day, read), width = self._read(), len(self.market.tickers)
        closes = read.pop("close")
        closes[closes <= 0] = np.nan
        fields = {name: np.where(FIELDS[name].valid(values), values, np.nan)[:width] for name, values in read.items()}
        last = self.bar.day if self.row >= 0 else None
        fields |= {name: table.on(np.array([day]), last)[0] for name, table in self._tables.items()}
        later = self._known_days[self._known_days.searchsorted(day, side="right") :]
        close, index = closes[:width], closes[-1] if len(closes) > width else None
        if self._index is not None:
            index = self._index.get(pd.Timestamp(day, unit="D"), np.nan)
        if not self._growing.add(day, close, self._completed(close, fields), index, later):
            return False
        self.market, self.row = self._growing.market, self.row + 1
        self.bar = Bar(self.market.bars, self.row)
        return True


def _stocks_among(names: Collection[str], index: str | None) -> pd.Index:
    if index is not None and index not in names:
        raise InputError(f"index='{index}' is not the name of a feed.")
    tickers = pd.Index(sorted(name for name in names if name != index), dtype=object)
    if tickers.empty:
        raise InputError(f"The index, '{index}', is the only feed. Add a feed for each stock.")
    return tickers


def _tables_of(market: Market) -> dict[str, Any]:
    """Without its universe, the feeds would be every stock that it ever admits, which is hindsight."""
    sectors = None if market.sectors is None else market.sectors.to_dict()
    choices = {"screen": market.screen, "top": market.top, "synthetic": market.synthetic}
    return choices | {"sectors": sectors, "membership": market.membership, "options": ReadOptions(allow_unmatched=True)}


def _common_market(feeds: Sequence[Any]) -> Market | None:
    """The market that all the feeds come from, each under its own ticker."""
    market = feeds[0].p.dataname
    ours = (
        isinstance(feed, StockFeed) and feed.p.dataname is market and feed.p.ticker in (None, feed._name)
        for feed in feeds
    )
    return market if isinstance(market, Market) and all(ours) and feeds[0]._name in market.tickers else None


def feeds_by_name(datas: Sequence[Any]) -> dict[str, Any]:
    feeds = {data._name: data for data in datas}
    if "" in feeds or len(feeds) < len(datas):
        raise InputError("Each feed needs its own name: cerebro.adddata(feed, name='AAPL').")
    return feeds
