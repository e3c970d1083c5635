"""A backtrader broker's commission schemes and slippage, as a cost."""

from collections.abc import Mapping

import backtrader as bt
import numpy as np

from clustertrader.execution.costs import OrderBatch


class SchemeCost:
    """An estimate, for funding orders and for the optimiser. The broker charges the real thing itself."""

    kind = "commission"

    def __init__(self, broker: bt.brokers.BackBroker, schemes: Mapping[int, bt.CommInfoBase]) -> None:
        self._settings, self._schemes = broker.p, schemes

    def charge(self, orders: OrderBatch) -> np.ndarray:
        settings, sizes = self._settings, orders.sizes
        slippage = orders.prices * settings.slip_perc if settings.slip_perc else settings.slip_fixed
        worst, fees = orders.prices + np.sign(sizes) * slippage, np.abs(sizes) * slippage
        columns = np.flatnonzero(sizes)
        legs = zip(columns.tolist(), sizes[columns].tolist(), worst[columns].tolist(), strict=True)
        schemes = self._schemes
        fees[columns] += [
            schemes[column].getcommission(size, price) if column in schemes else 0 for column, size, price in legs
        ]
        return fees
