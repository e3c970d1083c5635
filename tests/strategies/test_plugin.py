"""Our strategies in a user's own Cerebro."""

import datetime
import sys
from collections import Counter

import backtrader as bt
import numpy as np
import pandas as pd
import pytest

import clustertrader as ct
from clustertrader.execution.panel import PanelBroker, PanelFeed
from clustertrader.market.checks import suspect_prices
from tests.toys import dirty_prices, frame


class Orders(bt.Analyzer):
    def start(self):
        self.endings, self.most_open = Counter(), 0

    def notify_order(self, order):
        if not order.alive():
            self.endings[order.getstatusname()] += 1

    def next(self):
        self.most_open = max(self.most_open, len(self.strategy.broker.pending))


@pytest.fixture(scope="module")
def market():
    close, opens = dirty_prices(1, days=110, stocks=10)
    return ct.Market(close, opens, sectors={ticker: "xy"[n % 2] for n, ticker in enumerate(close)})


def users_cerebro(market, keep_nan=False, zone=None, **options):
    cerebro = bt.Cerebro(**options)
    for ticker in market.tickers[::-1]:
        bars = pd.DataFrame({"open": market.open[ticker], "close": market.close[ticker]}).tz_localize(zone)
        bars = bars.assign(high=bars.max(axis=1), low=bars.min(axis=1), volume=1e3)
        cerebro.adddata(bt.feeds.PandasData(dataname=bars if keep_nan else bars.dropna()), name=ticker)
    cerebro.broker.setcommission(commission=0.001)
    cerebro.addanalyzer(ct.ResultAnalyzer, _name="result")
    cerebro.addanalyzer(Orders, _name="orders")
    return cerebro


def panel(spec, market, **settings):
    return ct.backtest(spec, market, **{"cash": 10_000, "cost_bps": 10, "borrow_bps": 0} | settings)


@pytest.mark.parametrize("mode", [{}, {"preload": False}, {"runonce": False}, {"keep_nan": True}])
@pytest.mark.parametrize(
    ("strategy", "parameters", "spec"),
    [
        ("EqualWeight", {}, "equal-weight"),
        ("Contrarian", {}, "contrarian"),
        ("DynMSA", {"select": "top", "lookback_months": 1, "size": 4}, "dynmsa-top:lookback_months=1,size=4"),
        (
            "StatArb",
            {"engine": "laplacian", "window": 30, "k": 2, "n_init": 2},
            "statarb:engine=laplacian,window=30,k=2,n_init=2",
        ),
    ],
)
def test_a_default_cerebro_gives_the_panel_paths_books(strategy, parameters, spec, mode, market):
    cerebro = users_cerebro(market, **mode)
    cerebro.addstrategy(getattr(ct.strategies, strategy), sectors=market.sectors.to_dict(), **parameters)

    analyzers = cerebro.run()[0].analyzers

    expected, result = panel(spec, market), analyzers.result.get_analysis()
    assert result.weights.equals(expected.weights)
    np.testing.assert_allclose(result.returns, expected.returns, atol=1e-9)
    assert cerebro.broker.getvalue() == pytest.approx(expected.equity.iloc[-1])
    assert set(analyzers.orders.endings) == {"Completed"}
    assert analyzers.orders.most_open == 0


@pytest.mark.parametrize(
    ("options", "prepare", "settings"),
    [
        ({"cheat_on_open": True}, None, {}),
        ({"quicknotify": True, "zone": "Asia/Tokyo"}, None, {}),
        ({}, lambda broker: broker.set_coc(True), {"fill": "same-close"}),
    ],
)
def test_other_cerebro_settings(options, prepare, settings, market):
    cerebro = users_cerebro(market, **options)
    if prepare:
        prepare(cerebro.broker)
    cerebro.addstrategy(ct.strategies.EqualWeight)
    result = cerebro.run()[0].analyzers.result.get_analysis()
    np.testing.assert_allclose(result.returns, panel("equal-weight", market, **settings).returns, atol=1e-9)


class MinimumFee(bt.CommInfoBase):
    params = (("stocklike", True), ("commtype", bt.CommInfoBase.COMM_FIXED))

    def _getcommission(self, size, price, pseudoexec):
        return max(3.0, 0.01 * abs(size))


@pytest.mark.parametrize(
    "prepare",
    [
        lambda broker: broker.addcommissioninfo(MinimumFee()),
        lambda broker: broker.set_slippage_perc(0.004),
        lambda broker: broker.setcommission(commission=0.001, interest=0.3),
    ],
)
@pytest.mark.parametrize("strategy", [ct.strategies.EqualWeight, ct.strategies.Contrarian])
def test_the_users_own_costs_lose_no_order_and_are_all_counted(strategy, prepare, market):
    cerebro = users_cerebro(market)
    prepare(cerebro.broker)
    cerebro.addstrategy(strategy)

    analyzers = cerebro.run()[0].analyzers

    result = analyzers.result.get_analysis()
    assert set(analyzers.orders.endings) == {"Completed"}
    assert result.profit_by_stock["net"].sum() == pytest.approx(cerebro.broker.getvalue() - 10_000)
    assert result.metrics["gross"]["total_return"] > result.metrics["net"]["total_return"]


def test_what_the_broker_fills_only_in_part_is_sent_again():
    close = frame(A=[10] * 8, B=[20] * 8)
    cerebro = users_cerebro(ct.Market(close, close))
    cerebro.broker.set_filler(bt.broker.fillers.FixedSize(size=100))
    cerebro.addstrategy(ct.strategies.EqualWeight)
    positions = cerebro.run()[0].analyzers.result.get_analysis().positions
    assert positions["A"].tolist() == pytest.approx([0, 100, 200, 300, 400, 499.5, 499.5, 499.5], abs=0.01)


@pytest.mark.parametrize("maxcpus", [1, 2])
def test_optstrategy(maxcpus, market):
    if maxcpus > 1 and sys.version_info >= (3, 14):
        pytest.skip("backtrader pickles an itertools object, which Python no longer allows")
    cerebro = users_cerebro(market, keep_nan=True, maxcpus=maxcpus)
    cerebro.optstrategy(ct.strategies.StatArb, window=np.array([20, 40]), engine="single")
    for (run,) in cerebro.run():
        expected = panel(f"statarb:engine=single,window={run.params.window}", market)
        np.testing.assert_allclose(run.analyzers.result.get_analysis().returns, expected.returns, atol=1e-9)


@pytest.mark.parametrize("preload", [True, False])
def test_our_feed_gives_pandasdatas_bars(preload, market):
    class Record(bt.Strategy):
        def start(self):
            self.bars = []

        def next(self):
            self.bars.append([(data.datetime[0], data.open[0], data.close[0]) for data in self.datas])

    period = {"fromdate": datetime.date(2024, 1, 20), "todate": datetime.date(2024, 4, 10)}
    ours, theirs = bt.Cerebro(preload=preload), bt.Cerebro(preload=preload)
    ct.add_feeds(ours, market.close, market.open, **period)
    for ticker in market.tickers:
        bars = pd.DataFrame({"open": market.open[ticker], "close": market.close[ticker]}).dropna()
        theirs.adddata(bt.feeds.PandasData(dataname=bars, **period))
    for cerebro in (ours, theirs):
        cerebro.addstrategy(Record)
    assert ours.run()[0].bars == theirs.run()[0].bars != []


def test_slippage_is_paid_on_close_only_data():
    cerebro = bt.Cerebro()
    ct.add_feeds(cerebro, frame(A=[100, 100, 100]))
    cerebro.broker.set_slippage_perc(0.01)
    cerebro.addstrategy(ct.strategies.EqualWeight)
    cerebro.run()
    assert cerebro.broker.getvalue() == pytest.approx(10_000 / 1.01)


def test_an_index_feed_sets_the_market_return_and_is_not_traded(market):
    cerebro = users_cerebro(market)
    cerebro.addstrategy(ct.strategies.Contrarian, index="S0")
    weights = cerebro.run()[0].analyzers.result.get_analysis().weights
    assert weights.equals(panel("contrarian", ct.Market(market.close, index="S0")).weights)


def test_a_deposit_is_not_a_return(market):
    class Saver(ct.strategies.EqualWeight):
        def next(self):
            super().next()
            if len(self) == 30:
                self.broker.add_cash(10_000)

    cerebro = users_cerebro(market)
    cerebro.addstrategy(Saver)
    assert cerebro.run()[0].analyzers.result.get_analysis().returns["net"].abs().max() < 0.05


@pytest.mark.parametrize("preload", [True, False])
def test_value_based_analyzers_work_on_the_panel_broker(preload, market):
    cerebro = bt.Cerebro(preload=preload)
    cerebro.broker = PanelBroker(cash=10_000, cost_bps=10, borrow_bps=0)
    cerebro.adddata(PanelFeed(dataname=market))
    cerebro.addstrategy(ct.strategies.EqualWeight)
    for name in ("TimeReturn", "DrawDown", "Returns", "SharpeRatio", "AnnualReturn", "VWR", "Calmar", "TimeDrawDown"):
        cerebro.addanalyzer(getattr(bt.analyzers, name))
    cerebro.addanalyzer(ct.ResultAnalyzer, _name="result")

    analyzers = cerebro.run()[0].analyzers

    expected = panel("equal-weight", market)
    assert list(analyzers.timereturn.get_analysis().values())[1:] == pytest.approx(expected.returns["net"].tolist())
    assert analyzers.drawdown.get_analysis().max.drawdown == pytest.approx(
        -100 * expected.metrics["net"]["max_drawdown"]
    )
    assert analyzers.result.get_analysis().returns.equals(expected.returns)


def test_the_analyzer_reports_a_strategy_that_is_not_ours(market, tmp_path):
    class Swing(bt.Strategy):
        def prenext(self):
            self.next()

        def next(self):
            if len(self) % 7 == 3:
                self.order_target_size(self.dnames["S0"], 30 if len(self) % 2 else -20)
                self.buy(self.dnames["S0"], 1)

    cerebro = users_cerebro(market)
    cerebro.addstrategy(Swing)
    cerebro.addanalyzer(bt.analyzers.TimeReturn)

    analyzers = cerebro.run()[0].analyzers

    result = analyzers.result.get_analysis()
    assert result.returns["net"].tolist() == pytest.approx(list(analyzers.timereturn.get_analysis().values())[3:])
    assert result.profit_by_stock["net"].to_dict() == {"S0": pytest.approx(cerebro.broker.getvalue() - 10_000)}
    assert len(result.trades) == analyzers.orders.endings["Completed"]
    assert result.settings["cost_bps"] == pytest.approx(10)
    result.save(tmp_path, report=False)
    assert (tmp_path / "returns.csv").exists()


class SomeLiveBroker(bt.BrokerBase):
    cash = 0.0

    def getcash(self):
        return 0.0

    getvalue = getcash


@pytest.mark.parametrize(
    ("prepare", "parameters", "cause"),
    [
        (lambda cerebro: cerebro.setbroker(SomeLiveBroker()), {}, "live-money"),
        (lambda cerebro: cerebro.broker.setcommission(commtype=bt.CommInfoBase.COMM_PERC), {}, "stocklike=True"),
        (lambda cerebro: cerebro.adddata(bt.feeds.PandasData(dataname=frame(close=[1, 2]))), {}, "own name"),
        (lambda cerebro: None, {"windw": 3}, "Did you mean 'window'"),
        (lambda cerebro: None, {"window": 300}, "Too little history"),
    ],
)
def test_setups_that_cannot_work_are_refused(prepare, parameters, cause, market):
    cerebro = users_cerebro(market, stdstats=False)
    prepare(cerebro)
    cerebro.addstrategy(ct.strategies.StatArb, **parameters)
    with pytest.raises(ct.InputError, match=cause):
        cerebro.run()


def test_an_index_alone_is_refused(market):
    cerebro = bt.Cerebro()
    cerebro.adddata(ct.StockFeed(dataname=market, ticker=market.tickers[0]), name="SPY")
    cerebro.addstrategy(ct.strategies.EqualWeight, index="SPY")
    with pytest.raises(ct.InputError, match="only feed"):
        cerebro.run()


def test_a_runner_keeps_no_ended_orders_and_a_users_cerebro_keeps_them_all(market, monkeypatch):
    kept = []
    monkeypatch.setattr(ct.strategies.SignalStrategy, "stop", lambda strategy: kept.append(strategy._orders))
    cerebro = users_cerebro(market, stdstats=False)
    cerebro.addstrategy(ct.strategies.Contrarian)

    completed = cerebro.run()[0].analyzers.orders.endings["Completed"]
    ct.backtest("contrarian", market, broker="backtrader")

    assert [sum(not order.alive() for order in orders) for orders in kept] == [completed, 0, 0, 0]  # and two benchmarks


@pytest.mark.parametrize("runonce", [True, False])
def test_the_default_observers_record_what_backtraders_own_loop_would(runonce, market, monkeypatch):
    def observed():
        cerebro = users_cerebro(market, runonce=runonce)
        cerebro.addstrategy(ct.strategies.EqualWeight)
        return [(len(line), *line.array) for observer in cerebro.run()[0].getobservers() for line in observer.lines]

    ours = observed()
    monkeypatch.setattr(ct.strategies.EqualWeight, "_next_observers", bt.Strategy._next_observers)

    np.testing.assert_equal(ours, observed())
    assert len(ours) > 30


def test_a_market_of_nothing_but_its_index_has_no_suspects_and_too_few_stocks():
    market = ct.Market(frame(SPY=[100, 101, 102]), index="SPY")
    cerebro = bt.Cerebro(stdstats=False)
    cerebro.broker = PanelBroker()
    cerebro.adddata(PanelFeed(dataname=market))
    cerebro.addstrategy(ct.strategies.EqualWeight)

    assert suspect_prices(market).empty
    with pytest.raises(ct.InputError, match="Too few stocks"):
        cerebro.run()
