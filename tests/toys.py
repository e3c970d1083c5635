"""Small made-up inputs that several test files share."""

import numpy as np
import pandas as pd


def frame(start="2024-01-02", **columns):
    table = pd.DataFrame(columns, dtype=float)
    return table.set_axis(pd.bdate_range(start, periods=len(table)))


def planted(sizes=(30, 25, 20, 15), days=250, seed=0, market=0.0):
    """Returns with one factor per cluster, and the true labels."""
    random = np.random.default_rng(seed)
    truth = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    returns = random.standard_normal((days, len(sizes)))[:, truth] + 0.8 * random.standard_normal((days, len(truth)))
    return 0.01 * (returns + market * random.standard_normal((days, 1))), truth


def dirty_prices(seed, days=40, stocks=6):
    """Closes and opens with gaps between sessions, halts, a late listing and a delisting."""
    random = np.random.default_rng(seed)
    close = 50 * np.exp(np.cumsum(random.normal(0, 0.02, (days, stocks)), axis=0))
    close[:, 2:][random.random((days, stocks - 2)) < 0.05] = np.nan
    close[:5, -1] = close[days // 2 :, -2] = np.nan
    dates, tickers = pd.bdate_range("2024-01-02", periods=days), [f"S{n}" for n in range(stocks)]
    opens = close * np.exp(random.normal(0, 0.01, close.shape))
    return pd.DataFrame(close, dates, tickers), pd.DataFrame(opens, dates, tickers)


def random_weights(close, seed, long_only=False):
    random = np.random.default_rng(seed)
    weights = random.dirichlet(np.ones(close.shape[1]), len(close))
    if not long_only:
        weights *= random.choice([-1, 1], weights.shape)
    return pd.DataFrame(weights, close.index, close.columns)[::3]
