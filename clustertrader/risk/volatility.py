"""The fast part of the risk model: the volatility of each stock, and of the market."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from clustertrader.clustering.robust import median_moves

YEAR = 252
DECAY = 0.5 ** (1 / 42)
JUMP = 10.0  # in median moves: about five standard deviations of a stock's returns
SHRINKAGE = 0.1
MIN_VOLATILITY = 1e-6


@dataclass(frozen=True, eq=False)
class Volatility:
    """Mean squares of returns, from which a later day's forecast needs only the days since.

    A variance is half the last year's mean square and half an exponential mean with a half-life of 42 sessions.
    A jump counts as at most ten of the stock's median moves, or more on a day when most stocks jump, so that one
    bad price or takeover bid does not set a year's forecast.
    """

    typical: np.ndarray
    """Each stock's median move."""
    year: np.ndarray
    """For each stock, and last for the `basket`."""
    recent: np.ndarray
    days: int

    @classmethod
    def of(cls, returns: np.ndarray) -> Self:
        """From the last year of `returns`: days by stocks, NaN where missing."""
        returns = returns[-YEAR:]
        typical = median_moves(returns.T).astype(float)
        # A price that mostly stands still must not have its real moves taken for jumps.
        typical = np.fmax(typical, np.fmax(median_moves(typical[None]) / 2, MIN_VOLATILITY))
        squares = _squares(returns, typical)
        known = np.isfinite(squares)
        squares[~known] = 0
        weights = np.array([np.ones(len(returns)), _decays(len(returns))])
        year, recent = weights @ squares / np.maximum(weights @ known, 1e-12)
        return cls(typical, year, recent, len(returns))

    def after(self, returns: np.ndarray) -> Self:
        """With the `returns` of the days that followed."""
        squares, days = _squares(returns, self.typical), self.days + len(returns)
        squares = np.where(np.isnan(squares), self.recent, squares)
        year = (self.days * self.year + squares.sum(axis=0)) / days
        recent = DECAY ** len(returns) * self.recent + (1 - DECAY) * _decays(len(returns)) @ squares
        return type(self)(self.typical, year, recent, days)

    @property
    def stocks(self) -> np.ndarray:
        """Each stock's daily volatility. The calmest and wildest revert, so logs go a tenth of the way to the mean."""
        volatility = np.sqrt((self.year + self.recent)[:-1] / 2)
        moving = volatility[volatility > MIN_VOLATILITY]
        centre = np.exp(np.log(moving).mean()) if len(moving) else MIN_VOLATILITY
        # A price that never moves is unknown, not riskless.
        return np.where(volatility > MIN_VOLATILITY, volatility ** (1 - SHRINKAGE) * centre**SHRINKAGE, centre)

    @property
    def basket(self) -> np.ndarray:
        """The weights of a stand-in for the market, to which every stock brings about as much risk."""
        return 1 / (self.typical * len(self.typical))

    @property
    def basket_variance(self) -> float:
        return float(self.year[-1] + self.recent[-1]) / 2


def daily_volatility(returns: np.ndarray) -> np.ndarray:
    """Each stock's forecast daily volatility, from `returns` (days by stocks, NaN where missing).

    Examples
    --------
    >>> daily_volatility(returns.to_numpy()).shape == returns.columns.shape
    True
    """
    return Volatility.of(returns).stocks


def _decays(days: int) -> np.ndarray:
    return DECAY ** np.arange(days)[::-1]


def _squares(returns: np.ndarray, typical: np.ndarray) -> np.ndarray:
    """Days by stocks and the basket: squared returns, with jumps clipped."""
    moves = returns / typical
    limits = JUMP * np.fmax(median_moves(moves), 1)[:, None]
    np.minimum(np.maximum(moves, -limits, out=moves), limits, out=moves)
    known = np.isfinite(moves)
    basket = moves.sum(axis=1, where=known) / np.maximum(known.sum(axis=1), 1)
    return np.column_stack([moves * typical, basket]) ** 2
