"""All that passes from one decision to the next. A paper account stores it."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd


class Memory(NamedTuple):
    """A signal's last decision. Arrays are along all the market's tickers."""

    day: int
    weights: np.ndarray
    """As the signal gave them."""
    book: np.ndarray | None = None
    """Its weights after its own steps, where the account holds something else."""
    equity: float = 0.0
    """The money of which `book` are shares."""
    members: tuple["Memory", ...] = ()

    def to_json(self, tickers: pd.Index) -> dict[str, Any]:
        saved: dict[str, Any] = {"day": self.day, "weights": _by_ticker(self.weights, tickers)}
        if self.book is not None:
            saved |= {"book": _by_ticker(self.book, tickers), "equity": self.equity}
        if self.members:
            saved["members"] = [member.to_json(tickers) for member in self.members]
        return saved

    @classmethod
    def from_json(cls, saved: Mapping[str, Any], tickers: pd.Index) -> Self:
        book = _in_order(saved["book"], tickers) if "book" in saved else None
        members = tuple(cls.from_json(member, tickers) for member in saved.get("members", ()))
        return cls(saved["day"], _in_order(saved["weights"], tickers), book, saved.get("equity", 0.0), members)


def _by_ticker(weights: np.ndarray, tickers: pd.Index) -> dict[str, float]:
    held = np.flatnonzero(weights)
    return dict(zip(tickers[held], weights[held].tolist(), strict=True))


def _in_order(weights: Mapping[str, float], tickers: pd.Index) -> np.ndarray:
    return np.array([weights.get(ticker, 0.0) for ticker in tickers])
