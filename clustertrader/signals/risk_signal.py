"""A signal over the cluster risk model."""

from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from clustertrader.clustering import EngineLike
from clustertrader.clustering.fitting import WindowJob
from clustertrader.market import Window
from clustertrader.risk import FactorRisk, RiskModel
from clustertrader.signals.cluster_signal import ClusterSignal

_forecasts: WeakKeyDictionary[Window, tuple[tuple[str, int], FactorRisk]] = WeakKeyDictionary()


def risk_on(window: Window, model: RiskModel) -> FactorRisk:
    """The model's forecast, made once for a signal and its step."""
    key = model.key_on(window)
    if window not in _forecasts or _forecasts[window][0] != key:
        _forecasts[window] = key, model.forecast(window)
    return _forecasts[window][1]


@dataclass(kw_only=True)
class RiskSignal(ClusterSignal):
    """Its clusters are those of its `risk_model`."""

    engine: EngineLike = "peers"
    """The risk model's engine; "single" leaves clusters out."""

    def __post_init__(self) -> None:
        self.engine = self.risk_model.engine
        super().__post_init__()

    @property
    def risk_model(self) -> RiskModel:
        return RiskModel(self.engine)

    def jobs(self, seed: int) -> list[tuple[WindowJob[Any], list[int]]]:
        return [*self.risk_model.jobs(seed)]

    def labels(self, window: Window) -> np.ndarray:
        return self.risk_model.labels(window)
