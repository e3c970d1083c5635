"""Signals by name."""

from collections.abc import Mapping
from typing import Any

from clustertrader.clustering import ENGINES, make_engine
from clustertrader.errors import InputError
from clustertrader.market import Lookback
from clustertrader.parameters import defaults_of, reject_unknown
from clustertrader.registry import Registry, whole_parameters
from clustertrader.signals import basic, cluster_neutral, cluster_risk, min_variance, selection, statarb
from clustertrader.signals.cluster_signal import ClusterSignal
from clustertrader.signals.schedules import make_schedule
from clustertrader.signals.signal import Signal
from clustertrader.specs import can_spell, format_spec, parse_spec

BUILT_IN: dict[str, type] = {
    "equal-weight": basic.EqualWeight,
    "dynmsa-bottom": selection.Bottom,
    "dynmsa-top": selection.Top,
    "contrarian": basic.Contrarian,
    "statarb": statarb.StatArb,
    "statarb-cartea": statarb.StatArbCartea,
    "statarb-steady": statarb.StatArbSteady,
    "cluster-risk": cluster_risk.ClusterRisk,
    "min-variance": min_variance.MinVariance,
    "cluster-neutral": cluster_neutral.ClusterNeutral,
}
SIGNALS = Registry(kind="strategy", group="clustertrader.signals", method="full_weights", built_in=BUILT_IN)


def make_signal(signal: str | Signal) -> Signal:
    """A signal from its SPEC. A signal object is checked and returned as it is.

    Examples
    --------
    >>> make_signal("statarb:window=90").window
    90
    """
    if isinstance(signal, str):
        signal = build_signal(*parse_spec(signal))
    if not isinstance(signal, Signal):
        raise InputError(f"{signal!r} is neither a strategy's name nor a clustertrader.signals.Signal.")
    if not isinstance(signal.lookback, Lookback):
        raise InputError(f"A signal's lookback is a Lookback, such as Lookback(days=60), not {signal.lookback!r}.")
    make_schedule(signal.schedule)
    return signal


def build_signal(name: str | type, values: Mapping[str, Any]) -> Signal:
    """Keys that the signal does not have, or that begin with ``engine.``, go to its engine."""
    factory = SIGNALS.find(name)
    known = defaults_of(factory)
    own = {key: value for key, value in values.items() if key in known}
    if issubclass(factory, ClusterSignal) and "engine" in known:
        engine = own.get("engine", known["engine"] or factory.engine)
        kind = ENGINES.find(parse_spec(engine)[0]) if isinstance(engine, str) else type(engine)
        rest = {key.removeprefix("engine."): value for key, value in values.items() if key not in known}
        if hasattr(kind, "fit"):
            reject_unknown(rest, [*known, *defaults_of(kind)], f"parameter of {getattr(name, '__name__', name)}")
        values = own | {"engine": make_engine(engine, **rest)}
    return SIGNALS.build(name, values)


def spec_of(signal: Signal) -> str | None:
    """The SPEC with every parameter spelt out, its engine's too. None where text cannot hold them all."""
    values = whole_parameters(signal)
    if values is not None and isinstance(signal, ClusterSignal) and "engine" in values:
        engine = whole_parameters(signal.engine)
        if engine is None:
            return None
        values["engine"] = ENGINES.name_of(signal.engine)
        values |= {f"engine.{key}": value for key, value in engine.items()}
    if values is not None and (members := [(spec_of(member), share) for member, share in signal.parts()]):
        if not all(spec for spec, _ in members):
            return None
        values["members"] = members
    if values is None or not all(map(can_spell, values.values())):
        return None
    return format_spec(SIGNALS.name_of(signal), values)
