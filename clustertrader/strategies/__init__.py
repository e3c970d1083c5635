"""backtrader strategies. The same classes run on the panel path, in your own Cerebro and on paper."""

from clustertrader.strategies.presets import (
    ClusterNeutral,
    ClusterRisk,
    Contrarian,
    DynMSA,
    EqualWeight,
    MinVariance,
    StatArb,
    StatArbCartea,
    StatArbSteady,
)
from clustertrader.strategies.signal_strategy import SignalStrategy

__all__ = [
    "ClusterNeutral",
    "ClusterRisk",
    "Contrarian",
    "DynMSA",
    "EqualWeight",
    "MinVariance",
    "SignalStrategy",
    "StatArb",
    "StatArbCartea",
    "StatArbSteady",
]
