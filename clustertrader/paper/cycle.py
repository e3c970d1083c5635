"""The outcome of one run of an account."""

from dataclasses import dataclass, field

import pandas as pd

from clustertrader.paper.store.trades import Order


@dataclass
class Cycle:
    """What one run did or, in a dry run, would do."""

    date: str
    """The last session that the account has seen."""
    decided: bool
    sent: list[Order] = field(default_factory=list)
    waiting: dict[str, float] = field(default_factory=dict)
    """Shares that a later run will order, once other orders have filled."""
    finished: bool = True
    """False while the venue has open orders, or shares are waiting."""
    notes: list[str] = field(default_factory=list)
    calendar: str | None = None
    stuck: dict[str, str] = field(default_factory=dict)
    """By ticker, why a flattening cannot close it."""

    @property
    def orders(self) -> pd.DataFrame:
        return order_table(self.sent)


def order_table(orders: list[Order]) -> pd.DataFrame:
    table = pd.DataFrame(orders, columns=Order._fields)
    return table[["ticker", "status", "shares", "filled", "id", "reason"]].astype({"shares": float, "filled": float})
