"""A broker's fee by the share."""

from dataclasses import dataclass

import numpy as np

from clustertrader.execution.costs.cost import OrderBatch


@dataclass(frozen=True)
class PerShare:
    """``shares x fee``, but at least `least` an order, and at most the share `cap` of its value."""

    fee: float
    least: float
    cap: float
    kind = "per share"

    def charge(self, orders: OrderBatch) -> np.ndarray:
        return np.minimum(np.maximum(np.abs(orders.sizes) * self.fee, self.least), orders.values * self.cap)
