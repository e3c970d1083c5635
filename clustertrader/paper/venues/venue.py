"""What a paper account needs of a broker that is reached over the network.

A venue takes tickers in any spelling, and names those that it was not asked about as Yahoo does: BRK-B.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Literal, NamedTuple, Protocol

import pandas as pd

from clustertrader.errors import InputError
from clustertrader.paper.store.trades import Order


class Refused(InputError):
    """The venue understood an order and said no. It has no order of that id."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"The venue refused an order: {reason}.")
        self.reason = reason


class Clock(NamedTuple):
    now: pd.Timestamp
    is_open: bool
    today: int
    """The date at the exchange."""
    trading_day: int
    """The session in which an order sent now would fill."""


class VenueAccount(NamedTuple):
    """The whole account, of which a strategy may have only a part."""

    id: str
    cash: float
    equity: float
    buying_power: float
    can_short: bool = True
    blocked: str = ""
    """Why it takes no orders, as a sentence; empty if it does."""


class VenuePosition(NamedTuple):
    shares: float
    """Negative if short."""
    price: float
    """The latest; zero if there is none."""


class Asset(NamedTuple):
    tradable: bool = True
    """If not, a holding may still be closed."""
    shortable: bool = True
    fractionable: bool = True


class OrderReport(NamedTuple):
    """An order as the venue sees it. `shares` and `filled` are negative for a sale."""

    venue_id: str
    status: str
    """One of `ENDED`, or any word for an order that may still fill."""
    shares: float
    filled: float
    price: float
    """The mean of its fills."""
    time: pd.Timestamp
    """Of its last fill or change, in the exchange's time zone."""
    replaced_by: str = ""


ENDED = ("filled", "canceled", "expired", "rejected", "replaced")
NO_BUYING_POWER = "buying power"
"""Stands in the reason of an order that is refused for lack of money."""


class CorporateAction(NamedTuple):
    """From the open of `day`, each share of `ticker` is replaced by `receives` and `cash`."""

    kind: Literal["split", "rename", "merger", "spin-off", "removal"]
    ticker: str
    day: int
    receives: dict[str, float]
    """Shares by ticker. Unless the company ends, its own come first."""
    cash: float = 0.0

    @property
    def successor(self) -> str | None:
        """The ticker under which the same company trades on."""
        if self.kind in ("merger", "removal"):
            return self.ticker if self.ticker in self.receives else None  # as when a holding company is formed
        return next(iter(self.receives))


class VenueBars(NamedTuple):
    """Tables of dates by tickers, adjusted for splits and dividends."""

    close: pd.DataFrame
    open: pd.DataFrame
    fields: Mapping[str, pd.DataFrame]
    """Any of `high`, `low`, `volume` and `traded_value`. The last two must be those of the whole market."""


class Venue(Protocol):
    """A paper account at a broker. Its class is called with the addresses `url` and `data_url`, which may be None.

    Days count from 1970-01-01. An outage raises `NotNow`. A venue must refuse any address of a live-money account.
    """

    title: str
    """Its name in messages."""
    calendar: str
    caveat: str
    """How it differs from a backtest, as a sentence for the report."""
    notes: list[str]
    """What the user should know of this run's replies."""

    def clock(self) -> Clock: ...

    def account(self) -> VenueAccount: ...

    def positions(self) -> dict[str, VenuePosition]: ...

    def asset(self, ticker: str) -> Asset | None:
        """None if the stock is not listed, or no longer."""

    def orders(self, wanted: Collection[Order]) -> dict[str, OrderReport | None]:
        """By `Order.id`; None for an order that the venue does not know."""

    def submit(self, order: Order) -> OrderReport:
        """Place a market order for the day, unless one of its `id` exists. May raise `Refused`."""

    def cancel(self, order: Order) -> None: ...

    def corporate_actions(self, first: int, last: int) -> list[CorporateAction]:
        """Those announced for any stock, whether or not the venue applies them to its positions."""

    def bars(self, tickers: Sequence[str], first: int, last: int) -> VenueBars:
        """Without columns for the tickers that it lacks."""

    def traded_prices(self, tickers: Sequence[str], first: int, last: int) -> VenueBars:
        """Like `bars`, but as they were quoted on each day: adjusted for nothing. Needs no fields."""
