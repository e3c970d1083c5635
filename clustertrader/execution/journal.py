"""What happened to an account, session by session. Arrays in it are never changed afterwards."""

from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from clustertrader.execution.costs.basket import fees_by_stock
from clustertrader.execution.interest import RateSource

MARGIN_INTEREST = "margin interest"
FillKind = Literal["trade", "delisting", "reopening", "split"]
"""Only a trade has an order, and pays costs. A reopening takes back a delisting."""


class Session(NamedTuple):
    """The account at a close, and the money that moved since the last one."""

    day: int
    equity: float
    cash: float
    fees: float
    borrow: float
    traded: float
    deposits: float = 0.0
    cash_rate: float = 0.0
    """What cash earned, as a share of itself."""
    shares: np.ndarray = np.empty(0)
    marks: np.ndarray = np.empty(0)
    """Both are empty where only the totals are kept."""
    borrow_rates: np.ndarray | float = 0.0
    """What the previous close's shorts paid, as a share of their value."""


class FillBatch(msgspec.Struct, frozen=True, gc=False):
    """One basket, as arrays over all tickers."""

    day: int
    sizes: np.ndarray
    prices: np.ndarray
    paid: np.ndarray | float
    """As for a `Basket`."""
    kind: FillKind = "trade"

    @property
    def fees(self) -> np.ndarray:
        return fees_by_stock(self.paid, self.sizes, self.prices)


@dataclass
class Journal:
    """Begins at the close of the first decision."""

    opening_equity: float = 0.0
    sessions: list[Session] = field(default_factory=list)
    fills: list[FillBatch] = field(default_factory=list)
    charges: dict[str, dict[int, float]] = field(default_factory=dict)
    """The sessions' `fees`, and the part of their `borrow` that was for cash, by kind of cost and day."""
    other_borrow: dict[int, np.ndarray] = field(default_factory=dict)
    """By day and stock, the `borrow` beyond a night's rates: a commission scheme's, and a reopened short's."""
    delayed_orders: int = 0
    """Orders that had to wait for a price, or to be sent again."""
    dropped_orders: int = 0
    """Orders that never filled: the stock had no price until the next decision, or was delisted."""
    unfilled_value: float = 0.0
    """Of the dropped orders, and of the parts of others that the cash did not cover."""
    held_back_orders: int = 0
    held_back: np.ndarray | float = 0.0
    """By stock, the value that the participation limit kept from filling at the first attempt."""
    banned_shorts: int = 0
    """Targets that were dropped because the stock could not be shorted."""
    bankrupt: bool = False
    rate_source: RateSource | None = None
    """Of the sessions' `cash_rate`, where it goes by date."""

    @property
    def rate_notes(self) -> list[str]:
        if self.rate_source is None or len(self.sessions) < 2:
            return []
        return self.rate_source.notes(self.sessions[1].day, self.sessions[-1].day)

    def totals(self) -> "Journal":
        """The same without anything by stock, which is nearly all of its memory."""
        return replace(self, sessions=[Session(*session[:8]) for session in self.sessions], fills=[])

    def charge(self, kind: str, day: int, amount: float) -> None:
        by_day = self.charges.setdefault(kind, {})
        by_day[day] = by_day.get(day, 0.0) + amount
