"""An account's terms, declared and validated here alone.

Settings, command options, run.toml, both brokers, paper accounts and the benchmark all derive from this class.
The command line reads it, so it imports nothing heavy.
"""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from msgspec import Meta

from clustertrader.parameters import Configurable, setting


@dataclass(frozen=True, kw_only=True)
class Terms(Configurable):
    cash: Annotated[float, Meta(ge=0.01, le=1e15)] = setting(1_000_000.0, "Starting capital.")
    fill: Literal["next-open", "next-close", "same-close"] = setting("next-open", "The price that orders get.")
    cost_bps: Annotated[float, Meta(ge=0, le=2000)] = setting(5.0, "Cost in basis points of traded value.")
    borrow_bps: Annotated[float, Meta(ge=0, le=100_000)] = setting(50.0, "Yearly cost of shorts in basis points.")
    costs: tuple[Any, ...] = setting((), "A cost of your own, as module:Class:key=value. Repeatable.", "SPEC", "cost")
    risk_free: Annotated[float, Meta(gt=-0.5, lt=0.5)] = setting(0.0, "Yearly interest on cash; 0.04 is 4%.")
    delisting_return: Annotated[float, Meta(ge=-1, le=1)] = setting(
        0.0, "Applied to a delisted stock's last price; -0.3 is a loss of 30%."
    )
    whole_shares: bool = setting(False, "Trade no fractions of a share.")
