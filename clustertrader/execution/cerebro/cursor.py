"""Where a strategy's prices come from: a known market, or bars collected from ordinary feeds."""

from collections.abc import Sequence
from typing import Any

import backtrader as bt
import numpy as np

from clustertrader.errors import InputError
from clustertrader.execution.cerebro.array_feed import EPOCH_ORDINAL
from clustertrader.market import Market


class BarCursor:
    """The current session of a market whose prices are all known. The bars of `clocks` say which."""

    def __init__(self, market: Market, clocks: Sequence[Any]) -> None:
        self.market, self.row, self.day = market, -1, 0
        self.close = np.empty(0)
        self.behind = False
        """Whether the current bar is a later session still."""
        self.opens: np.ndarray | None = None
        self._clocks = [clock.lines.datetime for clock in clocks]
        self._days: list[int] = market.days.tolist()

    def advance(self) -> None:
        if self.row < 0:
            stamp = max(clock[0] for clock in self._clocks if len(clock))
            self.row = self._days.index(int(stamp) - EPOCH_ORDINAL)
        else:
            self.row += 1
        opens = self.market.open_values
        self.day, self.close = self._days[self.row], self.market.close_values[self.row]
        self.opens = None if opens is None else opens[self.row]
        clock = self._clocks[0]
        self.behind = clock.lencount > 0 and self.day + EPOCH_ORDINAL < clock.array[clock._idx]


class FeedCursor(BarCursor):
    """Builds the market bar by bar. It reads only feeds that have a new bar, so never an unstarted one."""

    def __init__(self, datas: Sequence[Any], preloaded: bool, index: str | None = None, **tables: Any) -> None:
        feeds = feeds_by_name(datas)
        if index is not None and index not in feeds:
            raise InputError(f"index='{index}' is not the name of a feed.")
        tickers = sorted(feeds.keys() - {index})
        if not tickers:
            raise InputError(f"The index, '{index}', is the only feed. Add a feed for each stock.")
        super().__init__(Market.without_prices(tickers, **tables), [])
        self._width = len(tickers)
        self._feeds = [feeds[name] for name in [*tickers, *([index] if index else [])]]
        self._lines = [(feed.lines.close, feed.lines.open) for feed in self._feeds]
        self._seen = [0] * len(self._feeds)
        self._closes, self._open_rows = np.empty((2, 256, len(self._feeds)))
        self._counts: list[int] = []
        # Dates alone are read ahead, to know a month's last session.
        self._stamps = np.unique(np.concatenate([feed.lines.datetime.array for feed in datas] if preloaded else [[]]))

    def advance(self) -> None:
        self.row += 1
        if self.row == len(self._closes):
            self._closes, self._open_rows = (np.concatenate([rows, rows]) for rows in (self._closes, self._open_rows))
        close, opens = [np.nan] * len(self._feeds), [np.nan] * len(self._feeds)
        fresh = self._feeds[0]
        for column, (close_line, open_line) in enumerate(self._lines):
            if close_line.lencount > self._seen[column]:
                self._seen[column], fresh = close_line.lencount, self._feeds[column]
                close[column], opens[column] = close_line[0], open_line[0]
        stamp = fresh.lines.datetime[0]
        self.day = _local_day(fresh, stamp)
        self._days.append(self.day)
        self._closes[self.row] = np.where(np.greater(close, 0), close, np.nan)
        self._open_rows[self.row] = opens
        self.close, self.opens = (self._closes[self.row, : self._width], self._open_rows[self.row, : self._width])
        self._counts.append(int(np.count_nonzero(self.close > 0)))

        later = self._stamps[self._stamps.searchsorted(stamp, side="right") :]
        so_far = slice(self.row + 1), slice(self._width)
        next_day = _local_day(fresh, later[0]) if len(later) else None
        self.market = self.market.with_prices(np.array(self._days), self._closes[so_far], next_day)
        self.market.open_values, self.market.priced_counts = self._open_rows[so_far], np.array(self._counts)
        if len(self._feeds) > self._width:
            self.market.index_values = self._closes[: self.row + 1, -1]


def feeds_by_name(datas: Sequence[Any]) -> dict[str, Any]:
    feeds = {data._name: data for data in datas}
    if "" in feeds or len(feeds) < len(datas):
        raise InputError("Each feed needs its own name: cerebro.adddata(feed, name='AAPL').")
    return feeds


def _local_day(feed: Any, stamp: float) -> int:
    # PandasData moves zoned dates to UTC, which would put Tokyo's sessions on the day before.
    zone = feed._tz or getattr(getattr(feed.p.dataname, "index", None), "tz", None)
    return int(bt.num2date(stamp, tz=zone).toordinal()) - EPOCH_ORDINAL
