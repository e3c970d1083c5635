"""Clean daily arrays over one set of sessions and stocks."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from clustertrader.market.findings import Finding, Screening
from clustertrader.market.gaps import count_across
from clustertrader.market.liquidity import Liquidity, LiquidityHistory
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
    `screening` is None where prices are taken as they are. `breadth` counts the closes of a wider market, if these
    stocks were picked from one.
    """

    def __init__(
        self,
        sessions: Timeline,
        tickers: pd.Index,
        close: np.ndarray,
        fields: Mapping[str, np.ndarray] | None = None,
        index: np.ndarray | None = None,
        priced_counts: np.ndarray | None = None,
        screening: Screening | None = None,
        breadth: np.ndarray | None = None,
    ) -> None:
        self.sessions, self.tickers, self.index, self.screening = sessions, tickers, index, screening
        self.close = read_only(close)
        self.fields = {name: read_only(values) for name, values in (fields or {}).items()}
        self.priced_counts = count_across(close > 0) if priced_counts is None else priced_counts
        self.breadth = self.priced_counts if breadth is None else breadth

    @property
    def quotes(self) -> np.ndarray:
        """The closes as they were read, believed or not."""
        return self.close if self.screening is None or self.screening.quotes is None else self.screening.quotes

    @property
    def findings(self) -> list[Finding]:
        """The prices of these sessions that were not believed, as known at the last close."""
        return [] if self.screening is None else self.screening.between(self.sessions.days)

    @property
    def untraded(self) -> np.ndarray:
        """Where a stock has a quote, but counts as halted because none of it was traded."""
        return np.isnan(self.close) & (self.quotes > 0) & (self.fields.get("traded_value", np.nan) == 0)

    def _quoting(self, rows: slice) -> Screening | None:
        record = self.screening
        return record if record is None or record.quotes is None else replace(record, quotes=record.quotes[rows])

    def rows(self, start: int, stop: int) -> "BarPanel":
        """Some consecutive sessions."""
        rows = slice(start, stop)
        fields = {name: values[rows] for name, values in self.fields.items()}
        index = None if self.index is None else self.index[rows]
        sessions, record = self.sessions.rows(start, stop), self._quoting(rows)
        counts, breadth = self.priced_counts[rows], self.breadth[rows]
        return BarPanel(sessions, self.tickers, self.close[rows], fields, index, counts, record, breadth)

    def along(self, tickers: Sequence[str] | pd.Index) -> "BarPanel":
        """Other columns: some of these stocks, and NaN for tickers that are not among them."""
        tickers = pd.Index(tickers, dtype=object)
        columns = self.tickers.get_indexer(tickers)

        def picked(values: np.ndarray) -> np.ndarray:
            table = values.take(columns, axis=1) if values.size else np.empty((len(values), len(columns)))
            table[:, columns < 0] = np.nan
            return table

        close, fields = picked(self.close), {name: picked(values) for name, values in self.fields.items()}
        findings = [finding for finding in self.findings if finding.ticker in tickers]
        quotes = None if self.quotes is self.close else picked(self.quotes)
        record = self.screening and Screening(quotes, findings, self.screening.holidays)
        return BarPanel(self.sessions, tickers, close, fields, self.index, None, record, self.breadth)

    def closes_only(self) -> "BarPanel":
        """What clustering needs, which is less to send to a worker."""
        record = self.screening and Screening(None, self.screening.splits)
        return BarPanel(
            self.sessions, self.tickers, self.close, None, self.index, self.priced_counts, record, self.breadth
        )

    @cached_property
    def thin(self) -> np.ndarray:
        """Sessions on which under half of the recent stocks have a price. They make no decision."""
        # Looking back further than a day keeps the second day of an outage from passing as normal.
        padded = np.concatenate([np.zeros(HALT_LIMIT, int), self.breadth[:-1]])
        return self.breadth < np.lib.stride_tricks.sliding_window_view(padded, HALT_LIMIT).max(axis=1) / 2

    @cached_property
    def liquidity(self) -> LiquidityHistory | None:
        traded_value = self.fields.get("traded_value")
        return None if traded_value is None else LiquidityHistory(self.close, traded_value)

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
        return self.bars.quotes[self.row]

    @property
    def split(self) -> np.ndarray | None:
        """New shares for each old one, where the prices leave a split of this session unadjusted."""
        record = self.bars.screening
        if record is None or self.day not in record.split_days:
            return None
        ratios = {split.ticker: split.split for split in record.splits if split.end == self.day}
        return np.array([ratios.get(ticker, 1.0) for ticker in self.bars.tickers])

    @property
    def open(self) -> np.ndarray | None:
        return self.field("open")

    def field(self, name: str) -> np.ndarray | None:
        values = self.bars.fields.get(name)
        return None if values is None else values[self.row]

    @property
    def liquidity(self) -> Liquidity | None:
        """None where the market has no traded value."""
        history = self.bars.liquidity
        return None if history is None else history.on(self.row)

    @property
    def previous(self) -> "Bar":
        return Bar(self.bars, max(self.row - 1, 0))
