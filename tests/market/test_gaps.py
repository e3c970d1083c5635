"""The array routines for gappy tables, against pandas."""

import numpy as np
import pandas as pd
import pytest

from clustertrader.market.eligibility import well_priced
from clustertrader.market.gaps import latest
from clustertrader.market.liquidity import LiquidityHistory


def gappy(seed):
    """Prices with gaps of 1 to 90 sessions, and a stock that has none."""
    random = np.random.default_rng(seed)
    values = np.exp(random.normal(0, 0.02, (300, 60)).cumsum(axis=0))
    for _ in range(200):
        start = random.integers(-20, 300)
        values[max(start, 0) : max(start + random.choice([1, 2, 7, 8, 9, 90]), 0), random.integers(60)] = np.nan
    values[:, 5] = np.nan
    return values


def test_the_latest_close_is_at_most_a_short_gap_back():
    close = gappy(0)
    rows, columns = np.indices(close.shape).reshape(2, -1)
    np.testing.assert_array_equal(latest(close, rows, columns).reshape(close.shape), pd.DataFrame(close).ffill(limit=7))


@pytest.mark.parametrize("rows", [np.arange(4), np.arange(3, 64), np.r_[100:150, 152:160], np.arange(40, 300)])
def test_eligibility_follows_its_stated_rule(rows):
    close = pd.DataFrame(gappy(1))
    missing, absent = close.isna().iloc[rows], close.ffill(limit=7).isna().iloc[rows]
    bridged = ~absent.iloc[-1] & (absent.mean() <= 0.05) & ((missing.mean() <= 1 / 3) | (missing.sum() <= 7))
    plain = ~missing.iloc[-1] & (missing.mean() <= 0.05)
    assert well_priced(close.to_numpy(), rows, None, True).tolist() == close.columns[bridged].tolist()
    assert well_priced(close.to_numpy(), rows, None, False).tolist() == close.columns[plain].tolist()


def test_liquidity_is_the_same_in_whatever_order_it_is_asked_for():
    close, traded = pd.DataFrame(gappy(2)), pd.DataFrame(1e6 * gappy(3))
    mean = traded.rolling(63, min_periods=1).mean().fillna(traded.ffill())
    volatility = (close / close.shift() - 1).rolling(63, min_periods=5).std().fillna(0.02)
    history = LiquidityHistory(close.to_numpy(), traded.to_numpy())
    for row in np.random.default_rng(0).permutation(300)[:100]:
        np.testing.assert_allclose(history.on(row), [mean.iloc[row], volatility.iloc[row]], rtol=1e-9)
