"""The statement of a portfolio problem. Weights and trades are shares of equity."""

from typing import NamedTuple

import numpy as np

from clustertrader.risk import FactorRisk

PerStock = float | np.ndarray
"""One number for all stocks, or one for each."""
UNLIMITED = (-np.inf, np.inf)


class TradingCosts(NamedTuple):
    """A trade of x costs `buy` x or `sell` |x|, plus `impact` |x|^1.5. A short of w costs `borrow` |w|."""

    buy: PerStock = 0.0
    sell: PerStock = 0.0
    impact: PerStock = 0.0
    borrow: PerStock = 0.0


class Constraints(NamedTuple):
    """What the new weights must keep to. Pairs are (least, most)."""

    lower: PerStock = -np.inf
    upper: PerStock = np.inf
    """This and `lower` bound each name's weight."""
    net: tuple[float, float] = UNLIMITED
    gross: float = np.inf
    betas: PerStock = 1.0
    beta: tuple[float, float] = UNLIMITED
    """Bounds on the sum of weights times `betas`."""
    turnover: float = np.inf
    """Buys plus sells."""
    max_trade: PerStock = np.inf
    """The participation limit; 0 for a stock that cannot be traded."""


class Problem(NamedTuple):
    """Maximise `expected` return, less `risk_aversion` / 2 times variance, less the `costs` of leaving `holdings`."""

    risk: FactorRisk
    expected: PerStock = 0.0
    risk_aversion: float = 1.0
    holdings: PerStock = 0.0
    costs: TradingCosts = TradingCosts()
    constraints: Constraints = Constraints()

    def along_stocks(self, values: PerStock) -> np.ndarray:
        return np.full(len(self.risk.specific), values, dtype=float)
