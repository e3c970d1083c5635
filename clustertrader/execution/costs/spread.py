"""The cost of crossing the spread."""

from dataclasses import dataclass

import numpy as np

from clustertrader.execution.costs.cost import OrderBatch


@dataclass(frozen=True)
class HalfSpread:
    """``value x spread_bps / 2 / 10,000``, from the market's `spread_bps` field.

    A stock without one pays the day's median, and nothing if no stock has one.
    """

    kind = "spread"

    def charge(self, orders: OrderBatch) -> np.ndarray:
        spreads = orders.known.field("spread_bps")
        if spreads is None or not (known := spreads >= 0).any():
            return np.zeros(len(orders.values))
        if orders.values[~known].any():
            spreads = np.where(known, spreads, np.median(spreads[known]))
        return orders.values * np.fmax(spreads, 0) / 2e4
