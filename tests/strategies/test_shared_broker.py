"""A user's own orders, broker settings and strategies beside ours."""

import gc

import backtrader as bt
import numpy as np
import pandas as pd
import pytest

import clustertrader as ct
from tests.strategies.test_users_cerebro import result_of

FREE = {"cash": 10_000, "cost_bps": 0, "borrow_bps": 0}


def walk(stocks=6, days=60):
    returns = np.random.default_rng(0).normal(0, 0.005, (days, stocks))
    return pd.DataFrame(100 * np.cumprod(1 + returns, axis=0), pd.bdate_range("2024-01-02", periods=days)).add_prefix(
        "S"
    )


def cerebro_of(market, **options):
    cerebro = bt.Cerebro(stdstats=False, **options)
    ct.add_feeds(cerebro, market)
    return cerebro


@pytest.mark.parametrize("tick", [1, 10])
def test_a_resting_limit_order_fills_neither_on_our_trades_nor_at_a_bad_tick(tick):
    class Hopeful(ct.strategies.EqualWeight):
        def next(self):
            super().next()
            if len(self) == 3:
                self.sell(self.data, 5, price=500, exectype=bt.Order.Limit)

    close = walk()
    close.iloc[40, 0] *= tick
    result = result_of(cerebro_of(ct.Market(close)), Hopeful, schedule="daily")
    np.testing.assert_allclose(
        result.equity, ct.backtest("equal-weight", ct.Market(close), schedule="daily", **FREE).equity
    )


def test_a_user_sees_no_doubted_close_and_the_feed_keeps_it():
    class Watches(ct.strategies.EqualWeight):
        highest = 0

        def next(self):
            super().next()
            self.highest = max(self.highest, self.data.close[0])

    close = walk()
    close.iloc[40, 0] *= 10
    cerebro = cerebro_of(ct.Market(close))
    cerebro.addstrategy(Watches)
    strategy = cerebro.run()[0]
    assert strategy.highest < 120
    assert list(strategy.data.close.array) == close["S0"].tolist()


def test_one_runs_fill_does_not_stick_to_the_next():
    market, fills = ct.Market(walk()), ["same-close", "next-close"]
    cerebro = cerebro_of(market, maxcpus=1)
    cerebro.optstrategy(ct.strategies.Contrarian, fill=fills)
    cerebro.addanalyzer(ct.ResultAnalyzer, _name="result")
    for fill, (run,) in zip(fills, cerebro.run(), strict=True):
        expected = ct.backtest("contrarian", market, fill=fill, **FREE).equity
        np.testing.assert_allclose(run.analyzers.result.get_analysis().equity, expected)


@pytest.mark.parametrize(
    "prepare", [lambda broker: broker.set_shortcash(False), lambda broker: broker.setcommission(leverage=2)]
)
def test_the_brokers_ways_of_counting_cash_change_nothing(prepare):
    market = ct.Market(walk())
    cerebro = cerebro_of(market)
    prepare(cerebro.broker)
    result = result_of(cerebro, ct.strategies.Contrarian)
    expected = ct.backtest("contrarian", market, **FREE)
    np.testing.assert_allclose([result.equity, result.cash], [expected.equity, expected.cash])


def test_our_feeds_bring_their_markets_universe_and_index():
    close = walk(8, 150)
    traded = close * 0 + 1e9 * np.arange(1, 9)
    traded.iloc[50:, :2] *= 100
    spans = pd.DataFrame({"ticker": close.columns.drop("S6"), "start_date": "2020-01-01", "end_date": None})
    market = ct.Market(
        close, membership=spans, fields={"traded_value": traded}, top=4, index=close.mean(axis=1) + close["S3"]
    )
    result = result_of(cerebro_of(market), ct.strategies.Contrarian)
    assert result.weights.equals(ct.backtest("contrarian", market).weights)
    assert [result.weights["S0"].iloc[rows].any() for rows in (slice(50), slice(-20, None))] == [False, True]


class Shorts(bt.Strategy):
    def next(self):
        if len(self) in (2, 30):
            self.order_target_size(self.data, -50 if len(self) == 2 else 0)


def test_another_strategys_interest_is_a_cost():
    cerebro = cerebro_of(ct.Market(walk()))
    cerebro.broker.setcommission(commission=0.001, interest=0.365)
    result = result_of(cerebro, Shorts)
    entry, days = result.trades["price"][0], result.trades["date"].diff().iloc[-1].days
    assert result.costs.loc["borrow", "money"] == pytest.approx(50 * entry * 0.001 * days)
    assert result.profit_by_stock["net"].sum() == pytest.approx(cerebro.broker.getvalue() - 10_000)


def test_another_strategy_is_not_credited_with_a_shared_account():
    cerebro = cerebro_of(ct.Market(walk()))
    cerebro.addstrategy(Shorts)
    with pytest.raises(ct.InputError, match="same account"):
        result_of(cerebro, ct.strategies.EqualWeight)


class Watcher(bt.Analyzer):
    def start(self):
        self.seen = []

    def notify_order(self, order):
        parts = [vars(part) for part in order.executed.iterpending()]
        self.seen.append((order.data._name, order.status, order.size, order.executed.remsize, parts))

    def next(self):
        broker = self.strategy.broker
        positions = [(feed._name, vars(position).copy()) for feed, position in broker.positions.items()]
        self.seen.append((broker.getcash(), broker.getvalue(), positions, list(broker.d_credit.values())))


def test_a_brokers_own_methods_are_called_and_show_what_our_shortcuts_do():
    calls = []

    class Own(bt.brokers.BackBroker):
        def next(self):
            calls.append("next")
            super().next()

        def notify(self, order):
            calls.append("notify")
            super().notify(order)

    def watched(broker):
        close = walk()
        close.iloc[:7, 0] = close.iloc[20:24, 1] = close.iloc[30:, 2] = np.nan
        cerebro = cerebro_of(close)
        cerebro.broker = broker
        cerebro.addstrategy(ct.strategies.Contrarian, schedule="weekly")
        cerebro.addanalyzer(Watcher)
        return cerebro.run()[0].analyzers[0].seen

    seen = watched(Own())
    assert watched(bt.brokers.BackBroker()) == seen
    assert (calls.count("next"), calls.count("notify")) == (60, len(seen) - 60)


@pytest.mark.parametrize("collecting", [True, False])
def test_after_an_error_the_collector_is_as_it_was_and_the_cerebro_runs_again(collecting):
    failures = [ZeroDivisionError]

    class Failing(ct.strategies.Contrarian):
        def buy(self, *args, **kwargs):
            if len(self) > 20 and failures:
                raise failures.pop()
            return super().buy(*args, **kwargs)

    market = ct.Market(walk())
    cerebro = cerebro_of(market)
    cerebro.addstrategy(Failing, fill="same-close")
    expected = ct.backtest("contrarian", market, fill="same-close", **FREE).equity.iloc[-1]
    (gc.enable if collecting else gc.disable)()
    try:
        with pytest.raises(ZeroDivisionError):
            cerebro.run()
        assert gc.isenabled() == collecting
    finally:
        gc.enable()

    assert cerebro.run()[0].broker.getvalue() == pytest.approx(expected)
    assert not cerebro.broker.p.coc
    assert not {"next", "notify"} & vars(cerebro.broker).keys()


def test_a_users_orders_of_one_day_take_one_basket():
    class Trimming(ct.strategies.EqualWeight):
        def next(self):
            super().next()
            if len(self) == 10:
                for feed in self.datas:
                    self.sell(feed, 1)

    cerebro = cerebro_of(walk(days=15))
    cerebro.addstrategy(Trimming)
    _, trimmed = cerebro.run()[0].desk.journal.fills
    assert trimmed.sizes.tolist() == [-1] * 6
