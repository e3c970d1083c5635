"""One run to be made: a signal and its settings."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import msgspec

from clustertrader.errors import InputError
from clustertrader.market.calendar import to_day, to_text
from clustertrader.parameters import Count, NonNegative, Positive, defaults_of, reject_unknown
from clustertrader.signals import SIGNALS, EqualWeight, FixedWeights, Signal, make_signal
from clustertrader.signals.catalog import build_signal, flat_parameters
from clustertrader.specs import format_spec, parse_spec
from clustertrader.strategies.options import StrategyOptions

SHARED_SETTINGS = ("start", "end", "jobs")
"""Runs that are compared have these in common. Any other setting may also be a key in a SPEC."""


@dataclass(frozen=True, kw_only=True)
class Settings(StrategyOptions):
    """Everything about a backtest but the signal and the data. Each is also a command-line option."""

    end: Any = None
    fill: Literal["next-open", "next-close", "same-close"] = "next-open"
    """Where there are no opens, the next open is the next close."""
    cost_bps: Annotated[float, msgspec.Meta(ge=0, le=2000)] = 5.0
    borrow_bps: NonNegative = 50.0
    cash: Positive = 1_000_000.0
    broker: Literal["panel", "backtrader"] = "panel"
    jobs: Count | None = None

    def __post_init__(self) -> None:
        if self.jobs == -1:  # scikit-learn's way to ask for all cores
            object.__setattr__(self, "jobs", None)
        super().__post_init__()
        if self.end is not None:
            object.__setattr__(self, "end", to_text(to_day(self.end)))
            if self.start is not None and self.start > self.end:
                raise InputError(f"The start, {self.start}, is after the end, {self.end}.")


@dataclass(frozen=True)
class Run:
    name: str
    signal: Signal
    settings: Settings

    @classmethod
    def of(cls, strategy: str | Signal, settings: Mapping[str, Any]) -> "Run":
        reject_unknown(settings, defaults_of(Settings), "setting")
        if not isinstance(strategy, str):
            signal = make_signal(strategy)
            return cls(SIGNALS.name_of(signal).rpartition(":")[2], signal, Settings(**settings))
        name, values = parse_spec(strategy)
        overridable = defaults_of(Settings).keys() - set(SHARED_SETTINGS) - defaults_of(SIGNALS.find(name)).keys()
        own = {key: values.pop(key) for key in overridable & values.keys()}
        return cls(strategy, make_signal(build_signal(name, values)), Settings(**{**settings, **own}))

    @classmethod
    def benchmark(cls, settings: Settings) -> "Run":
        """Equal weights, monthly, under the same fills and costs and no limits."""
        terms = ("fill", "cost_bps", "cash", "risk_free", "delisting_return", "whole_shares")
        return cls("benchmark", EqualWeight(), Settings(**{name: getattr(settings, name) for name in terms}))

    @property
    def spec(self) -> str | None:
        """The signal with every parameter spelt out, so that it outlives a change of defaults."""
        if isinstance(self.signal, FixedWeights):
            return None
        return format_spec(SIGNALS.name_of(self.signal), flat_parameters(self.signal))


def short_spec(spec: str) -> str:
    """The same strategy without the parameters that are at their defaults."""
    name, values = parse_spec(spec)
    full = Run.of(spec, {})
    for key in reversed(list(values)):
        fewer = {other: value for other, value in values.items() if other != key}
        with suppress(InputError):
            without = Run.of(format_spec(name, fewer), {})
            if (without.spec, without.settings) == (full.spec, full.settings):
                values = fewer
    return format_spec(name, values)
