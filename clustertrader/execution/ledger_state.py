"""All that an account carries from one session to the next."""

from typing import NamedTuple

import numpy as np


class Settled(NamedTuple):
    """Holdings that were paid out for want of a price. They come back if the stock trades again."""

    shares: np.ndarray
    prices: np.ndarray
    """What each share was paid."""
    orders: np.ndarray
    """What to trade when it does."""


class LedgerState(NamedTuple):
    """Arrays are over all tickers. `prices` to `unquoted` are those of `Marks`."""

    cash: float
    credit: float
    """How far below zero the last decision asked the cash to go."""
    shares: np.ndarray
    pending: np.ndarray
    settled: Settled
    prices: np.ndarray
    idle: np.ndarray
    quotes: np.ndarray
    unquoted: np.ndarray
    pending_is_new: bool = False
    """Whether `pending` has yet to be tried."""
