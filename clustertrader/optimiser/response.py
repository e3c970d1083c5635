"""Each stock's best weight on its own, once risk and limits have been given prices."""

import numpy as np

from clustertrader.optimiser.problem import Problem
from clustertrader.optimiser.region import Region

TINY = 1e-150  # in place of no impact, so that a trade of nothing is not 0 / 0


class StockResponse:
    """Maximises, in closed form, `gain` w less specific risk less costs. The objective is divided by `unit`."""

    def __init__(self, problem: Problem, region: Region, unit: float) -> None:
        costs, held = problem.costs, region.holdings
        self.curvature = problem.risk.specific * (problem.risk_aversion / unit)
        self._region = region
        self._buy, self._sell, self._borrow = costs.buy / unit, costs.sell / unit, costs.borrow / unit
        self._impact = np.maximum(costs.impact * (1.5 / unit), TINY)
        self._has_impact = bool(np.count_nonzero(costs.impact))
        self._impact_squared, self._four_curvatures = self._impact**2, 4 * self.curvature
        self._risk_held = self.curvature * held
        self._side = np.sign(held)
        self._closing_cost = np.where(held > 0, self._sell, self._buy) + self._impact * np.sqrt(np.abs(held))
        self._closing_cost *= self._side

    def __call__(self, gain: np.ndarray, gross_price: float, turnover_price: float) -> tuple[np.ndarray, np.ndarray]:
        """The weights, and their derivatives by `gain`: zero where a stock rests at its holding, zero or a bound."""
        region = self._region
        buy, sell, closing_cost = self._buy, self._sell, self._closing_cost
        if turnover_price:
            buy, sell = buy + turnover_price, sell + turnover_price
            closing_cost = closing_cost + turnover_price * self._side
        # The objective has two kinks. The one at no position absorbs what it can of the gain, then the one at no trade.
        gain_at_zero = gain + closing_cost
        absorbed = np.minimum(np.maximum(gain_at_zero, -gross_price - self._borrow), gross_price)
        is_open = absorbed != gain_at_zero
        push = gain - absorbed - self._risk_held
        push -= np.minimum(np.maximum(push, -sell), buy)
        trades, slopes = self._trades(push)
        wanted = (region.holdings + trades) * is_open
        weights = np.minimum(np.maximum(wanted, region.lower), region.upper)
        return weights, slopes * (is_open & (weights == wanted))

    def _trades(self, push: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The trades x at which `push` equals curvature x + impact sqrt(x), and their derivatives by it."""
        if not self._has_impact:
            return push / self.curvature, (push != 0) / self.curvature
        size = np.abs(push)
        discriminant = np.sqrt(self._impact_squared + self._four_curvatures * size)
        root = (size + size) / (self._impact + discriminant)
        return np.copysign(root * root, push), (root + root) / discriminant
