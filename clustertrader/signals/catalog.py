"""Signals by name."""

from collections.abc import Mapping
from typing import Any

from clustertrader.clustering import ENGINES, make_engine
from clustertrader.errors import InputError
from clustertrader.parameters import defaults_of, parameters_of, reject_unknown
from clustertrader.registry import Registry
from clustertrader.signals import basic, cluster_risk, selection, statarb
from clustertrader.signals.signal import ClusterSignal, Signal
from clustertrader.specs import parse_spec

SIGNALS = Registry(
    kind="strategy",
    group="clustertrader.signals",
    method="full_weights",
    built_in={
        "equal-weight": basic.EqualWeight,
        "dynmsa-bottom": selection.Bottom,
        "dynmsa-top": selection.Top,
        "contrarian": basic.Contrarian,
        "statarb": statarb.StatArb,
        "statarb-cartea": statarb.StatArbCartea,
        "statarb-steady": statarb.StatArbSteady,
        "cluster-risk": cluster_risk.ClusterRisk,
    },
)


def make_signal(signal: str | Signal) -> Signal:
    """A signal from its SPEC. A signal object is checked and returned as it is."""
    if isinstance(signal, str):
        signal = build_signal(*parse_spec(signal))
    if not isinstance(signal, Signal):
        raise InputError(f"{signal!r} is neither a strategy's name nor a clustertrader.signals.Signal.")
    if signal.schedule not in ("daily", "monthly"):
        raise InputError(f"A signal's schedule is 'daily' or 'monthly', not {signal.schedule!r}.")
    return signal


def build_signal(name: str, values: Mapping[str, Any]) -> Signal:
    """Keys that the signal does not have, or that begin with ``engine.``, go to its engine."""
    factory = SIGNALS.find(name)
    known = defaults_of(factory)
    own = {key: value for key, value in values.items() if key in known}
    if issubclass(factory, ClusterSignal) and "engine" in known:
        engine = own.get("engine", known["engine"])
        kind = ENGINES.find(parse_spec(engine)[0]) if isinstance(engine, str) else type(engine)
        rest = {key.removeprefix("engine."): value for key, value in values.items() if key not in known}
        if hasattr(kind, "fit"):
            reject_unknown(rest, [*known, *defaults_of(kind)], f"parameter of {name}")
        values = own | {"engine": make_engine(engine, **rest)}
    return SIGNALS.build(name, values)


def flat_parameters(signal: Signal) -> dict[str, Any]:
    """The signal's and its engine's parameters as a SPEC spells them, as far as they are plain values."""
    values = parameters_of(signal)
    if isinstance(signal, ClusterSignal) and "engine" in values:
        values["engine"] = ENGINES.name_of(signal.engine)
        values |= {f"engine.{key}": value for key, value in parameters_of(signal.engine).items()}
    return {key: value for key, value in values.items() if isinstance(value, int | float | str | None)}
