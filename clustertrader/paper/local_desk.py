"""The simulated venue: the backtest's own ledger, put away after each run and taken up by the next."""

import msgspec
import numpy as np
import pandas as pd

from clustertrader.errors import InputError
from clustertrader.execution.holdings import Holdings
from clustertrader.execution.ledger import Ledger
from clustertrader.execution.marks import fill_prices
from clustertrader.execution.plan import split_orders
from clustertrader.execution.terms import Terms
from clustertrader.market import Market
from clustertrader.market.bars import HALT_LIMIT, Bar, BarPanel
from clustertrader.market.calendar import to_text
from clustertrader.market.timeline import Timeline
from clustertrader.paper.guards import Limits
from clustertrader.paper.records import Fill, Order
from clustertrader.paper.rows import along, by_ticker, widened, with_room
from clustertrader.paper.store import STRATEGY, AccountFile


class SavedPosition(msgspec.Struct):
    shares: float
    pending: float
    idle: int
    closes: list[tuple[int, float]]
    """The last two, by day, as the history then had them."""


class SavedLedger(msgspec.Struct):
    day: int
    cash: float
    holdings: dict[str, SavedPosition]


def rescaling(closes: list[tuple[int, float]], days: np.ndarray, history: np.ndarray) -> float:
    """By how much an adjustment for splits and dividends has divided a stock's history since `closes` were saved."""
    found = [(old, history[days == day]) for day, old in closes]
    ratios = [old / float(new[0]) for old, new in found if len(new) and new[0] > 0] or [1.0]
    # An adjustment moves both closes alike. If one alone has moved, a bad price was corrected.
    agree = abs(ratios[-1] / ratios[0] - 1) < 1e-3
    return ratios[-1] if agree else min(ratios, key=lambda ratio: abs(np.log(ratio)))


def _ended(order: Order) -> Order:
    whole = abs(order.filled / order.shares - 1) < 1e-9
    return order._replace(status="filled" if whole else "partially_filled" if order.filled else "expired", live=False)


class LocalDesk:
    """Sessions up to the saved one only show which stocks are halted. Orders are journalled for the strategy's book."""

    def __init__(self, file: AccountFile, book: str, market: Market, terms: Terms, band: float, limits: Limits) -> None:
        self._file, self._book, self._market, self._limits = file, book, market, limits
        self._saved = file.read(book, SavedLedger)
        if self._saved and len(market.days) and market.days[0] > self._saved.day:
            raise InputError(
                f"The prices begin on {to_text(market.days[0])}, after the account's last day, "
                f"{to_text(self._saved.day)}, so splits and dividends since then cannot be seen."
            )
        self._holdings = self._saved.holdings if self._saved else {}
        self.tickers: list[str] = [*market.tickers, *sorted(self._holdings.keys() - set(market.tickers))]
        self._bars = with_room(market.bars, self.tickers)
        self.ledger = Ledger(market.with_bars(self._bars), terms, band)
        self.journal, self.terms = self.ledger.journal, terms
        self._working = {order.ticker: order for order in file.live_orders()} if book == STRATEGY else {}
        self._booked = 0
        self.sent: dict[str, Order] = {}
        self.notes: list[str] = []

    def begin_session(self, bar: Bar) -> None:
        self._begin(Bar(self._bars, bar.row))

    def holdings(self) -> Holdings:
        ledger, listed = self.ledger, slice(len(self._market.tickers))
        bar = Bar(self._market.bars, int(self._market.days.searchsorted(self._day)))
        return Holdings(
            ledger.equity, ledger.shares[listed], ledger.marks.prices[listed], self.terms, ledger.costs, bar
        )

    def _begin(self, bar: Bar) -> None:
        ledger, day, close = self.ledger, bar.day, bar.close
        # Taken from today's history, where a bad price of the last run may have been corrected.
        self._day, self._earlier = day, np.where(ledger.marks.idle < HALT_LIMIT, ledger.marks.prices, np.nan)
        if self._saved and day > self._saved.day and not ledger.started:
            self._restore(self._saved)
        if self._book == STRATEGY and ledger.pending is not None:
            prices = fill_prices(ledger.terms.fill, bar)
            self._limits.check_prices(self.tickers, day, prices, np.where(ledger.pending, self._earlier, np.nan))
            self._file.note_backtest_prices(self.tickers, prices)
        ledger.begin_session(bar)
        if self._book == STRATEGY and ledger.started:
            self.notes += self._limits.price_notes(
                self.tickers, day, close, np.where(ledger.shares, self._earlier, np.nan)
            )
            self._journal_fills()

    def submit(self, weights: np.ndarray, plan: str | None = None) -> None:
        ledger = self.ledger
        weights, held, equity = widened(weights, len(self.tickers), 0.0), ledger.shares, ledger.equity
        ledger.submit(weights)
        if self._book != STRATEGY:
            return
        sizes = ledger.shares - held + self._pending
        additions = split_orders(sizes, held)[1]
        if plan is None:
            plan, known = to_text(self._day), np.where((held != 0) | (sizes != 0), self._earlier, np.nan)
            self._limits.check_prices(self.tickers, self._day, ledger.marks.prices, known)
            self._limits.check_additions(self.tickers, additions * ledger.marks.prices, equity)
            self._file.add_decision(self._day, by_ticker(self.tickers, weights), by_ticker(self.tickers, sizes))
            if ledger.terms.fill == "same-close":
                self._file.note_backtest_prices(self.tickers, np.where(ledger.marks.idle, np.nan, ledger.marks.prices))
        self._file.put_orders(order._replace(status="canceled", live=False) for order in self._working.values())
        adding = by_ticker(self.tickers, additions)
        self._working = {
            ticker: Order(f"{plan}-{ticker}", plan, self._day, ticker, size, ticker in adding, "new")
            for ticker, size in by_ticker(self.tickers, sizes).items()
        }
        self.sent = {order.id: order for order in self._working.values()}
        self._journal_fills()

    def end_session(self) -> None:
        self.ledger.end_session()

    @property
    def _pending(self) -> np.ndarray:
        return np.zeros(len(self.tickers)) if self.ledger.pending is None else self.ledger.pending

    def _restore(self, saved: SavedLedger) -> None:
        ledger, market = self.ledger, self._market
        shares, pending = np.zeros((2, len(self.tickers)))
        marks, idle = ledger.marks.prices.copy(), ledger.marks.idle.copy()
        for column, ticker in enumerate(self.tickers):
            if holding := self._holdings.get(ticker):
                listed = column < len(market.tickers)
                ratio = rescaling(holding.closes, market.days, market.close_values[:, column]) if listed else 1.0
                holding.closes = [(day, close / ratio) for day, close in holding.closes]
                shares[column], pending[column] = holding.shares * ratio, holding.pending * ratio
                marks[column], idle[column] = holding.closes[-1][1], holding.idle
                if order := self._working.get(ticker):
                    self._working[ticker] = order._replace(shares=order.shares * ratio, filled=order.filled * ratio)
        ledger.cash, ledger.shares, ledger.marks.prices, ledger.marks.idle = saved.cash, shares, marks, idle
        ledger.marks.quotes, ledger.marks.unquoted = marks, idle
        ledger.pending = pending if pending.any() else None
        ledger.equity, ledger.started = saved.cash + float(shares @ marks), True

    def _journal_fills(self) -> None:
        fills = []
        for basket in self.journal.fills[self._booked :]:
            fees = basket.fees
            for column in np.flatnonzero(basket.sizes).tolist():
                ticker, size, price = self.tickers[column], float(basket.sizes[column]), float(basket.prices[column])
                order = None if basket.kind != "trade" else self._working.get(ticker)
                fills.append(Fill(basket.day, order.plan if order else "", ticker, size, price, float(fees[column])))
                if order:
                    self._working[ticker] = order._replace(filled=order.filled + size, price=price)
                elif basket.kind == "delisting":
                    self.notes.append(f"{ticker} had no price for {HALT_LIMIT} sessions, and was settled to cash.")
        self._booked = len(self.journal.fills)
        waiting = by_ticker(self.tickers, self._pending)
        ended = [_ended(order) for ticker, order in self._working.items() if ticker not in waiting]
        self._working = {ticker: order for ticker, order in self._working.items() if ticker in waiting}
        self.sent |= {order.id: order for order in ended if order.id in self.sent}
        self._file.add_fills(fills)
        self._file.put_orders([*ended, *self._working.values()])

    def save(self) -> None:
        """Write the sessions that were run, and what the next run starts from."""
        ledger, market, pending = self.ledger, self._market, self._pending
        if not self.journal.sessions:
            return
        day, holdings = self.journal.sessions[-1].day, {}
        for column in np.flatnonzero((ledger.shares != 0) | (pending != 0)).tolist():
            ticker = self.tickers[column]
            closes = self._holdings[ticker].closes if ticker in self._holdings else []
            if column < len(market.tickers):
                rows = np.flatnonzero((market.close_values[:, column] > 0) & (market.days <= day))[-2:]
                closes = [(int(market.days[row]), float(market.close_values[row, column])) for row in rows] or closes
            shares, idle = float(ledger.shares[column]), int(ledger.marks.idle[column])
            holdings[ticker] = SavedPosition(shares, float(pending[column]), idle, closes)
        self._file.write(self._book, SavedLedger(day, ledger.cash, holdings))
        self._file.add_sessions(self._book, self.journal.sessions)
        if self.journal.unfilled_value > 0.005:
            self.notes.append(f"Orders worth {self.journal.unfilled_value:,.2f} lacked cash or a price, and lapsed.")

    def flatten(self, plan: str) -> None:
        """Close what can trade at the saved closes, and leave orders for the rest."""
        saved, ledger = self._saved, self.ledger
        assert saved is not None and ledger.terms.fill == "same-close"
        self._restore(saved)
        # The session is already booked: take it up again without a night's carry or a day's idleness.
        priced = {ticker: holding.closes[-1][1] for ticker, holding in saved.holdings.items() if not holding.idle}
        ledger.started, ledger.pending, ledger.marks.idle = False, None, np.maximum(ledger.marks.idle - 1, 0)
        closes = along(self.tickers, priced, np.nan)[None]
        ledger.marks.unquoted = ledger.marks.idle
        self._begin(Bar(BarPanel(Timeline(np.array([saved.day])), pd.Index(self.tickers), closes), 0))
        self.submit(np.zeros(len(self.tickers)), plan)
        self.end_session()
        booked, closing = self._file.sessions(STRATEGY, saved.day)[0], self.journal.sessions[-1]
        self.journal.sessions[-1] = closing._replace(
            fees=booked.fees + closing.fees, borrow=booked.borrow, traded=booked.traded + closing.traded
        )
        self.save()
