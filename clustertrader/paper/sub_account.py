"""The strategy's part of an Alpaca account, kept in agreement with the venue."""

import hashlib
from collections.abc import Iterable

import msgspec
import pandas as pd

from clustertrader.errors import InputError
from clustertrader.market.calendar import to_day
from clustertrader.market.reading.cells import ticker_key
from clustertrader.paper.records import UNSENT, Fill, Order, Split
from clustertrader.paper.store import AccountFile
from clustertrader.paper.venues.venue import ENDED, OrderReport, Venue

POSITION_LAG = pd.Timedelta(minutes=1)
"""For this long after a fill, the venue's position is not taken to contradict it."""
SPLIT_SEARCH_DAYS = 10


class Plan(msgspec.Struct):
    """A decision in shares. Later runs work towards it, and never size it again."""

    name: str
    day: int
    targets: dict[str, float]
    prices: dict[str, float]
    kept: list[str] = []
    """Holdings inside the band."""
    balance: float = 0.0
    """Longs over shorts, for a neutral book; otherwise zero."""
    done: bool = False


class SubAccountState(msgspec.Struct):
    account_id: str
    prefix: str
    """Begins each client order id."""
    opening_cash: float
    cash: float
    day: int
    """Of the last reconciliation."""
    shares: dict[str, float] = {}
    marks: dict[str, float] = {}
    others: dict[str, float] = {}
    """By symbol, what the account holds that the strategy did not buy."""
    fill_times: dict[str, str] = {}
    plan: Plan | None = None
    flattenings: int = 0


class SubAccount:
    """The strategy owns what its own orders filled, as far as the venue still holds it."""

    def __init__(self, file: AccountFile, api: Venue, cash: float) -> None:
        self.file, self.api = file, api
        self.notes: list[str] = []
        self.clock, self.account = api.clock(), api.account()
        self.state = file.read("sleeve", SubAccountState) or self._open(cash)
        if self.state.account_id != self.account.id:
            raise InputError(f"These keys belong to another Alpaca account than the one that {file.path} trades.")
        self.prices: dict[str, float] = {}
        """The venue's current prices of what it holds, by symbol."""
        actions = api.corporate_actions(self.state.day - SPLIT_SEARCH_DAYS, self.today + SPLIT_SEARCH_DAYS)
        self._announced = [Split(a.ticker, a.day, *a.receives.values()) for a in actions if a.kind == "split"]
        self.awaiting_split: set[str] = set()

    @property
    def today(self) -> int:
        return self.clock.today

    def _open(self, wanted: float) -> SubAccountState:
        cash = min(wanted, self.account.cash, self.account.equity)
        if cash <= 0:
            raise InputError("The Alpaca account has no free cash to give the strategy.")
        self.notes.append(f"The strategy starts with {cash:,.2f} of the account's {self.account.cash:,.2f}.")
        # The same for a restored copy of the file, and different for another strategy on the account.
        prefix = hashlib.sha256(f"{self.account.id} {self.file.path}".encode()).hexdigest()[:10]
        return SubAccountState(self.account.id, f"ct-{prefix}", cash, cash, self.today)

    def save(self) -> None:
        self.file.write("sleeve", self.state)
        self.file.commit()

    def reconcile(self, tickers: Iterable[str] = ()) -> None:
        """Take in the venue's orders, splits and positions, in that order. `tickers` may be traded next."""
        live = self.file.live_orders()
        replies = self.api.orders(live)
        for order in live:
            self.update(order, replies[order.id])
        positions = self.api.positions()
        self.clock, self.account = self.api.clock(), self.api.account()
        state = self.state
        self.prices = {symbol: price for symbol, (_, price) in positions.items() if price > 0}
        held = {symbol: shares for symbol, (shares, _) in positions.items()}
        self._apply_splits({*tickers, *state.shares, *(state.plan.targets if state.plan else ())}, held)
        since = self.clock.now - POSITION_LAG
        state.fill_times = {ticker: time for ticker, time in state.fill_times.items() if pd.Timestamp(time) > since}
        moving = {order.ticker for order in self.file.live_orders()} | self.awaiting_split | state.fill_times.keys()
        for ticker in sorted(state.shares.keys() - moving):
            self._give_up_missing(ticker, held.get(ticker_key(ticker), 0.0))
            state.marks[ticker] = self.prices.get(ticker_key(ticker), state.marks[ticker])
        own = {ticker_key(ticker): shares for ticker, shares in state.shares.items()}
        others = {symbol: round(shares - own.get(symbol, 0.0), 9) for symbol, shares in held.items()}
        others |= {symbol: state.others.get(symbol, 0.0) for symbol in map(ticker_key, moving)}
        state.others = {symbol: shares for symbol, shares in others.items() if abs(shares) > 1e-6}
        state.marks = {ticker: state.marks[ticker] for ticker in state.shares}
        state.day = self.today

    def update(self, order: Order, reply: OrderReport | None) -> Order:
        """Book what has happened to an order since it was last seen."""
        if reply is None:
            if order.status != UNSENT:
                order = order._replace(status="unknown", live=False, reason="the venue no longer knows it")
                self.file.put_orders([order])
            return order
        filled, price = reply.filled, reply.price
        if abs(filled) < abs(order.filled) or (filled and not price):  # a view that lags, or is half written
            return order
        if shares := round(filled - order.filled, 9):
            paid = filled * price - order.filled * order.price
            self._book(Fill(to_day(reply.time), order.plan, order.ticker, shares, paid / shares))
            self.state.fill_times[order.ticker] = reply.time.isoformat()
        order = order._replace(
            shares=reply.shares or order.shares,
            status=reply.status,
            live=reply.status not in ENDED,
            filled=filled,
            price=price,
            venue_id=reply.venue_id,
        )
        self.file.put_orders([order])
        if order.status == "replaced" and (heir_id := reply.replaced_by):  # as after a corporate action
            heir = order._replace(id=heir_id, venue_id=heir_id, status="new", live=True, filled=0.0, price=0.0)
            self.update(heir, self.api.orders([heir])[heir.id])
        return order

    def _book(self, fill: Fill) -> None:
        self.state.cash -= fill.shares * fill.price
        self.state.marks[fill.ticker] = fill.price
        self._add_shares(fill.ticker, fill.shares)
        self.file.add_fills([fill])

    def _add_shares(self, ticker: str, shares: float) -> None:
        if total := round(self.state.shares.pop(ticker, 0.0) + shares, 9):
            self.state.shares[ticker] = total

    def _give_up_missing(self, ticker: str, at_venue: float) -> None:
        own, mark = self.state.shares[ticker], self.state.marks[ticker]
        left = 0.0 if own * at_venue <= 0 else min(own, at_venue, key=abs)
        if abs(own - left) > 1e-6:
            self.notes.append(
                f"Alpaca holds {at_venue:g} {ticker} where the strategy had {own:g}. The difference is booked as "
                f"closed at the last known price, {mark:.6g}."
            )
        if left != own:
            self._book(Fill(self.today, "", ticker, left - own, mark))

    def splits_after(self, day: int, tickers: Iterable[str]) -> list[Split]:
        """Those announced for `tickers` up to the next session, whether or not the venue has made them."""
        named = {ticker_key(ticker): ticker for ticker in tickers}
        due = (split for split in self._announced if day < split.day <= self.clock.trading_day)
        return sorted({split._replace(ticker=named[split.ticker]) for split in due if split.ticker in named})

    def _apply_splits(self, tickers: set[str], held: dict[str, float]) -> None:
        state, made = self.state, {split[:2] for split in self.file.splits()}
        self.awaiting_split = set()
        for split in self.splits_after(state.day - SPLIT_SEARCH_DAYS, tickers):
            ticker, day, ratio = split
            if (ticker, day) in made:
                continue
            symbol, own = ticker_key(ticker), state.shares.get(ticker, 0.0)
            before = round(own - sum(fill.shares for fill in self.file.fills(day) if fill.ticker == ticker), 9)
            others = state.others.get(symbol, 0.0)
            surplus = held.get(symbol, 0.0) - own - others
            shown = not before or abs(surplus - (before + others) * (ratio - 1)) < abs(surplus)
            if day > self.today or (day == self.today and not shown):
                self.awaiting_split.add(ticker)
                continue
            if before and shown:
                self._add_shares(ticker, before * (ratio - 1))
                state.marks[ticker] = self.prices.get(symbol) or state.marks.get(ticker, 1.0) / ratio
            elif before:
                self.notes.append(f"{ticker} split {ratio:g} for 1, but Alpaca did not change the position.")
            plan = state.plan
            if plan and plan.day < day and ticker in plan.targets:
                plan.targets[ticker] *= ratio
                plan.prices[ticker] /= ratio
            self.file.add_split(split)
