"""The cost of crossing the spread."""

from dataclasses import dataclass

import numpy as np

from clustertrader.execution.costs.cost import OrderBatch


@dataclass(frozen=True)
class HalfSpread:
    """``value x spread_bps / 2 / 10,000``, from the market's `spread_bps` field. Nothing where that is unknown."""

    kind = "spread"

    def charge(self, orders: OrderBatch) -> np.ndarray:
        spreads = orders.known.field("spread_bps")
        return orders.values * (0 if spreads is None else np.fmax(spreads, 0) / 2e4)
