"""A whole file, a growing one and a short one must agree."""

import backtrader as bt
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
    if seed == 0:  # a split during a halt that is longer than the memory
        close.iloc[14:120, 7] = np.nan
        close.iloc[120:, 7] *= 0.01
        opens.iloc[120:, 7] *= 0.01
    whole = market_of(close, opens, values)
    nothing = BarPanel(Timeline(np.empty(0, "int64")), whole.tickers, np.empty((0, close.shape[1])))
    growing = GrowingMarket(ct.Market(nothing))
    days = close.index.to_numpy("datetime64[D]").astype(int).tolist()

    for day, *row in zip(days, close.to_numpy(), opens.to_numpy(), values.to_numpy(), strict=True):
        assert growing.add(day, row[0], {"open": row[1], "traded_value": row[2]}) == (day in whole.days)

    assert len(whole.bars.findings) > 10 and len(whole.days) < len(close)
    assert seed or [split.ticker for split in whole.bars.screening.splits] == ["S07"]
    assert_same(growing.market.bars, whole.bars)


@pytest.mark.parametrize("spec", ["contrarian", "equal-weight"])
def test_a_users_cerebro_trades_dirty_feeds_as_a_backtest_does(spec):
    close, opens, values = spoiled(1)
    cerebro = bt.Cerebro(stdstats=False)
    cerebro.broker.setcash(1e6)
    for name in close:
        bars = pd.DataFrame({"open": opens[name], "close": close[name]}).dropna(subset="close")
        cerebro.adddata(bt.feeds.PandasData(dataname=bars), name=name)
    terms = {"cost_bps": 5, "borrow_bps": 0}
    cerebro.addstrategy(ct.strategies.SignalStrategy, signal=spec, fields={"traded_value": values}, **terms)
    cerebro.addanalyzer(ct.ResultAnalyzer)

    theirs = cerebro.run()[0].analyzers[0].get_analysis()

    ours = ct.backtest(spec, market_of(close, opens, values), jobs=1, **terms)
    assert ours.market.bars.screening.splits
    pd.testing.assert_frame_equal(theirs.weights, ours.weights)
    pd.testing.assert_series_equal(theirs.equity, ours.equity, rtol=1e-8)


def test_a_paper_account_trades_each_evenings_dirty_file_as_a_backtest_does(tmp_path):
    tables = spoiled(5)
    whole = market_of(*tables, calendar="weekdays")
    split = whole.days.searchsorted(whole.bars.screening.splits[0].end)
    dates = whole.dates[split - 8 : split + 5]
    result = ct.backtest("contrarian", whole, start=dates[0], end=dates[-1], jobs=1)
    account = ct.PaperAccount(tmp_path / "account.db")

    for date in dates:
        evening = market_of(*(table[:date].tail(MEMORY) for table in tables), calendar="weekdays")
        account.run("contrarian", evening, as_of=date)
        assert account.status()["equity"] == pytest.approx(result.equity[date], rel=1e-9)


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
