"""An account's terms, declared and validated here alone.

Settings, command options, run.toml, both brokers, paper accounts and the benchmark all derive from this class.
The command line reads it, so it imports nothing heavy.
"""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta

from clustertrader.parameters import Configurable, Count, Share, checked, setting

TradeBps = Annotated[float, Meta(ge=0, le=2000)]
YearlyBps = Annotated[float, Meta(ge=0, le=100_000)]
YearlyRate = Annotated[float, Meta(gt=-0.5, lt=0.5)]


@dataclass(frozen=True, kw_only=True)
class Terms(Configurable):
    cash: Annotated[float, Meta(ge=0.01, le=1e15)] = setting(1_000_000.0, "Starting capital.")
    fill: Literal["next-open", "next-close", "same-close"] = setting("next-open", "The price that orders get.")
    cost_bps: TradeBps = setting(5.0, "Cost in basis points of traded value.")
    impact: Annotated[float, Meta(ge=0, le=10)] = setting(0.5, "Of square-root impact, where traded value is known.")
    max_participation: Share | None = setting(0.1, "The most of a stock's daily traded value that one session fills.")
    fee_per_share: Annotated[float, Meta(ge=0, le=1000)] = setting(0.0, "Money for each share traded.")
    min_fee: Annotated[float, Meta(ge=0, le=1e6)] = setting(0.0, "The least that an order pays by the share.")
    max_fee: Share = setting(0.01, "The most that an order pays by the share, as a part of its value.")
    sell_tax_bps: TradeBps = setting(0.0, "A tax on sales, in basis points.")
    costs: tuple[Any, ...] = setting((), "A cost of your own, as module:Class:key=value. Repeatable.", "SPEC", "cost")
    borrow_bps: YearlyBps = setting(50.0, "Yearly cost of shorts in basis points.")
    margin_bps: YearlyBps | None = setting(
        150.0, "Yearly cost of borrowed cash over the risk-free rate; none forbids it."
    )
    risk_free: Any | None = setting(
        None,
        "Yearly interest on cash, where 0.04 is 4%, or a file of rates. By default the factors' RF, or 0.",
        "RATE|PATH",
    )
    delisting_return: Annotated[float, Meta(ge=-1, le=1)] = setting(
        0.0, "Applied to a delisted stock's last price; -0.3 is a loss of 30%."
    )
    whole_shares: bool = setting(False, "Trade no fractions of a share.")
    lot_size: Count | None = setting(None, "Trade only multiples of this many shares.")

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "risk_free", _plain_rates(self.risk_free))


def _plain_rates(rates: Any) -> float | str | dict[str, float] | None:
    """In a form that run.toml and an account can store whole: a number, a path, or rates by date."""
    if isinstance(rates, str | PathLike):
        return str(Path(rates).expanduser().absolute())
    if hasattr(rates, "columns") and len(rates.columns) == 1:
        rates = rates.iloc[:, 0]
    if hasattr(rates, "items") and not hasattr(rates, "columns"):  # a Series or a mapping
        dated = {str(date)[:10]: rate for date, rate in rates.items() if isinstance(rate, str) or rate == rate}
        return {date: checked("risk_free", rate, float) for date, rate in dated.items()}
    return None if rates is None else checked("risk_free", rates, YearlyRate)


TERMS_OF_0_1 = {"impact": 0.0, "max_participation": None, "margin_bps": None, "risk_free": 0.0}
"""What release 0.1.0 did in place of the terms whose defaults have changed. Its run files and accounts keep these."""
