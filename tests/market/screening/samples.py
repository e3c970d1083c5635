"""Seeded prices to spoil."""

import numpy as np
import pandas as pd

import clustertrader as ct


def panel(sessions=120, stocks=6, seed=0):
    """Closes, opens and traded values of calm stocks."""
    rng = np.random.default_rng(seed)
    shape = (sessions, stocks)
    labels = pd.bdate_range("2021-01-04", periods=sessions), [f"S{number:02d}" for number in range(stocks)]
    nights, days = rng.normal(0, 0.005, shape), rng.normal(0, 0.012, shape) + rng.normal(0, 0.008, (sessions, 1))
    close = 50 * np.exp((nights + days).cumsum(axis=0))
    values = 1e9 * rng.lognormal(0, 0.2, shape)
    return tuple(pd.DataFrame(table, *labels) for table in (close, close / np.exp(days), values))


def market_of(close, opens=None, values=None, **keywords):
    return ct.Market(close, opens, fields=None if values is None else {"traded_value": values}, **keywords)


def holding(market, weights, row=20, **settings):
    """Buy at the close of `row` and keep, at no cost."""
    signal = ct.signals.FixedWeights(pd.DataFrame(weights, market.dates[[row]]))
    return ct.backtest(signal, market, **{"fill": "same-close", "cost_bps": 0, "borrow_bps": 0, "jobs": 1} | settings)


def spoiled(seed, sessions=160, stocks=8):
    """A panel with every kind of fault, at random."""
    close, opens, values = panel(sessions, stocks, seed)
    rng = np.random.default_rng(seed)

    def somewhere(longest):
        row = rng.integers(15, sessions)
        return slice(row, row + rng.integers(1, longest + 1)), rng.integers(stocks)

    for _ in range(6):
        close.iloc[somewhere(3)] *= rng.choice([0.01, 0.1, 0.5, 10])
        opens.iloc[somewhere(12)] *= rng.choice([0.5, 1.1, 100])
        close.iloc[somewhere(9)] = np.nan
        values.iloc[somewhere(4)] = 0
    for move, surge in ((0.2, 1), (0.28, 1), (0.3, 20)):
        row, column = rng.integers(30, sessions), rng.integers(stocks)
        close.iloc[row:, column] *= move
        opens.iloc[row:, column] *= move
        values.iloc[row, column] *= surge
    for row in rng.integers(15, sessions, 2):
        close.iloc[row], values.iloc[row] = close.iloc[row - 1], 0
    return close, opens, values
