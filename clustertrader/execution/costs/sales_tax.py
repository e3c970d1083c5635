"""A tax on sales."""

from dataclasses import dataclass

import numpy as np

from clustertrader.execution.costs.cost import OrderBatch


@dataclass(frozen=True)
class SalesTax:
    """``value x bps / 10,000`` on every sale, short sales included."""

    bps: float
    kind = "sales tax"

    def charge(self, orders: OrderBatch) -> np.ndarray:
        return orders.values * (orders.sizes < 0) * (self.bps / 1e4)
