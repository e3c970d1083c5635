"""The long-only book with the least forecast variance."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from clustertrader.clustering import EngineLike
from clustertrader.clustering.fitting import WindowJob
from clustertrader.market import Lookback, Window
from clustertrader.optimiser import Constraints, Problem, optimise
from clustertrader.parameters import Share
from clustertrader.risk import RiskModel
from clustertrader.signals.cluster_risk import LEEWAY
from clustertrader.signals.cluster_signal import ClusterSignal


@dataclass(kw_only=True)
class MinVariance(ClusterSignal):
    """Monthly, long only and fully invested: the least variance under the cluster risk model.

    Examples
    --------
    >>> import clustertrader as ct
    >>> result = ct.backtest(MinVariance(cap=0.05), ct.synthetic_market(60, 2))
    """

    engine: EngineLike = "peers"
    """The risk model's engine; "single" leaves clusters out."""
    cap: Share = 0.03
    """The most in any one name, or 1.5 times equal weights if that is more."""

    def __post_init__(self) -> None:
        self.engine = RiskModel(self.engine).engine
        super().__post_init__()

    @property
    def lookback(self) -> Lookback:
        return Lookback(days=RiskModel.history.days)

    def jobs(self, seed: int) -> list[tuple[WindowJob[Any], list[int]]]:
        return [*RiskModel(self.engine).jobs(seed)]

    def labels(self, window: Window) -> np.ndarray:
        return RiskModel(self.engine).labels(window)

    def weights(self, window: Window) -> np.ndarray:
        weights, live = np.zeros(len(window.columns)), ~window.stale
        if live.any():
            risk = RiskModel(self.engine).forecast(window, window.columns[live])
            limits = Constraints(lower=0, upper=max(self.cap, LEEWAY / live.sum()), net=(1, 1))
            weights[live] = optimise(Problem(risk, constraints=limits)).weights
        return weights
