import numpy as np
import pandas as pd

import clustertrader as ct


def planted_returns(days=504, groups=10, size=12, seed=0, market=0.6, cluster=0.5):
    """Returns with a known covariance and known groups."""
    random = np.random.default_rng(seed)
    labels = np.repeat(np.arange(groups), size)
    volatility = random.uniform(0.01, 0.025, len(labels))
    exposures = np.column_stack([np.full(len(labels), market), cluster * np.eye(groups)[labels]])
    own = 1 - market**2 - cluster**2
    scores = random.normal(size=(days, groups + 1)) @ exposures.T + own**0.5 * random.normal(size=(days, len(labels)))
    correlation = exposures @ exposures.T + own * np.eye(len(labels))
    return scores * volatility, labels, correlation * np.outer(volatility, volatility)


def planted_market(days=330, **planting):
    """Four sectors of ten stocks, from 2020 on."""
    returns, labels, _ = planted_returns(days, groups=4, size=10, **planting)
    tickers = [f"S{number:02}" for number in range(len(labels))]
    close = pd.DataFrame(100 * (1 + returns).cumprod(axis=0), pd.bdate_range("2020", periods=days), tickers)
    return ct.Market(close, sectors=dict(zip(tickers, map(str, labels), strict=True)), calendar="weekdays")
