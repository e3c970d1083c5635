"""A market whose bars arrive one session at a time."""

from collections.abc import Mapping, Sequence

import numpy as np

from clustertrader.market.bars import BarPanel
from clustertrader.market.findings import Finding, Screening
from clustertrader.market.market import Market
from clustertrader.market.screening.closes import may_be_rebased
from clustertrader.market.screening.screen import MEMORY, screened
from clustertrader.market.timeline import Timeline


class _Rows:
    """Named tables that grow downwards. A row never changes once it is there, so views stay true."""

    def __init__(self) -> None:
        self._tables: dict[str, np.ndarray] = {}
        self._count = 0

    def add(self, row: Mapping[str, np.ndarray | float]) -> dict[str, np.ndarray]:
        """Give the tables so far."""
        for name, value in row.items():
            table = self._tables.get(name)
            if table is None:
                table = self._tables[name] = np.empty((256, *np.shape(value)), np.result_type(value))
            elif len(table) == self._count:
                table = self._tables[name] = np.concatenate([table, table])
            table[self._count] = value
        self._count += 1
        return {name: table[: self._count] for name, table in self._tables.items()}


class GrowingMarket:
    """Gives, session by session, what `Market` makes of the same prices at once.

    `market` has the stocks, their tables, `screen` and `top`, but no sessions yet.
    """

    def __init__(self, market: Market) -> None:
        self.market = market
        self._raw, self._raw_fields, self._kept, self._kept_fields = _Rows(), _Rows(), _Rows(), _Rows()
        self._findings: dict[tuple[int, str, bool], Finding] = {}
        self._holidays: list[int] = []
        self._row = -1
        self._reaches: list[tuple[int, int]] = []
        self._last_close, self._last_row = np.full(len(market.tickers), np.nan), np.zeros(len(market.tickers), int)

    def _first_needed(self, close: np.ndarray, traded_value: np.ndarray | None) -> int:
        """The first row that today's verdicts read: `MEMORY` rows back, or before a halt that may hide a split."""
        self._row += 1
        if traded_value is not None:
            traded = (close > 0) & (traded_value != 0)
            if (jumped := traded & may_be_rebased(close / self._last_close, self._row - self._last_row)).any():
                self._reaches.append((self._row, int(self._last_row[jumped].min()) - MEMORY // 2))
            self._last_close[traded], self._last_row[traded] = close[traded], self._row
        self._reaches = [(row, first) for row, first in self._reaches if self._row - row < MEMORY]
        return max(0, min([self._row + 1 - MEMORY, *(first for _, first in self._reaches)]))

    def add(
        self,
        day: int,
        close: np.ndarray,
        fields: Mapping[str, np.ndarray],
        index: float | None = None,
        later: np.ndarray | Sequence[int] = (),
    ) -> bool:
        """Take a day's floats, NaN where missing, into `market`. False if the day was no session.

        Every call must have the same `fields`. `later` are the sessions known to follow.
        """
        tickers, calendar = self.market.tickers, self.market.calendar
        row: dict[str, np.ndarray | float] = {"days": day, "close": close}
        if index is not None:
            row["index"] = index
        if self.market.screen:
            first = self._first_needed(close, fields.get("traded_value"))
            recent, recent_fields = (
                {name: table[first:] for name, table in rows.add(values).items()}
                for rows, values in ((self._raw, row), (self._raw_fields, fields))
            )
            bars = screened(
                BarPanel(Timeline(recent["days"]), tickers, recent["close"], recent_fields, recent.get("index"))
            )
            if day not in bars.sessions.days[-1:]:
                self._holidays.append(day)
                return False
            row |= {"close": bars.close[-1], "quotes": close} | (
                {} if bars.index is None else {"index": bars.index[-1]}
            )
            fields = {name: values[-1] for name, values in bars.fields.items()}
            for found in bars.findings:
                if found.end == day:
                    self._findings[found.day, found.ticker, found.outcome == "stray open"] = found
        kept = self._kept.add(row | {"priced": int(np.count_nonzero(np.greater(row["close"], 0)))})
        record = Screening(kept["quotes"], [*self._findings.values()], [*self._holidays]) if "quotes" in kept else None
        sessions, tables = Timeline(kept["days"], calendar, later), self._kept_fields.add(fields)
        bars = BarPanel(sessions, tickers, kept["close"], tables, kept.get("index"), kept["priced"], record)
        self.market = self.market.with_bars(bars)
        if self.market.most_traded is not None:
            self.market.most_traded.review(bars, self.market.members, len(sessions) - 1)
        return True
