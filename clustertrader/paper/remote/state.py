"""What an account file remembers of the strategy's part of a remote account."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import msgspec

from clustertrader.paper.store.account_file import AccountFile
from clustertrader.paper.store.trades import Fill, Position
from clustertrader.paper.venues.venue import CorporateAction

STATE = "sleeve"
"""Its key in the account file."""
DUST = 1e-6
"""Shares."""
REVISION_DAYS = 45
"""For so long, a corporate action that is announced late or a bar that is corrected still changes the record."""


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
    credit: float = 0.0
    """The cash that it may borrow."""
    most: dict[str, float] = {}
    """The shares that one session may trade, where there is a limit."""
    obstacles: dict[str, str] = {}
    """Why a target is not the one that the strategy asked for."""
    actions: list[str] = []
    """The keys of the corporate actions after `day` that its shares and prices allow for."""


class BookedAction(msgspec.Struct):
    action: CorporateAction
    shares: float = 0.0
    """That the strategy held as it took effect."""
    at_venue: float = 0.0
    others: float = 0.0
    """What the venue then showed for the strategy, and beside it."""
    shown: bool = False
    """Whether the venue has applied it too."""
    bases: list[float] = []
    """Other positions of the strategy's to which the venue may apply it, or may have before it was announced."""


class Surprise(NamedTuple):
    """A change in a position at the venue that nothing explained, and how it was booked."""

    day: int
    ticker: str
    shares: float
    gap: float
    others: float
    price: float


class SubAccountState(msgspec.Struct):
    """The venue's position in a stock is its `shares`, `gaps` and `others` together."""

    account_id: str
    prefix: str
    """Begins each client order id."""
    opening_cash: float
    cash: float
    day: int
    """Of the last reconciliation."""
    shares: dict[str, float] = {}
    """What the strategy owns, after every corporate action. With `cash`, it is the sum of the file's fills."""
    marks: dict[str, float] = {}
    gaps: dict[str, float] = {}
    """What the venue shows for the strategy beyond `shares`, where it has not applied a corporate action."""
    others: dict[str, float] = {}
    """What the account holds that the strategy did not buy."""
    fill_times: dict[str, str] = {}
    plan: Plan | None = None
    flattenings: int = 0
    actions: dict[str, BookedAction] | None = None
    """By key. None in a file of release 0.1.0."""
    surprises: list[Surprise] = []
    closed_gaps: list[tuple[int, str, float]] = []
    """The day, ticker and shares of the recent parts of fills that the venue did not trade."""
    renames: dict[str, str] = {}
    """From former tickers to the present ones."""

    @property
    def at_venue(self) -> dict[str, float]:
        """The shares that the venue shows for the strategy."""
        return summed(self.shares.items(), self.gaps.items())

    @property
    def position(self) -> Position:
        return Position(self.cash, self.shares, self.marks)

    def book(self, file: AccountFile, fill: Fill) -> None:
        self.cash -= fill.shares * fill.price
        add_shares(self.shares, fill.ticker, fill.shares)
        file.add_fills([fill])

    def book_surprise(self, file: AccountFile, surprise: Surprise) -> None:
        day, ticker, shares, gap, others, price = surprise
        self.surprises.append(surprise)
        add_shares(self.gaps, ticker, gap)
        add_shares(self.others, ticker, others)
        if shares:
            self.book(file, Fill(day, "", ticker, shares, price, kind="delisting"))

    def take_back(self, file: AccountFile, surprise: Surprise) -> None:
        """Undo `book_surprise`, now that a corporate action may explain it."""
        day, ticker, shares, gap, others, price = surprise
        self.surprises.remove(surprise)
        add_shares(self.gaps, ticker, -gap)
        add_shares(self.others, ticker, -others)
        if shares:
            self.book(file, Fill(day, "", ticker, -shares, price, kind="reopening"))
            self.marks[ticker] = price


def revisable_since(file: AccountFile, reconciled: int) -> int:
    """The first day whose record may still change, for an account that was last `reconciled` on that day."""
    return min(reconciled, file.last_day() or reconciled) - REVISION_DAYS


def add_shares(holdings: dict[str, float], ticker: str, shares: float) -> None:
    if abs(total := round(holdings.pop(ticker, 0.0) + shares, 9)) > DUST / 100:
        holdings[ticker] = total


def negated(holdings: Mapping[str, float]) -> Iterable[tuple[str, float]]:
    return ((ticker, -shares) for ticker, shares in holdings.items())


def summed(*parts: Iterable[tuple[str, float]]) -> dict[str, float]:
    totals: dict[str, float] = {}
    for part in parts:
        for ticker, shares in part:
            add_shares(totals, ticker, shares)
    return totals
