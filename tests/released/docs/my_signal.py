"""A signal of your own. From this folder: clustertrader backtest my_signal:Momentum:size=20 ..."""

from dataclasses import dataclass

import pandas as pd

import clustertrader as ct


@dataclass(kw_only=True)
class Momentum(ct.signals.Signal):
    """Monthly: the `size` stocks that rose most, in equal parts."""

    months: int = 6
    size: int = 10

    @property
    def lookback(self) -> ct.Lookback:
        return ct.Lookback(months=self.months)

    def weights(self, window: ct.Window) -> pd.Series:
        winners = (1 + window.returns).prod().nlargest(self.size)
        return pd.Series(1 / len(winners), winners.index)
