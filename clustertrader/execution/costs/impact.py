"""The cost of moving the price."""

from dataclasses import dataclass

import numpy as np

from clustertrader.execution.costs.cost import OrderBatch


@dataclass(frozen=True)
class SquareRootImpact:
    """``value x coefficient x daily volatility x sqrt(value / mean daily traded value)``.

    Nothing where the traded value is unknown.
    """

    coefficient: float
    kind = "impact"

    def charge(self, orders: OrderBatch) -> np.ndarray:
        liquidity, values = orders.known.liquidity, orders.values
        if liquidity is None:
            return np.zeros(len(values))
        shares_of_day = values / np.where(liquidity.traded_value > 0, liquidity.traded_value, np.inf)
        return self.coefficient * liquidity.volatility * np.sqrt(shares_of_day) * values
