"""One run to be made: a signal and its settings."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from clustertrader.errors import InputError
from clustertrader.execution.costs import COSTS, costs_of
from clustertrader.execution.terms import Terms
from clustertrader.market import Lookback
from clustertrader.market.calendar import to_day
from clustertrader.market.window import Fits
from clustertrader.parameters import defaults_of, reject_unknown
from clustertrader.portfolio.decider import Decider
from clustertrader.portfolio.steps import STEPS
from clustertrader.registry import whole_parameters
from clustertrader.runners.settings import SHARED_SETTINGS, Settings
from clustertrader.signals import SIGNALS, EqualWeight, Signal, make_signal
from clustertrader.signals.catalog import build_signal, spec_of
from clustertrader.signals.schedules import SCHEDULES
from clustertrader.specs import format_spec, parse_spec


@dataclass(frozen=True)
class Run:
    name: str
    signal: Signal
    settings: Settings

    def __post_init__(self) -> None:
        # A misspelt part should not wait for the data.
        self.decider()
        costs_of(self.settings)

    @classmethod
    def of(cls, strategy: str | Signal, settings: Mapping[str, Any], changes: Mapping[str, Any] | None = None) -> "Run":
        """`changes` are keys as in a SPEC: parameters of the signal or its engine, or settings."""
        reject_unknown(settings, defaults_of(Settings), "setting")
        name = run_name(strategy, changes or {})
        factory, values = parse_spec(strategy) if isinstance(strategy, str) else (type(strategy), {})
        values |= changes or {}
        overridable = defaults_of(Settings).keys() - set(SHARED_SETTINGS) - defaults_of(SIGNALS.find(factory)).keys()
        chosen = Settings(**{**settings, **{key: values.pop(key) for key in overridable & values.keys()}})
        if isinstance(strategy, Signal):
            if not values:
                return cls(name, strategy, chosen)
            kept = whole_parameters(strategy)
            if kept is None:
                raise InputError(f"{name} cannot be varied: it must keep each parameter as an attribute of that name.")
            values = kept | values
        return cls(name, make_signal(build_signal(factory, values)), chosen)

    @classmethod
    def benchmark(cls, settings: Settings) -> "Run":
        """Equal weights, monthly, under the same terms and no limits."""
        return cls(
            "benchmark", EqualWeight(), Settings(**{name: getattr(settings, name) for name in defaults_of(Terms)})
        )

    @property
    def spec(self) -> str | None:
        """The signal with every parameter spelt out, so that it outlives a change of defaults.

        None where text cannot hold it whole.
        """
        return spec_of(self.signal)

    def decider(
        self, *, start: int | None = None, universe: Lookback | None = None, fits: Fits | None = None
    ) -> Decider:
        """`start` is a day, in place of the settings' own."""
        if start is None and self.settings.start is not None:
            start = to_day(self.settings.start)
        same_close = self.settings.fill == "same-close"
        return Decider(self.signal, self.settings, start=start, universe=universe, fits=fits, same_close=same_close)


def run_name(strategy: str | Signal, changes: Mapping[str, Any]) -> str:
    if not isinstance(strategy, str):
        return format_spec(SIGNALS.name_of(make_signal(strategy)).rpartition(":")[2], changes)
    name, values = parse_spec(strategy)
    return format_spec(name, {**values, **changes}) if changes else strategy


def stored_settings(settings: Settings) -> dict[str, Any]:
    """As plain values, which `Settings` takes back. Parts of the user's own become SPECs."""
    schedule = SCHEDULES.stored(settings.schedule) if hasattr(settings.schedule, "is_due") else settings.schedule
    parts = {"costs": list(map(COSTS.stored, settings.costs)), "steps": list(map(STEPS.stored, settings.steps))}
    return settings.get_params() | parts | {"schedule": schedule}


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
