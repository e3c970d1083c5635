"""Where a strategy's prices come from: a known market, or bars collected from ordinary feeds."""

from collections.abc import Sequence
from typing import Any

import backtrader as bt
import numpy as np
import pandas as pd

from clustertrader.errors import InputError
from clustertrader.market import Market, ReadOptions
from clustertrader.market.bars import Bar, BarPanel
from clustertrader.market.calendar import EPOCH_ORDINAL, check_calendar
from clustertrader.market.field_table import FieldSources, read_field_tables
from clustertrader.market.growing import GrowingMarket
from clustertrader.market.timeline import Timeline


class BarCursor:
    """The current session of a market whose prices are all known. The bars of `clocks` say which."""

    bar: Bar

    def __init__(self, market: Market, clocks: Sequence[Any]) -> None:
        self.market, self.row = market, -1
        self.behind = False
        """Whether the current bar is a later session still."""
        self._clocks = [clock.lines.datetime for clock in clocks]

    def advance(self) -> bool:
        """Go to the next bar. False if that is no session, but a vendor's row for a holiday."""
        if self.row < 0:
            stamp = max(clock[0] for clock in self._clocks if len(clock))
            self.row = int(self.market.days.searchsorted(int(stamp) - EPOCH_ORDINAL))
        else:
            self.row += 1
        self.bar = Bar(self.market.bars, self.row)
        clock = self._clocks[0]
        self.behind = clock.lencount > 0 and self.bar.day + EPOCH_ORDINAL < clock.array[clock._idx]
        return True


class FeedCursor(BarCursor):
    """Builds the market bar by bar. It reads only feeds that have a new bar, so never an unstarted one."""

    def __init__(
        self,
        datas: Sequence[Any],
        preloaded: bool,
        index: str | None = None,
        calendar: str | None = None,
        fields: FieldSources | None = None,
        **tables: Any,
    ) -> None:
        feeds = feeds_by_name(datas)
        if index is not None and index not in feeds:
            raise InputError(f"index='{index}' is not the name of a feed.")
        tickers = pd.Index(sorted(feeds.keys() - {index}), dtype=object)
        if tickers.empty:
            raise InputError(f"The index, '{index}', is the only feed. Add a feed for each stock.")
        if calendar is not None:
            check_calendar(calendar)
        nothing = BarPanel(Timeline(np.empty(0, "int64"), calendar), tickers, np.empty((0, len(tickers))))
        super().__init__(Market(nothing, **tables), [])
        self._tables = read_field_tables(fields, tickers, ReadOptions())
        self._feeds = [feeds[name] for name in [*tickers, *([index] if index else [])]]
        self._lines = [(feed.lines.close, feed.lines.open) for feed in self._feeds]
        self._seen = [0] * len(self._feeds)
        self._growing = GrowingMarket(self.market)
        # Dates alone are read ahead, to know a period's last session and the sessions in a year.
        self._all_days = _days_of(datas) if preloaded else np.empty(0, "int64")

    def advance(self) -> bool:
        close, opens = [np.nan] * len(self._feeds), [np.nan] * len(self._feeds)
        fresh = self._feeds[0]
        for column, (close_line, open_line) in enumerate(self._lines):
            if close_line.lencount > self._seen[column]:
                self._seen[column], fresh = close_line.lencount, self._feeds[column]
                close[column], opens[column] = close_line[0], open_line[0]
        day, width = _local_day(fresh, fresh.lines.datetime[0]), len(self.market.tickers)
        closes, opened = (np.where(np.greater(prices, 0), prices, np.nan) for prices in (close, opens))
        fields = {"open": opened[:width]} | {name: table.on(np.array([day]))[0] for name, table in self._tables.items()}
        later = self._all_days[self._all_days.searchsorted(day, side="right") :]
        if not self._growing.add(day, closes[:width], fields, closes[-1] if len(closes) > width else None, later):
            return False
        self.market, self.row = self._growing.market, self.row + 1
        self.bar = Bar(self.market.bars, self.row)
        return True


def feeds_by_name(datas: Sequence[Any]) -> dict[str, Any]:
    feeds = {data._name: data for data in datas}
    if "" in feeds or len(feeds) < len(datas):
        raise InputError("Each feed needs its own name: cerebro.adddata(feed, name='AAPL').")
    return feeds


def _zone(feed: Any) -> Any:
    # PandasData moves zoned dates to UTC, which would put Tokyo's sessions on the day before.
    return feed._tz or getattr(getattr(feed.p.dataname, "index", None), "tz", None)


def _local_day(feed: Any, stamp: float) -> int:
    return int(bt.num2date(stamp, tz=_zone(feed)).toordinal()) - EPOCH_ORDINAL


def _days_of(feeds: Sequence[Any]) -> np.ndarray:
    by_zone: dict[Any, list[Any]] = {}
    for feed in feeds:
        by_zone.setdefault(_zone(feed), []).append(feed)
    days = set()
    for alike in by_zone.values():
        stamps = np.unique(np.concatenate([feed.lines.datetime.array for feed in alike]))
        days |= {_local_day(alike[0], stamp) for stamp in stamps[stamps > 0].tolist()}
    return np.array(sorted(days), "int64")
