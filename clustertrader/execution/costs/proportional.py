"""A cost in proportion to traded value."""

from dataclasses import dataclass

import numpy as np

from clustertrader.execution.costs.cost import OrderBatch


@dataclass(frozen=True)
class Proportional:
    """``value x rate``."""

    rate: float
    kind = "proportional"

    def charge(self, orders: OrderBatch) -> np.ndarray:
        return orders.values * self.rate
