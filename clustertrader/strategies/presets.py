"""Named strategies, whose backtrader parameters are those of their signals."""

from typing import Any

from clustertrader import signals
from clustertrader.errors import InputError
from clustertrader.parameters import defaults_of
from clustertrader.signals.catalog import build_signal
from clustertrader.strategies.signal_strategy import SignalStrategy


def _parameters(name: str) -> tuple[tuple[str, Any], ...]:
    defaults = defaults_of(signals.SIGNALS.find(name))
    # Declared so that optstrategy's results show it. The engine's other parameters pass through as well.
    return (*defaults.items(), *([("k", None)] if "engine" in defaults else []))


class Preset(SignalStrategy):
    signal_name = ""

    def make_signal(self, others: dict[str, Any]) -> signals.Signal:
        if self.p.signal is not None:
            raise InputError(
                f"{type(self).__name__} has its own signal. To trade another, use SignalStrategy(signal=...)."
            )
        values = {name: getattr(self.p, name) for name, _ in _parameters(self.signal_name)}
        if values.get("k") is None:
            values.pop("k", None)
        return build_signal(self.signal_name, values | others)


class EqualWeight(Preset):
    """See `signals.EqualWeight`.

    Examples
    --------
    >>> position = bt.Cerebro().addstrategy(EqualWeight, schedule="quarterly")
    """

    signal_name = "equal-weight"


class Contrarian(Preset):
    """See `signals.Contrarian`.

    Examples
    --------
    >>> position = bt.Cerebro().addstrategy(Contrarian, max_weight=0.05)
    """

    signal_name = "contrarian"


class DynMSA(Preset):
    """See `signals.Selection`.

    Examples
    --------
    >>> position = bt.Cerebro().addstrategy(DynMSA, select="top", size=10)
    """

    signal_name = "dynmsa-bottom"
    params = _parameters(signal_name)


class StatArb(Preset):
    """See `signals.StatArb`.

    Examples
    --------
    >>> position = bt.Cerebro().addstrategy(StatArb, engine="laplacian", window=90)
    """

    signal_name = "statarb"
    params = _parameters(signal_name)


class StatArbCartea(Preset):
    """See `signals.StatArbCartea`.

    Examples
    --------
    >>> position = bt.Cerebro().addstrategy(StatArbCartea, stop_win=0.03)
    """

    signal_name = "statarb-cartea"
    params = _parameters(signal_name)


class StatArbSteady(Preset):
    """See `signals.StatArbSteady`.

    Examples
    --------
    >>> position = bt.Cerebro().addstrategy(StatArbSteady, half_life=10)
    """

    signal_name = "statarb-steady"
    params = _parameters(signal_name)


class ClusterRisk(Preset):
    """See `signals.ClusterRisk`.

    Examples
    --------
    >>> position = bt.Cerebro().addstrategy(ClusterRisk, cap=0.05)
    """

    signal_name = "cluster-risk"
    params = _parameters(signal_name)


class MinVariance(Preset):
    """See `signals.MinVariance`.

    Examples
    --------
    >>> position = bt.Cerebro().addstrategy(MinVariance, cap=0.05)
    """

    signal_name = "min-variance"
    params = _parameters(signal_name)


class ClusterNeutral(Preset):
    """See `signals.ClusterNeutral`.

    Examples
    --------
    >>> position = bt.Cerebro().addstrategy(ClusterNeutral, cost_bps=5)
    """

    signal_name = "cluster-neutral"
    params = _parameters(signal_name)
