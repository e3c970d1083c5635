"""One fit of the risk model: a correlation that then stands, and volatilities that follow every day."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from clustertrader.clustering.peers import Peers
from clustertrader.risk.correlation import COMPONENTS, fit_correlation
from clustertrader.risk.factor_risk import FactorRisk
from clustertrader.risk.volatility import Volatility

FIT_DAYS = 504
MIN_MARKET_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class RiskFit:
    """What the model learnt from one window of returns.

    Examples
    --------
    >>> fit = RiskFit.of(returns.to_numpy(), ct.clustering.Peers())
    >>> covariance = fit.forecast().covariance()
    """

    correlation: FactorRisk
    volatility: Volatility

    @classmethod
    def of(cls, returns: np.ndarray, clusters: Peers | Sequence[np.ndarray] = (), components: int = COMPONENTS) -> Self:
        """Fit on `returns`: days by stocks, NaN where missing. The rest is as for `fit_correlation`."""
        return cls(fit_correlation(returns, clusters, components), Volatility.of(returns))

    def forecast(self, later_returns: np.ndarray | None = None) -> FactorRisk:
        """The next day's covariance, given the returns of the same stocks on the days since the fit."""
        volatility = self.volatility if later_returns is None else self.volatility.after(later_returns)
        return _with_market(self.correlation.scaled(volatility.stocks), volatility.basket, volatility.basket_variance)


def _with_market(risk: FactorRisk, basket: np.ndarray, variance: float) -> FactorRisk:
    """`risk` with its market factor resized, so that `basket` has this `variance`.

    Robust returns play down the days on which everything moves, and with them the market. This puts it back, at
    today's strength.
    """
    fitted, whole = float(basket @ risk.common[:, 0]) ** 2, risk.variance(basket)
    if fitted <= MIN_MARKET_SHARE * whole:  # the first component is no market: the basket says nothing about it
        return risk
    common = risk.common.copy()
    common[:, 0] *= np.sqrt(max(1 + (variance - whole) / fitted, MIN_MARKET_SHARE))
    return replace(risk, common=common)
