"""A whole file, a growing one and a short one must agree."""

import numpy as np
import pandas as pd
import pytest

import clustertrader as ct
from clustertrader.market.bars import BarPanel
from clustertrader.market.growing import GrowingMarket
from clustertrader.market.screening.screen import MEMORY
from clustertrader.market.timeline import Timeline
from tests.market.screening.samples import market_of, spoiled


def assert_same(first, second):
    np.testing.assert_array_equal(first.sessions.days, second.sessions.days)
    np.testing.assert_array_equal(first.close, second.close)
    np.testing.assert_array_equal(first.quotes, second.quotes)
    np.testing.assert_array_equal(first.fields["open"], second.fields["open"])
    assert sorted(map(repr, first.findings)) == sorted(map(repr, second.findings))


@pytest.mark.parametrize("seed", range(6))
def test_bars_that_come_one_by_one_give_the_whole_files_market(seed):
    close, opens, values = spoiled(seed)
    whole = market_of(close, opens, values)
    nothing = BarPanel(Timeline(np.empty(0, "int64")), whole.tickers, np.empty((0, close.shape[1])))
    growing = GrowingMarket(ct.Market(nothing))
    days = close.index.to_numpy("datetime64[D]").astype(int).tolist()

    for day, *row in zip(days, close.to_numpy(), opens.to_numpy(), values.to_numpy(), strict=True):
        assert growing.add(day, row[0], {"open": row[1], "traded_value": row[2]}) == (day in whole.days)

    assert len(whole.bars.findings) > 10 and len(whole.days) < len(close)
    assert_same(growing.market.bars, whole.bars)


@pytest.mark.parametrize("seed", range(3))
def test_neither_later_prices_nor_old_ones_change_a_window(seed):
    tables = spoiled(seed)
    whole, lookback = market_of(*tables), ct.Lookback(days=20)

    for row in range(MEMORY + 20, len(tables[0]), 6):
        date = tables[0].index[row]
        short = market_of(*(table.iloc[row - MEMORY - 20 : row + 1] for table in tables))
        ours, theirs = short.window(date, lookback), whole.window(date, lookback)
        pd.testing.assert_frame_equal(ours.close, theirs.close)
        pd.testing.assert_frame_equal(ours.open, theirs.open)
