"""The cluster risk model: a covariance of stocks as factors plus a diagonal."""

from clustertrader.risk.correlation import fit_correlation
from clustertrader.risk.factor_risk import FactorRisk
from clustertrader.risk.volatility import daily_volatility

__all__ = ["FactorRisk", "daily_volatility", "fit_correlation"]
