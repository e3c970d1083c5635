"""backtrader strategies. The same classes run on the panel path, in your own Cerebro and on paper."""

from clustertrader.strategies.presets import (
    ClusterRisk,
    Contrarian,
    DynMSA,
    EqualWeight,
    StatArb,
    StatArbCartea,
    StatArbSteady,
)
from clustertrader.strategies.signal_strategy import SignalStrategy

__all__ = [
    "ClusterRisk",
    "Contrarian",
    "DynMSA",
    "EqualWeight",
    "SignalStrategy",
    "StatArb",
    "StatArbCartea",
    "StatArbSteady",
]
