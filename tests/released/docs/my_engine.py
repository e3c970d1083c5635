"""An engine of your own. From this folder: clustertrader backtest statarb:engine=my_engine:ByVolatility,k=3 ..."""

import pandas as pd


class ByVolatility:
    """Groups stocks into `k` bands of volatility."""

    def __init__(self, k: int = 4) -> None:
        self.k = k

    def fit(self, returns: pd.DataFrame) -> "ByVolatility":
        self.labels_ = pd.qcut(returns.std().rank(method="first"), self.k, labels=False).to_numpy()
        return self
