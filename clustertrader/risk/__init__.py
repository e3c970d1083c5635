"""The cluster risk model: a covariance of stocks as factors plus a diagonal."""

from typing import TYPE_CHECKING

from clustertrader.risk.correlation import fit_correlation
from clustertrader.risk.factor_risk import FactorRisk
from clustertrader.risk.fit import RiskFit
from clustertrader.risk.model import RiskModel
from clustertrader.risk.volatility import daily_volatility

if TYPE_CHECKING:
    from clustertrader.risk.estimator import ClusterCovariance

__all__ = ["ClusterCovariance", "FactorRisk", "RiskFit", "RiskModel", "daily_volatility", "fit_correlation"]


def __getattr__(name: str) -> type:
    if name == "ClusterCovariance":  # scikit-learn takes a second to load
        from clustertrader.risk.estimator import ClusterCovariance

        return ClusterCovariance
    raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
