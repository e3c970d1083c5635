"""A remote account at each close. It is valued at prices as they were quoted, which no later adjustment changes."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pandas as pd

from clustertrader.execution.journal import Session
from clustertrader.execution.marks import Marks, fill_prices
from clustertrader.market.bars import HALT_LIMIT, Bar, BarPanel
from clustertrader.market.calendar import to_dates
from clustertrader.market.findings import Screening
from clustertrader.paper.guards import Limits, recent_prices
from clustertrader.paper.remote.corporate_actions import prices_after
from clustertrader.paper.remote.state import DUST
from clustertrader.paper.remote.sub_account import SubAccount
from clustertrader.paper.store.schema import STRATEGY
from clustertrader.paper.ticker_arrays import along
from clustertrader.paper.venues.venue import CorporateAction, VenueBars

LEAST_PRICE = 1e-9
"""Stands in for that of a stock that has never had one, such as a new spin-off."""
SMALLEST_SPLIT = 1.2


class Closing(NamedTuple):
    """The prices of one session, along the valuation's tickers."""

    bar: Bar
    believed: np.ndarray
    quoted: np.ndarray
    """The last of each, or else the account's own last price."""
    earlier: np.ndarray
    """Believed before this session; NaN for a stock that was gone, or whose shares changed unforeseeably."""
    idle: np.ndarray
    has_bars: np.ndarray


def _split_ratio(step: float) -> float | None:
    """The simple fraction that a step in a price's adjustment comes to. Dividends and spin-offs come to none."""
    size = max(step, 1 / step)
    if not size >= SMALLEST_SPLIT:
        return None
    simple = float(Fraction(size).limit_denominator(4))
    return None if abs(simple / size - 1) > 2e-3 else simple if step > 1 else 1 / simple


class Valuation:
    """`tickers` are the book's names for the columns of `market`, and then for its other holdings."""

    def __init__(self, sub_account: SubAccount, market: BarPanel, fetched: dict[str, VenueBars]) -> None:
        """`fetched` keeps the venue's reply for another valuation in the same run."""
        self._sub_account, state, file = sub_account, sub_account.state, sub_account.file
        listed = [sub_account.spelt(ticker) for ticker in market.tickers]
        present = [state.renames.get(ticker, ticker) for ticker in listed]
        taken = set(listed)
        listed = [old if new in taken else new for old, new in zip(listed, present, strict=True)]
        fills, live = file.fills(sub_account.since), file.live_orders()
        self._known = {fill.ticker: fill.price for fill in fills if fill.price} | state.marks
        others = {*state.marks, *(fill.ticker for fill in fills), *(order.ticker for order in live)}
        self.tickers = [*listed, *sorted(others - set(listed))]
        self._columns = {ticker: column for column, ticker in enumerate(self.tickers)}

        days = market.sessions.days
        first = max(int(days.searchsorted(max(sub_account.since, file.first_day() or days[-1]))) - HALT_LIMIT, 0)
        market, request = market.rows(first, len(days)), " ".join(self.tickers)
        if request not in fetched:
            fetched[request] = sub_account.venue.traded_prices(self.tickers, int(days[first]), int(days[-1]))
        self._bars = self._panel(market, fetched[request])
        self.closings = list(self._closings())

    def _panel(self, market: BarPanel, raw: VenueBars) -> BarPanel:
        dates, width = to_dates(market.sessions.days), len(market.tickers)
        quotes, opens = (np.array(table.reindex(index=dates, columns=self.tickers), float) for table in raw[:2])
        quotes[~(quotes > 0)] = np.nan
        lacking = np.flatnonzero(np.isnan(quotes[:, :width]).all(axis=0))  # the user's own prices then serve
        quotes[:, lacking] = market.quotes[:, lacking]
        close = quotes.copy()
        close[:, :width][np.isnan(market.close) & (market.quotes > 0)] = np.nan
        tickers = pd.Index(self.tickers, dtype=object)
        return BarPanel(market.sessions, tickers, close, {"open": opens}, screening=Screening(quotes, []))

    def _splits(self, after: int, until: int) -> np.ndarray:
        """New shares for each old one."""
        ratios = np.ones(len(self.tickers))
        for action in self._sub_account.actions:
            new = action.successor or ""
            if action.kind == "split" and after < action.day <= until and new in self._columns:
                ratios[self._columns[new]] *= action.receives[new]
        return ratios

    def _closings(self) -> Iterator[Closing]:
        marks, known = Marks(len(self.tickers)), np.maximum(along(self.tickers, self._known), LEAST_PRICE)
        was_believed, was_quoted = np.zeros((2, len(self.tickers)), bool)
        spin_offs = [action for action in self._sub_account.actions if action.kind == "spin-off"]
        for row in range(len(self._bars.sessions)):
            bar = Bar(self._bars, row)
            marks.split(self._splits(bar.previous.day, bar.day))
            parents = np.isin(self.tickers, [action.ticker for action in spin_offs if action.day == bar.day])
            earlier = np.where(parents, np.nan, recent_prices(marks))
            marks.update(bar)
            was_believed, was_quoted = was_believed | (bar.close > 0), was_quoted | (bar.quote > 0)
            quoted = np.where(was_quoted, marks.quotes, known)
            yield Closing(bar, np.where(was_believed, marks.prices, quoted), quoted, earlier, marks.idle, was_quoted)

    def for_present_shares(self, prices: np.ndarray) -> np.ndarray:
        """The last close's `prices`, for a run after the next open, when further actions have taken effect."""
        last, present = self.closings[-1], dict(zip(self.tickers, prices.tolist(), strict=True))
        for action in self._sub_account.actions:
            column = self._columns.get(action.ticker)
            if action.day > last.bar.day and column is not None and last.has_bars[column]:
                present |= prices_after(action, present)
            elif action.day > last.bar.day and column is None and action.kind == "split" and action.successor:
                present[action.successor] /= action.receives[action.successor]
        return np.maximum(along(self.tickers, present), LEAST_PRICE)

    def unannounced_splits(self) -> list[CorporateAction]:
        """Those that the venue's adjusted bars show, while its list of corporate actions does not yet."""
        sub_account, days = self._sub_account, self._bars.sessions.days
        quotes = pd.DataFrame(self._bars.quotes, to_dates(days), self.tickers)
        jumps = np.log(quotes / quotes.shift()).abs() > np.log(SMALLEST_SPLIT) * 0.8
        for action in sub_account.actions:
            names = [action.ticker, sub_account.state.renames.get(action.ticker)]
            jumps.loc[days == action.day, jumps.columns.isin(names)] = False
        suspects = [ticker for ticker in jumps.columns[jumps.any()] if ticker in self._known]
        if not suspects:
            return []
        adjusted, found = sub_account.venue.bars(suspects, int(days[0]), int(days[-1])).close, []
        factors = (quotes / adjusted.reindex(quotes.index))[adjusted.columns]
        for ticker, steps in (factors.ffill().shift() / factors).where(jumps).items():
            for day, step in zip(days.tolist(), steps.tolist(), strict=True):
                if ratio := _split_ratio(step):
                    found.append(CorporateAction("split", str(ticker), day, {str(ticker): ratio}))
        return [action for action in found if action.day >= sub_account.since]

    def record_sessions(self, fill: str, limits: Limits) -> None:
        """Write the sessions since the last run, and the recent ones again, as their prices are known today."""
        sub_account, file, today = self._sub_account, self._sub_account.file, self.closings[-1].bar.day
        first, last = max(sub_account.since, file.first_day() or today), file.last_day() or today - 1
        closings = [closing for closing in self.closings if closing.bar.day >= first]
        if (decided := file.last_decision_day()) is not None:
            for bar in (closing.bar for closing in closings if closing.bar.day > last):
                file.note_backtest_prices(self.tickers, fill_prices(fill, bar) * self._splits(decided, bar.day))
        days = [closing.bar.day for closing in closings]
        fills, deposits = defaultdict(list), np.zeros(len(days) + 1)
        for entry in file.fills(days[0] + 1):
            fills[bisect_left(days, entry.day)].append(entry)
        for day, amount in file.deposits(days[0]).items():
            deposits[bisect_right(days, day)] += amount
        shares, cash = along(self.tickers, sub_account.state.shares), sub_account.state.cash
        # From the present backwards, taking back what came after each close.
        for row, closing in reversed(list(enumerate(closings))):
            for entry in fills[row + 1]:
                shares[self._columns[entry.ticker]] -= entry.shares
                cash += entry.shares * entry.price
            shares, cash, day = shares * (np.abs(shares) > DUST), cash - deposits[row + 1], days[row]
            if day > last:
                known = np.where(shares, closing.earlier, np.nan)
                sub_account.notes += limits.price_notes(self.tickers, day, closing.bar.quote, known)
            elif not closing.has_bars[shares != 0].all():
                continue
            equity = cash + float(shares @ closing.quoted)
            traded = sum(abs(entry.shares) * entry.price for entry in fills[row] if entry.kind == "trade")
            session = Session(day, equity, cash, 0.0, 0.0, traded, deposits[row])
            if row == 0 and day <= last:  # its flows are from before these sessions
                session = file.sessions(STRATEGY, day)[0]._replace(day=day, equity=equity, cash=cash)
            file.add_sessions(STRATEGY, [session])
