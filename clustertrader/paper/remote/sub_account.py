"""The strategy's part of a remote account, kept in agreement with the venue."""

import secrets
from collections.abc import Iterable, Sequence

import pandas as pd

from clustertrader.errors import InputError, some
from clustertrader.market.calendar import to_day
from clustertrader.market.reading.cells import ticker_key
from clustertrader.paper.remote.corporate_actions import affecting, book_actions, journal_old_splits, key_of
from clustertrader.paper.remote.positions import accept_positions, recognise_actions
from clustertrader.paper.remote.state import (
    DUST,
    STATE,
    SubAccountState,
    Surprise,
    add_shares,
    negated,
    revisable_since,
    summed,
)
from clustertrader.paper.store.account_file import AccountFile
from clustertrader.paper.store.trades import UNSENT, Fill, Order
from clustertrader.paper.venues.venue import ENDED, CorporateAction, OrderReport, Venue

POSITION_LAG = pd.Timedelta(minutes=1)
"""For this long after a fill, the venue's position is not taken to contradict it."""
RECENT_DAYS = 10
"""Enough to hold a session, whatever the holidays."""


class SubAccount:
    """The strategy owns what its own orders filled, and what corporate actions made of that.

    `tickers` are those that it may trade next.
    """

    def __init__(self, file: AccountFile, venue: Venue, cash: float, tickers: Sequence[str] = ()) -> None:
        self.file, self.venue = file, venue
        self.notes: list[str] = []
        self.clock, self.account = venue.clock(), venue.account()
        self.state = state = file.read(STATE, SubAccountState) or self._open(cash)
        if state.account_id != self.account.id:
            raise InputError(f"These keys belong to another {venue.title} account than the one {file.path} trades.")
        if state.actions is None:
            journal_old_splits(file, state)
        self.since = revisable_since(file, state.day)
        own = [*(state.plan.targets if state.plan else ()), *state.gaps, *state.shares]
        self._tickers = {*tickers, *own, *state.renames.values()}
        self._spelling = {ticker_key(ticker): ticker for ticker in (*state.others, *tickers, *own)}
        state.others = {self.spelt(ticker): shares for ticker, shares in state.others.items()}
        self._announced = venue.corporate_actions(self.since, self.clock.trading_day)
        self._is_current = False
        self.actions: list[CorporateAction] = []
        """Those from `since` to today."""
        self.awaiting: set[str] = set()
        """The tickers with an action before an order sent now would fill."""
        self.prices: dict[str, float] = {}
        self.held: dict[str, float] = {}
        """The venue's positions and their current prices."""

    @property
    def today(self) -> int:
        return self.clock.today

    def spelt(self, ticker: str) -> str:
        """As the strategy's book has it."""
        return self._spelling.get(ticker_key(ticker), ticker)

    def _open(self, wanted: float) -> SubAccountState:
        cash = min(wanted, self.account.cash, self.account.equity)
        if cash <= 0:
            raise InputError(f"The {self.venue.title} account has no free cash to give the strategy.")
        self.notes.append(f"The strategy starts with {cash:,.2f} of the account's {self.account.cash:,.2f}.")
        # A restored copy of the file keeps its prefix, and so its orders. A new file at the same path must not.
        return SubAccountState(self.account.id, f"ct-{secrets.token_hex(5)}", cash, cash, self.today, actions={})

    def save(self) -> None:
        self.file.write(STATE, self.state)
        self.file.commit()

    def learn(self, actions: Iterable[CorporateAction]) -> None:
        """Take in actions that the venue has not announced."""
        self._announced, self._is_current = [*actions, *self._announced], False
        self.reconcile()

    def reconcile(self) -> None:
        """Take in the venue's orders, corporate actions and positions, in that order."""
        state, earlier, live = self.state, self.state.at_venue, self.file.live_orders()
        reports = self.venue.orders(live)
        for order in live:
            self.update(order, reports[order.id])
        positions = {self.spelt(ticker): position for ticker, position in self.venue.positions().items()}
        self.clock, self.account = self.venue.clock(), self.venue.account()
        self.prices = {ticker: price for ticker, (_, price) in positions.items() if price > 0}
        self.held = held = {ticker: shares for ticker, (shares, _) in positions.items()}
        filled = summed(state.at_venue.items(), negated(earlier))
        if not self._is_current:
            self._take_in_actions()
        recognise_actions(state, held, summed(state.at_venue.items(), negated(filled)))
        since = self.clock.now - POSITION_LAG
        state.fill_times = {ticker: time for ticker, time in state.fill_times.items() if pd.Timestamp(time) > since}
        moving = {order.ticker for order in self.file.live_orders()} | self.awaiting | state.fill_times.keys()
        for _, ticker, closed, *_, price in accept_positions(self.file, state, held, moving, self.today):
            if abs(closed) > DUST:
                self.notes.append(
                    f"{self.venue.title} holds {held.get(ticker, 0):g} {ticker}, which is {abs(closed):g} short of the "
                    f"strategy's. The difference is booked as closed at the last known price, {price:.6g}."
                )
        self._mark(moving)
        state.day, self._is_current = self.today, True

    def _take_in_actions(self) -> None:
        state = self.state
        assert state.actions is not None
        announced = (
            action._replace(
                ticker=self.spelt(action.ticker),
                receives={self.spelt(ticker): ratio for ticker, ratio in action.receives.items()},
            )
            for action in self._announced
        )
        booked = [entry.action for entry in state.actions.values()]
        recent = (fill.ticker for fill in self.file.fills(self.since)) if self._announced else ()
        tickers = {*map(self.spelt, self._tickers), *state.shares, *recent, *(action.ticker for action in booked)}
        actions = affecting(tickers, [*announced, *booked])
        self.actions = [action for action in actions if self.since <= action.day <= self.today]
        self.awaiting = {action.ticker for action in actions if action.day > self.today}
        self.notes += book_actions(self.file, state, self.actions)
        current = set(map(key_of, self.actions))
        awaited = {key for key, entry in state.actions.items() if (entry.shares or entry.at_venue) and not entry.shown}
        state.actions = {key: entry for key, entry in state.actions.items() if key in current | awaited}
        state.surprises = [surprise for surprise in state.surprises if surprise.day >= self.since]
        state.closed_gaps = [closed for closed in state.closed_gaps if closed[0] >= self.since]

    def _mark(self, moving: set[str]) -> None:
        state = self.state
        marks = state.marks | {ticker: price for ticker, price in self.prices.items() if ticker not in self.awaiting}
        unquoted = sorted((state.shares.keys() & state.gaps.keys()) - self.prices.keys() - moving)
        if unquoted and not self._is_current:  # the venue holds none of these
            closes = self.venue.traded_prices(unquoted, self.today - RECENT_DAYS, self.today - self.clock.is_open).close
            for ticker, column in closes.items():
                changed = max((action.day for action in self.actions if action.successor == ticker), default=0)
                if to_day(column.dropna().index[-1]) >= changed:
                    marks[str(ticker)] = float(column.dropna().iloc[-1])
        state.marks = {ticker: marks.get(ticker, 0.0) for ticker in (*state.shares, *state.gaps)}

    def gap_notes(self) -> list[str]:
        if not self.state.gaps:
            return []
        return [
            f"{self.venue.title}'s positions in {some(sorted(self.state.gaps))} do not match what corporate actions "
            "made of the strategy's. Equity and weights count the true shares. Each decision closes the gap if it can."
        ]

    def update(self, order: Order, report: OrderReport | None) -> Order:
        """Book what has happened to an order since it was last seen."""
        if report is None:
            if order.status != UNSENT:
                order = order._replace(status="unknown", live=False, reason="the venue no longer knows it")
                self.file.put_orders([order])
            return order
        filled, price, size = report.filled, report.price, report.shares or order.shares
        if abs(filled) < abs(order.filled) or (filled and not price):  # a view that lags, or is half written
            return order
        if shares := round(filled - order.filled, 9):
            paid = filled * price - order.filled * order.price
            fill = Fill(to_day(report.time), order.plan, order.ticker, shares, paid / shares)
            self.trade(fill, part=shares / max(size - order.filled, shares, key=abs))
            self.state.fill_times[order.ticker] = report.time.isoformat()
        ended, venue_id = report.status in ENDED, report.venue_id
        order = order._replace(
            shares=size, status=report.status, live=not ended, filled=filled, price=price, venue_id=venue_id
        )
        self.file.put_orders([order])
        if order.status == "replaced" and (heir_id := report.replaced_by):  # as after a corporate action
            heir = order._replace(id=heir_id, venue_id=heir_id, status="new", live=True, filled=0.0, price=0.0)
            self.update(heir, self.venue.orders([heir])[heir.id])
        return order

    def trade(self, fill: Fill, part: float = 1.0) -> None:
        """Orders are sized from the venue's position, so `part` of the stock's gap closes at a fill's price."""
        state, ticker = self.state, fill.ticker
        closed = state.gaps.get(ticker, 0.0) * part
        add_shares(state.gaps, ticker, -closed)
        if closed:
            state.closed_gaps.append((fill.day, ticker, closed))
        state.marks[ticker] = fill.price
        if shares := round(fill.shares + closed, 9):
            state.book(self.file, fill._replace(shares=shares))

    def close_gap(self, ticker: str, plan: str) -> None:
        """Take on the venue's position at the last price, without an order."""
        gap, price = self.state.gaps[ticker], self.state.marks[ticker]
        if self.venue.asset(ticker):
            self.trade(Fill(self.today, plan, ticker, 0.0, price))
        else:  # no trade could be made. An action that is not announced yet may have ended the ticker
            self.state.book_surprise(self.file, Surprise(self.today, ticker, gap, -gap, 0.0, price))
