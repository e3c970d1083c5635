"""A cost of the user's own, checked."""

import numpy as np

from clustertrader.errors import InputError
from clustertrader.execution.costs.cost import Cost, OrderBatch


class UsersCost:
    def __init__(self, cost: Cost) -> None:
        self._cost, self.kind = cost, str(getattr(cost, "kind", type(cost).__name__))

    def charge(self, orders: OrderBatch) -> np.ndarray:
        fees = np.asarray(self._cost.charge(orders))
        if fees.shape != orders.values.shape or fees.dtype.kind not in "fiu" or not np.isfinite(fees).all():
            raise InputError(f"{type(self._cost).__name__}.charge must give a finite amount for each ticker.")
        return fees
