"""What happened to an account, session by session. Arrays in it are never changed afterwards."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np


class Session(NamedTuple):
    """The account at a close, and the money that moved since the last one."""

    day: int
    equity: float
    cash: float
    fees: float
    borrow: float
    traded: float
    deposits: float = 0.0
    shares: np.ndarray = np.empty(0)
    marks: np.ndarray = np.empty(0)
    """Both are empty where only the totals are kept."""


class Fills(NamedTuple):
    """One basket, as arrays over all tickers."""

    day: int
    sizes: np.ndarray
    prices: np.ndarray
    fees: np.ndarray | float
    """In money by stock, or as one share of traded value."""
    settlement: bool = False

    @property
    def fee_amounts(self) -> np.ndarray:
        return self.fees if isinstance(self.fees, np.ndarray) else self.fees * np.abs(self.sizes) * self.prices


@dataclass
class Journal:
    """Begins at the close of the first decision."""

    opening_equity: float = 0.0
    sessions: list[Session] = field(default_factory=list)
    fills: list[Fills] = field(default_factory=list)
    borrow_rate: float = 0.0
    """Per session, on the previous close's short value."""
    broker_interest: np.ndarray | float = 0.0
    """By stock, what a backtrader commission scheme charged on top."""
    delayed_orders: int = 0
    """Orders that had to wait for a price, or to be sent again."""
    dropped_orders: int = 0
    """Orders that never filled: the stock had no price until the next decision, or was delisted."""
    unfilled_value: float = 0.0
    """Of the dropped orders, and of the parts of others that the cash did not cover."""
    bankrupt: bool = False

    def totals(self) -> "Journal":
        """The same without anything by stock, which is nearly all of its memory."""
        return replace(self, sessions=[Session(*session[:-2]) for session in self.sessions], fills=[])
