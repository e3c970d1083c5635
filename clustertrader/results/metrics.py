"""Performance figures from daily returns. They follow quantstats, and are always finite."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from clustertrader.results.inference import sharpes

MAX_BREAKEVEN_BPS = 10_000.0


def yearly_rate(daily: ArrayLike, periods: int) -> float:
    """The constant rate that compounds as `daily` does."""
    return float(np.expm1(np.log1p(daily).mean() * periods).round(12))


def _ratio(top: float, bottom: float) -> float:
    return float(top / bottom) if bottom > 1e-14 else 0.0


def _deviation(returns: np.ndarray) -> float:
    return float(returns.std(ddof=1)) if len(returns) > 1 else 0.0


def sharpe(excess: np.ndarray, periods: int) -> float:
    """Yearly, from daily returns over cash's."""
    return float(sharpes(excess)) * periods**0.5


def is_long(weights: Sequence[np.ndarray]) -> bool:
    """Whether net exposure is over half of gross exposure, in a sample of the decisions."""
    sample = np.array(weights[:: max(1, len(weights) // 50)])
    return bool(sample.sum() > np.abs(sample).sum() / 2)


def drawdowns(returns: np.ndarray) -> np.ndarray:
    wealth = np.cumprod(1 + returns)
    return wealth / np.maximum(np.maximum.accumulate(wealth), 1) - 1


def performance(returns: np.ndarray, benchmark: np.ndarray, cash: np.ndarray, periods: int) -> dict[str, float]:
    """Yearly figures from three series of daily returns. A ratio whose denominator is zero is reported as zero."""
    excess, benchmark_excess = returns - cash, benchmark - cash
    wealth = float(np.prod(1 + returns))
    downside = float(np.sqrt(np.mean(np.minimum(excess, 0) ** 2)))
    own, other = excess - excess.mean(), benchmark_excess - benchmark_excess.mean()
    beta = _ratio(own @ other, other @ other)
    return {
        "total_return": wealth - 1,
        "cagr": float(np.expm1(min(np.log(wealth) * periods / len(returns), 700))) if wealth > 0 else -1.0,
        "volatility": _deviation(returns) * periods**0.5,
        "sharpe": sharpe(excess, periods),
        "sortino": _ratio(excess.mean(), downside) * periods**0.5,
        "max_drawdown": float(drawdowns(returns).min()),
        "downside_volatility": downside * periods**0.5,
        "beta": beta,
        "r_squared": _ratio(beta * (own @ other), own @ own),
        "alpha": float(excess.mean() - beta * benchmark_excess.mean()) * periods,
    }


def neutral_breakeven_bps(excess: np.ndarray, traded: np.ndarray) -> float:
    """The cost at which the mean return, after borrow and over cash, is zero. Negative if it loses for free."""
    return float(np.clip(1e4 * _ratio(excess.mean(), traded.mean()), -MAX_BREAKEVEN_BPS, MAX_BREAKEVEN_BPS))


def long_breakeven_bps(
    returns: np.ndarray, traded: np.ndarray, benchmark: np.ndarray, benchmark_traded: np.ndarray
) -> float:
    """The cost, paid by both, at which the lead in compounded return vanishes. Zero without a lead."""

    def lead(bps: float) -> float:
        growth = np.maximum(1 + returns - bps / 1e4 * traded, 1e-300)
        return float(np.log(growth / np.maximum(1 + benchmark - bps / 1e4 * benchmark_traded, 1e-300)).sum())

    if lead(0) <= 1e-10:
        return 0.0
    grid = np.geomspace(0.01, MAX_BREAKEVEN_BPS, 61)
    low, high = 0.0, next((bps for bps in grid if lead(bps) <= 0), None)
    if high is None:
        return MAX_BREAKEVEN_BPS
    for _ in range(40):
        middle = (low + high) / 2
        low, high = (middle, high) if lead(middle) > 0 else (low, middle)
    return float(high)
