"""The prices that an account has seen. They show what today's prices revise, and stand in where those have a hole."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from clustertrader.market.bars import BarPanel
from clustertrader.market.fields import field_named
from clustertrader.market.findings import Finding, Screening
from clustertrader.market.screening.screen import MEMORY as SCREENING_SESSIONS
from clustertrader.market.timeline import Timeline
from clustertrader.paper.store.account_file import AccountFile
from clustertrader.paper.store.checkpoint import Basis
from clustertrader.paper.store.schema import SEEN, SeenColumns

CLOSE, QUOTE, SPLIT = "close", "quoted close", "split ratio"
"""The believed close, and two tables whose rows are stored only where they add to it."""
UNUSED = ("high", "low", "volume")
NOISE, OLD_NOISE, RECENT_SESSIONS = 1e-5, 5e-3, 252
"""Smaller changes are no revision. Old prices get more room, or each dividend's rounding would restate years."""


class Revision(NamedTuple):
    day: int
    """The first session that differs."""
    tickers: list[str]


def tables_of(bars: BarPanel) -> dict[str, np.ndarray]:
    return {CLOSE: bars.close, QUOTE: bars.quotes, **bars.fields}


def bars_like(like: BarPanel, days: np.ndarray, tickers: pd.Index, tables: Mapping[str, np.ndarray]) -> BarPanel:
    """Bars of these `tables`, with the calendar, the index and the findings of `like`."""
    fields = dict(tables)
    close, quotes, splits = fields.pop(CLOSE), fields.pop(QUOTE), fields.pop(SPLIT, np.empty((0, 0)))
    findings = [
        Finding(int(days[row]), tickers[column], 1 / splits[row, column] - 1, "split", int(days[row]), ratio)
        for row, column in np.argwhere(splits > 0).tolist()
        if (ratio := float(splits[row, column])) != 1
    ]
    record = like.screening and Screening(quotes, findings + like.findings, like.screening.holidays)
    own = like.sessions
    index = None if like.index is None else pd.Series(like.index, own.days).reindex(days).to_numpy()
    counts = np.count_nonzero(close > 0, axis=1)
    # What `top=` left out still counts towards a full session.
    left_out = np.interp(days, own.days, like.breadth - like.priced_counts).astype(int) if len(own) else 0
    sessions = Timeline(days, own.calendar, own.later)
    return BarPanel(sessions, tickers, close, fields, index, counts, record, counts + left_out)


def _is_price(name: str) -> bool:
    return name in (CLOSE, QUOTE) or (name != SPLIT and field_named(name).is_price)


class SeenPrices:
    """Rows are stored in the account's own units, so an adjustment of the whole history changes only `scale`."""

    def __init__(self, file: AccountFile) -> None:
        columns = file.seen_columns()
        self._file, self.tickers, self._scale = file, columns.tickers, np.array(columns.scale)
        self._closes = file.prices(CLOSE)
        self.days = np.array(list(self._closes), "int64")

    def basis(self, tickers: pd.Index) -> Basis:
        return Basis(tickers.get_indexer(pd.Index(self.tickers, dtype=object)), self._scale, len(tickers))

    def _table(self, name: str) -> np.ndarray:
        """Sessions seen by tickers seen, as they were stored."""
        rows = self._closes if name == CLOSE else (self._closes if name == QUOTE else {}) | self._file.prices(name)
        table = np.full((len(self.days), len(self.tickers)), np.nan)
        for position, row in zip(self.days.searchsorted(list(rows)), rows.values(), strict=True):
            table[position, : len(row)] = row
        return table

    def _aligned(self, bars: BarPanel, table: np.ndarray) -> np.ndarray:
        """A table of `bars`, brought to the sessions and tickers seen."""
        rows, columns = pd.Index(bars.sessions.days).get_indexer(self.days), self.basis(bars.tickers).columns
        aligned = table[np.ix_(rows, columns)]
        aligned[rows < 0] = aligned[:, columns < 0] = np.nan
        return aligned

    def _covered(self, bars: BarPanel) -> np.ndarray:
        """The cells on which `bars` have the last word: their sessions, from a stock's first quote to its last."""
        days, columns, quoted = bars.sessions.days, self.basis(bars.tickers).columns, bars.quotes > 0
        first, last = days[quoted.argmax(axis=0)][columns], days[::-1][quoted[::-1].argmax(axis=0)][columns]
        within = (first <= self.days[:, None]) & (self.days[:, None] <= last)
        return within & np.isin(self.days, days)[:, None] & (columns >= 0) & (quoted.sum(axis=0)[columns] > 0)

    def compare(self, bars: BarPanel) -> Revision | None:
        """Take on the basis of `bars`, and find where they differ by more than that.

        The basis is read from each stock's earliest price in both. A late split, a late dividend and a corrected bar
        then all look alike: from some day on, the prices are not what they were.
        """
        if not len(self.days) or not self.tickers:
            return None
        quotes = self._table(QUOTE)
        ratios = quotes / self._aligned(bars, bars.quotes)
        earliest = ratios[(ratios > 0).argmax(axis=0), np.arange(len(self.tickers))]
        self._scale = np.where(earliest > 0, earliest, self._scale)
        noise = np.where(np.arange(len(self.days))[::-1] < RECENT_SESSIONS, NOISE, OLD_NOISE)[:, None]
        # Prices that have lost their first rows are screened a little differently at their new start.
        days, today = bars.sessions.days, tables_of(bars)
        settled = (self.days >= days[:SCREENING_SESSIONS][-1])[:, None] | (days[0] <= self.days[0])
        changed = np.zeros(quotes.shape, bool)
        for name in today.keys() & {CLOSE, QUOTE, "open"}:
            old = quotes if name == QUOTE else self._table(name)
            new = self._aligned(bars, today[name]) * self._scale
            came_or_went = (np.isnan(old) != np.isnan(new)) & (old > 0).any(axis=1, keepdims=True)
            changed |= (np.abs(old / new - 1) > noise) | (came_or_went & (settled | (name == QUOTE)))
        changed &= self._covered(bars) & np.maximum.accumulate(quotes > 0)
        added = np.setdiff1d(days[(self.days[0] < days) & (days < self.days[-1])], self.days)
        revised = np.concatenate([self.days[changed.any(axis=1)], added])
        tickers = sorted({self.tickers[column] for column in np.flatnonzero(changed.any(axis=0))})
        return Revision(int(revised.min()), tickers) if len(revised) else None

    def completed(self, bars: BarPanel) -> BarPanel:
        """`bars`, with the stocks and sessions that they no longer have. Call `compare` first."""
        if not len(self.days):
            return bars
        lost = ~self._covered(bars) if len(bars.sessions) else np.ones((len(self.days), len(self.tickers)), bool)
        days, tickers = np.union1d(bars.sessions.days, self.days), pd.Index(sorted({*bars.tickers, *self.tickers}))
        if (len(days), len(tickers)) == bars.close.shape and not (lost & (self._table(QUOTE) > 0)).any():
            return bars
        own = np.ix_(days.searchsorted(bars.sessions.days), tickers.get_indexer(bars.tickers))
        rows, columns, tables = days.searchsorted(self.days), self.basis(tickers).columns, {}
        for name, today in (tables_of(bars) | {SPLIT: np.nan}).items():
            table = tables[name] = np.full((len(days), len(tickers)), np.nan)
            table[own] = today
            seen = self._table(name) / (self._scale if _is_price(name) else 1)
            row, column = np.nonzero(lost & ~np.isnan(seen))
            table[rows[row], columns[column]] = seen[row, column]
        return bars_like(bars, days, tickers.astype(object), tables)

    def alone(self) -> BarPanel:
        """The bars as the last run saw them."""
        nothing = np.empty((0, 0))
        fields = dict.fromkeys(set(self._file.price_fields()) - {CLOSE, QUOTE, SPLIT}, nothing)
        sessions, tickers = Timeline(np.empty(0, "int64")), pd.Index([], dtype=object)
        return self.completed(BarPanel(sessions, tickers, nothing, fields, screening=Screening(None)))

    def record(self, bars: BarPanel, since: int) -> None:
        """Store the sessions from the day `since`, in place of any that are stored. `bars` have every ticker seen."""
        joiners = sorted(set(bars.tickers) - set(self.tickers))
        self.tickers, self._scale = [*self.tickers, *joiners], np.append(self._scale, np.ones(len(joiners)))
        self._file.write(SEEN, SeenColumns(self.tickers, self._scale.tolist()))
        self._file.drop_prices(since)
        first, columns = int(bars.sessions.days.searchsorted(since)), self.basis(bars.tickers).columns
        days, tables = bars.sessions.days[first:], {name: table[first:] for name, table in tables_of(bars).items()}
        tables[SPLIT] = np.ones(tables[CLOSE].shape)
        for finding in bars.findings:
            if finding.outcome == "split" and finding.end >= since:
                tables[SPLIT][days.searchsorted(finding.end), bars.tickers.get_loc(finding.ticker)] = finding.split
        needed = {QUOTE: np.isnan(tables[CLOSE]) & (tables[QUOTE] > 0), SPLIT: tables[SPLIT] != 1}
        for name in tables.keys() - set(UNUSED):
            rows = needed[name].any(axis=1) if name in needed else slice(None)
            stored = tables[name][rows][:, columns] * (self._scale if _is_price(name) else 1)
            self._file.put_prices(name, days[rows].tolist(), stored)
