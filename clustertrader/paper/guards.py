"""What stops a cycle: bars that are not final, an implausible price or an implausible order."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import msgspec
import numpy as np
import pandas as pd

from clustertrader.errors import InputError
from clustertrader.execution.marks import Marks
from clustertrader.market import Market
from clustertrader.market.bars import HALT_LIMIT
from clustertrader.market.calendar import schedule_around, to_day, to_text
from clustertrader.parameters import Configurable, Positive

BAR_DELAY = pd.Timedelta(minutes=20)
"""After the close. Free feeds run 15 minutes late."""


class NotNow(InputError):
    """An obstacle that may pass by itself, so that a later run is worth trying."""


def last_finished_session(calendar: str, now: pd.Timestamp) -> int:
    closes = schedule_around(calendar, to_day(now))["close"]
    return int(closes.index[closes.searchsorted((now - BAR_DELAY).floor("s"), side="right") - 1])


def check_last_bar(day: int, finished: int) -> None:
    if day > finished:
        raise NotNow(
            f"The bar of {to_text(day)} is unfinished: the last finished session is {to_text(finished)}. "
            "Run again 20 minutes after the close."
        )
    if day < finished:
        raise NotNow(
            f"The prices are stale: they end on {to_text(day)}, but the session of {to_text(finished)} is over. "
            "Update them and run again."
        )


def check_full(market: Market) -> None:
    if market.thin[-1]:
        raise NotNow(f"The bars of {to_text(market.days[-1])} are unfinished: most stocks have no price yet.")


def recent_prices(marks: Marks) -> np.ndarray:
    """What `Limits` hold a new price against: the last believed close, or NaN for a stock that was gone."""
    return np.where(marks.idle < HALT_LIMIT, marks.prices, np.nan)


@dataclass(frozen=True, kw_only=True)
class Limits(Configurable):
    """A breach stops the whole cycle, since one bad price also spoils the equity and the other weights."""

    max_move: Annotated[float, msgspec.Meta(gt=0, le=1)] = 0.6
    """The largest believable fall of a price, or the rise that would undo it. 1 believes any."""
    max_order: Positive = 1.0
    """The most that one order may add to a holding, as a multiple of equity."""

    def _doubts(self, tickers: Sequence[str], day: int, prices: np.ndarray, known: np.ndarray) -> list[str]:
        """`known` holds other prices of the same stocks, and NaN for those that do not matter."""
        return [
            f"{tickers[column]} is priced at {prices[column]:.6g} on {to_text(day)}, against {known[column]:.6g} before"
            for column in np.flatnonzero(np.minimum(prices / known, known / prices) < 1 - self.max_move).tolist()
        ]

    def price_notes(self, tickers: Sequence[str], day: int, prices: np.ndarray, known: np.ndarray) -> list[str]:
        """For prices that size no order, and only value a holding."""
        return [f"{doubt}. That day's equity uses this price." for doubt in self._doubts(tickers, day, prices, known)]

    def check_prices(self, tickers: Sequence[str], day: int, prices: np.ndarray, known: np.ndarray) -> None:
        if doubts := self._doubts(tickers, day, prices, known):
            raise InputError(
                f"Refused as implausible: {doubts[0]}. No order was sent. Correct the price or, if it is real, run "
                "once with `max_move=1`."
            )

    def check_additions(self, tickers: Sequence[str], values: np.ndarray, equity: float) -> None:
        column = int(np.abs(values).argmax())
        if abs(values[column]) > self.max_order * equity * (1 + 1e-9):
            raise InputError(
                f"Refused as implausible: the order for {tickers[column]} is {abs(values[column]) / equity:.2f} "
                "times the equity. No order was sent. If that is meant, raise `max_order=`."
            )
