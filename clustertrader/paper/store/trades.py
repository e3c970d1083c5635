"""Orders, fills and splits, as rows of an account file, and the position that they come to."""

from typing import NamedTuple

UNSENT = "unsent"
"""The status of an order that is journalled, and that the venue is not known to have."""


class Order(NamedTuple):
    id: str
    plan: str
    """The date of the decision that it serves, or the name of a flattening."""
    day: int
    """When it was written."""
    ticker: str
    shares: float
    """Negative to sell, like `filled`."""
    adds: bool
    status: str = UNSENT
    live: bool = True
    filled: float = 0.0
    price: float = 0.0
    venue_id: str = ""
    reason: str = ""
    reference: float = 0.0
    """The price at which it was sized; 0 if that is not known."""


class Fill(NamedTuple):
    day: int
    plan: str
    """Empty where shares left without an order."""
    ticker: str
    shares: float
    price: float
    fee: float = 0.0
    kind: str = "trade"
    """Or what else changed the holding, such as "split" or "delisting"."""


class Split(NamedTuple):
    ticker: str
    day: int
    ratio: float
    """New shares for each old one."""


class Position(NamedTuple):
    """The strategy's cash, and its shares and their last prices by ticker."""

    cash: float
    shares: dict[str, float]
    marks: dict[str, float]

    @property
    def equity(self) -> float:
        return self.cash + sum(size * self.marks[ticker] for ticker, size in self.shares.items())
