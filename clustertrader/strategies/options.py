"""The settings that any strategy takes, whatever its signal and broker."""

from dataclasses import dataclass
from typing import Annotated, Any

import msgspec

from clustertrader.execution.plan import OrderRules
from clustertrader.market.calendar import to_day, to_text
from clustertrader.parameters import Configurable, NonNegative, Positive, Seed
from clustertrader.portfolio.decider import Decider
from clustertrader.signals import Signal


@dataclass(frozen=True, kw_only=True)
class StrategyOptions(Configurable):
    start: Any = None
    """The first decision date. By default the first with a full look-back."""
    seed: Seed = 0
    max_weight: Positive | None = None
    max_gross: Positive | None = None
    band: Annotated[float, msgspec.Meta(ge=0, lt=1)] = 0.0
    whole_shares: bool = False
    regime: bool = False
    borrow_bps: NonNegative = 0.0
    risk_free: Annotated[float, msgspec.Meta(gt=-0.5, lt=0.5)] = 0.0
    """A year, as a fraction: 0.04 is 4%."""
    delisting_return: Annotated[float, msgspec.Meta(ge=-1)] = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.start is not None:
            object.__setattr__(self, "start", to_text(to_day(self.start)))

    @property
    def order_rules(self) -> OrderRules:
        return OrderRules(self.whole_shares, self.band)

    def decider(self, signal: Signal, **shared: Any) -> Decider:
        """`shared` holds what a runner adds: another `start`, a `universe`, `labels`, a `previous` decision."""
        own: dict[str, Any] = {"start": None if self.start is None else to_day(self.start), "seed": self.seed}
        limits: dict[str, Any] = {
            "max_weight": self.max_weight,
            "max_gross": self.max_gross,
            "regime_overlay": self.regime,
        }
        return Decider(signal, **own | limits | shared)
