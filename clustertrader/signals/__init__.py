"""Signals: windows in, target weights out."""

from clustertrader.signals.basic import Contrarian, EqualWeight, FixedWeights
from clustertrader.signals.catalog import SIGNALS, make_signal
from clustertrader.signals.cluster_neutral import ClusterNeutral
from clustertrader.signals.cluster_risk import ClusterRisk
from clustertrader.signals.cluster_signal import ClusterSignal
from clustertrader.signals.combine import Combine
from clustertrader.signals.forecast import Forecast
from clustertrader.signals.min_variance import MinVariance
from clustertrader.signals.schedules import PeriodEnds, Schedule
from clustertrader.signals.selection import Bottom, Selection, Top
from clustertrader.signals.signal import Decision, Signal, Step
from clustertrader.signals.statarb import StatArb, StatArbCartea, StatArbSteady

__all__ = [
    "SIGNALS",
    "Bottom",
    "ClusterNeutral",
    "ClusterRisk",
    "ClusterSignal",
    "Combine",
    "Contrarian",
    "Decision",
    "EqualWeight",
    "FixedWeights",
    "Forecast",
    "MinVariance",
    "PeriodEnds",
    "Schedule",
    "Selection",
    "Signal",
    "StatArb",
    "StatArbCartea",
    "StatArbSteady",
    "Step",
    "Top",
    "make_signal",
]
