"""The long-only book with the least forecast variance."""

from dataclasses import dataclass

import numpy as np

from clustertrader.market import Lookback, Window
from clustertrader.optimiser import Constraints, Problem, optimise
from clustertrader.parameters import Share
from clustertrader.risk import RiskModel
from clustertrader.signals.cluster_risk import LEEWAY
from clustertrader.signals.risk_signal import RiskSignal


@dataclass(kw_only=True)
class MinVariance(RiskSignal):
    """Monthly, long only and fully invested: the least variance under the cluster risk model.

    Examples
    --------
    >>> import clustertrader as ct
    >>> result = ct.backtest(MinVariance(cap=0.05), ct.synthetic_market(60, 2))
    """

    cap: Share = 0.03
    """The most in any one name, or 1.5 times equal weights if that is more."""

    @property
    def lookback(self) -> Lookback:
        return Lookback(days=RiskModel.history.days)

    def weights(self, window: Window) -> np.ndarray:
        weights, live = np.zeros(len(window.columns)), ~window.stale
        if live.any():
            risk = self.risk_model.forecast(window, window.columns[live])
            limits = Constraints(lower=0, upper=max(self.cap, LEEWAY / live.sum()), net=(1, 1))
            weights[live] = optimise(Problem(risk, constraints=limits)).weights
        return weights
