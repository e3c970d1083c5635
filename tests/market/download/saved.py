"""Looking at what a download left in data/."""

from pathlib import Path

import numpy as np
import pandas as pd

import clustertrader as ct


def prices():
    return ct.Market("data/prices.parquet")


def assert_saved(ticker, expected):
    close = prices().close[ticker].dropna()
    assert close.index.tolist() == expected.index.tolist()
    np.testing.assert_allclose(close, expected)
    np.testing.assert_allclose(prices().open[ticker].dropna(), 0.99 * expected)


def snapshot():
    return {path.name: path.read_bytes() for path in Path("data").glob("[a-z]*")}


def field(name):
    return pd.read_parquet(f"data/{name}.parquet")
