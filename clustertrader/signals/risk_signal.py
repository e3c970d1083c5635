"""A signal over the cluster risk model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from clustertrader.clustering import EngineLike
from clustertrader.clustering.fitting import WindowJob
from clustertrader.market import Window
from clustertrader.risk import RiskModel
from clustertrader.signals.cluster_signal import ClusterSignal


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
