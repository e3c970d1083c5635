"""Clean daily arrays over one set of sessions and stocks."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from clustertrader.market.timeline import Timeline

HALT_LIMIT = 10
"""Sessions without a price after which a stock counts as delisted."""


def read_only(values: np.ndarray) -> np.ndarray:
    view = values.view()
    view.flags.writeable = False
    return view


class BarPanel:
    """`close` and each of `fields` are sessions by sorted `tickers`, NaN where missing. They never change.

    `index` is the market index's level in each session. `priced_counts` spares a recount to whoever has one.
    """

    def __init__(
        self,
        sessions: Timeline,
        tickers: pd.Index,
        close: np.ndarray,
        fields: Mapping[str, np.ndarray] | None = None,
        index: np.ndarray | None = None,
        priced_counts: np.ndarray | None = None,
    ) -> None:
        self.sessions, self.tickers, self.index = sessions, tickers, index
        self.close = read_only(close)
        self.fields = {name: read_only(values) for name, values in (fields or {}).items()}
        self.priced_counts = np.count_nonzero(close > 0, axis=1) if priced_counts is None else priced_counts

    def rows(self, start: int, stop: int) -> "BarPanel":
        """Some consecutive sessions."""
        rows = slice(start, stop)
        fields = {name: values[rows] for name, values in self.fields.items()}
        index = None if self.index is None else self.index[rows]
        sessions = self.sessions.rows(start, stop)
        return BarPanel(sessions, self.tickers, self.close[rows], fields, index, self.priced_counts[rows])

    def closes_only(self) -> "BarPanel":
        return BarPanel(self.sessions, self.tickers, self.close, None, self.index, self.priced_counts)

    @cached_property
    def thin(self) -> np.ndarray:
        """Sessions on which under half of the recent stocks have a price. They make no decision."""
        # Looking back further than a day keeps the second day of an outage from passing as normal.
        padded = np.concatenate([np.zeros(HALT_LIMIT, int), self.priced_counts[:-1]])
        return self.priced_counts < np.lib.stride_tricks.sliding_window_view(padded, HALT_LIMIT).max(axis=1) / 2

    @cached_property
    def full_rows(self) -> np.ndarray:
        return np.flatnonzero(~self.thin)


class Bar:
    """One session of `BarPanel`, as an account sees it: arrays over all tickers."""

    __slots__ = ("bars", "close", "day", "row")

    def __init__(self, bars: BarPanel, row: int) -> None:
        self.bars, self.row = bars, row
        self.day: int = bars.sessions.days.item(row)
        self.close: np.ndarray = bars.close[row]

    @property
    def quote(self) -> np.ndarray:
        """The close as it was quoted, even where it is not believed yet."""
        return self.close

    @property
    def split(self) -> np.ndarray | None:
        """New shares for each old one, where the prices leave a split of this session unadjusted."""
        return None

    @property
    def open(self) -> np.ndarray | None:
        return self.field("open")

    def field(self, name: str) -> np.ndarray | None:
        values = self.bars.fields.get(name)
        return None if values is None else values[self.row]

    @property
    def previous(self) -> "Bar":
        return Bar(self.bars, max(self.row - 1, 0))
