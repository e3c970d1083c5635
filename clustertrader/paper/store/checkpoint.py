"""A simulated book at one close, in a form that outlasts changes to the prices' basis and columns."""

import zlib
from typing import NamedTuple, Self

import numpy as np

from clustertrader.execution.ledger_state import LedgerState, Settled
from clustertrader.market.bars import HALT_LIMIT

SHARES, PRICES, AGES = slice(0, 6), slice(6, 9), slice(9, 11)
"""The rows of a checkpoint's table."""
_ROWS = AGES.stop
RECENT_CHECKPOINT_DAYS = 32
"""Older checkpoints are thinned to the first in each span of this many days."""


class Basis(NamedTuple):
    """From the account's own columns and units, which never change, to those of today's market.

    After a rename, two of the account's columns can share one of the market's.
    """

    columns: np.ndarray
    scale: np.ndarray
    """By how much adjustments have divided each stock's prices since the account first saw it."""
    width: int


class BookState(NamedTuple):
    """The ledger's state, and the size and the filled part of each order that is still working."""

    ledger: LedgerState
    ordered: np.ndarray
    filled: np.ndarray


class Checkpoint(NamedTuple):
    day: int
    cash: float
    credit: float
    plan: str
    """Of the working orders."""
    packed: bytes
    final: bool = False
    """Nothing before it can be restated: it was carried over from format 1."""

    @classmethod
    def of(cls, day: int, plan: str, book: BookState, basis: Basis) -> Self:
        cash, credit, shares, pending, settled, prices, idle, quotes, unquoted, _ = book.ledger
        sizes = shares, pending, settled.shares, settled.orders, book.ordered, book.filled
        table = np.array([*sizes, prices, quotes, settled.prices, idle, unquoted], float)[:, basis.columns]
        is_first = np.zeros(len(basis.columns))
        is_first[np.unique(basis.columns, return_index=True)[1]] = 1
        table[SHARES] *= is_first / basis.scale
        table[PRICES] *= basis.scale
        return cls(day, cash, credit, plan, zlib.compress(table.astype("<f8").tobytes(), 1))

    def book(self, basis: Basis) -> BookState:
        saved = np.frombuffer(zlib.decompress(self.packed), "<f8").reshape(_ROWS, -1).copy()
        columns, scale = basis.columns[: saved.shape[1]], basis.scale[: saved.shape[1]]
        saved[SHARES] *= scale
        saved[PRICES] /= scale
        table = np.ones((_ROWS, basis.width))
        table[AGES] = HALT_LIMIT
        for wanted in (slice(None), saved[SHARES].any(axis=0)):  # of two names, the one that is held has the prices
            table[:, columns[wanted]] = saved[:, wanted]
        table[SHARES] = [np.bincount(columns, sizes, basis.width) for sizes in saved[SHARES]]
        shares, pending, paid_out, to_order, ordered, filled, prices, quotes, paid_at, idle, unquoted = table
        marks = prices, idle.astype(int), quotes, unquoted.astype(int)
        ledger = LedgerState(self.cash, self.credit, shares, pending, Settled(paid_out, paid_at, to_order), *marks)
        return BookState(ledger, ordered, filled)
