"""Our strategies beside a user's own orders, feeds and strategies."""

import backtrader as bt
import numpy as np
import pandas as pd
import pytest

import clustertrader as ct
from clustertrader.execution.panel import PanelBroker, PanelFeed
from tests.execution.test_costs import EVERY_COST, liquid_market
from tests.strategies.test_plugin import panel, users_cerebro
from tests.toys import dirty_prices, frame


@pytest.fixture(scope="module")
def market():
    return ct.Market(*dirty_prices(1, days=70, stocks=8))


def result_of(cerebro, strategy, **parameters):
    cerebro.addstrategy(strategy, **parameters)
    if not cerebro.analyzers:
        cerebro.addanalyzer(ct.ResultAnalyzer, _name="result")
    return cerebro.run()[0].analyzers.result.get_analysis()


@pytest.mark.parametrize("coc", [False, True])
@pytest.mark.parametrize("stop_first", [False, True])
def test_a_stop_loss_of_the_users_own_is_booked_and_never_leaves_a_short(stop_first, coc, market):
    class Stopped(ct.strategies.EqualWeight):
        def next(self):
            for step in (self.cut_losses, super().next)[:: 1 if stop_first else -1]:
                step()

        def cut_losses(self):
            for data in self.datas[-2:]:
                if self.getposition(data).size and data.close[0] < 0.99 * data.close[-1]:
                    self.close(data)

    cerebro = users_cerebro(market)
    cerebro.broker.set_coc(coc)
    result = result_of(cerebro, Stopped, schedule=3)

    held = {data._name: cerebro.broker.getposition(data).size for data in cerebro.datas}
    assert result.positions.iloc[-1].to_dict() == pytest.approx(held)
    assert result.positions.min().min() > -1e-9
    assert (result.positions["S0"][3:] == 0).sum() > 10
    assert result.profit_by_stock["net"].sum() == pytest.approx(cerebro.broker.getvalue() - 10_000)


def test_two_of_our_strategies_are_refused(market):
    cerebro = users_cerebro(market)
    cerebro.addstrategy(ct.strategies.Contrarian)
    with pytest.raises(ct.InputError, match="Combine"):
        result_of(cerebro, ct.strategies.EqualWeight)


class BuysOnce(bt.Strategy):
    def nextstart(self):
        self.buy()


@pytest.mark.parametrize(
    ("strategy", "ours"), [(ct.strategies.EqualWeight, True), (ct.strategies.EqualWeight, False), (BuysOnce, False)]
)
def test_a_volume_filler_without_volume_is_refused(strategy, ours):
    cerebro, close = bt.Cerebro(), frame(close=[10, 11, 12, 13], open=[10, 11, 12, 13])
    cerebro.adddata(
        ct.StockFeed(dataname=close[["close"]].add_prefix("A")) if ours else bt.feeds.PandasData(dataname=close), "A"
    )
    cerebro.broker.set_filler(bt.broker.fillers.FixedBarPerc(perc=10))
    with pytest.raises(ct.InputError, match="volume"):
        result_of(cerebro, strategy)


@pytest.mark.parametrize("preload", [True, False])
def test_a_year_of_seven_day_prices_has_365_sessions(preload):
    close = dirty_prices(2, days=40)[0][["S0", "S1"]].set_axis(pd.date_range("2024-01-01", periods=40))
    market, terms = ct.Market(close, close), {"borrow_bps": 2000, "risk_free": 0.1, "start": "2024-01-10"}
    result = result_of(users_cerebro(market, preload=preload), ct.strategies.Contrarian, **terms)
    np.testing.assert_allclose(result.returns, panel("contrarian", market, **terms).returns, atol=1e-9)
    assert result.sessions_per_year == 365


@pytest.mark.parametrize("preload", [True, False])
def test_daily_feeds_stamped_at_different_times_work_together(preload, market, tmp_path):
    cerebro = bt.Cerebro(preload=preload)
    cerebro.broker.setcommission(commission=0.001)
    for number, ticker in enumerate(market.tickers):
        bars = pd.DataFrame({"open": market.open[ticker], "close": market.close[ticker]}).dropna()
        bars.to_csv(path := tmp_path / f"{ticker}.csv")
        absent = dict.fromkeys(("high", "low", "volume", "openinterest"), -1)
        from_csv = bt.feeds.GenericCSVData(dataname=str(path), dtformat="%Y-%m-%d", open=1, close=2, **absent)
        zoned = bars.tz_localize([None, "Asia/Tokyo", "America/New_York"][number % 3])
        cerebro.adddata(from_csv if number % 2 else bt.feeds.PandasData(dataname=zoned), ticker)

    result = result_of(cerebro, ct.strategies.Contrarian)

    np.testing.assert_allclose(result.returns, panel("contrarian", market).returns, atol=1e-9)


@pytest.mark.parametrize("preload", [True, False])
@pytest.mark.parametrize(
    ("dates", "cause"),
    [
        (pd.bdate_range("2024-01-02", periods=4)[::-1], "AAA runs backwards"),
        (pd.date_range("2024-01-02 10:00", periods=4, freq="h"), "must be daily"),
    ],
)
def test_a_feed_that_runs_backwards_or_is_not_daily_is_refused(dates, cause, preload):
    cerebro = bt.Cerebro(preload=preload)
    cerebro.adddata(bt.feeds.PandasData(dataname=pd.DataFrame({"close": [1.0, 1.1, 1.2, 1.1]}, dates)), "AAA")
    with pytest.raises(ct.InputError, match=cause):
        result_of(cerebro, ct.strategies.EqualWeight)


@pytest.mark.parametrize("method", ["__init__", "start", "notify_timer"])
def test_a_method_that_skips_its_parents_is_named(method, market):
    careless = type("Careless", (ct.strategies.EqualWeight,), {method: lambda self, *arguments: None})
    with pytest.raises(ct.InputError, match=f"Careless.{method} must call its parent's"):
        result_of(users_cerebro(market), careless)


def test_a_preset_refuses_another_signal(market):
    with pytest.raises(ct.InputError, match="SignalStrategy"):
        result_of(users_cerebro(market), ct.strategies.StatArb, signal="contrarian")


def test_our_feeds_bring_their_markets_fields_and_so_its_costs():
    market, cerebro = liquid_market(3), bt.Cerebro()
    ct.add_feeds(cerebro, market)
    cerebro.broker.setcash(1e6)
    result = result_of(cerebro, ct.strategies.Contrarian, borrow_bps=50, **EVERY_COST)
    np.testing.assert_allclose(result.returns, ct.backtest("contrarian", market, **EVERY_COST).returns, atol=1e-9)


def test_other_feeds_volume_gives_impact_only_on_request(market):
    with_volume = ct.Market(market.close, market.open, fields={"volume": market.close * 0 + 1e3})
    plain, asked = (
        result_of(users_cerebro(market), ct.strategies.EqualWeight, **terms) for terms in ({}, {"impact": 0.5})
    )
    np.testing.assert_allclose(asked.returns, panel("equal-weight", with_volume).returns, atol=1e-9)
    assert ["impact" in result.costs.index for result in (plain, asked)] == [False, True]


def test_our_feeds_carry_volume_high_and_low():
    close = frame(A=[10, 11, 12])
    market = ct.Market(close, fields={"high": close + 2, "low": close - 1, "volume": close * 100})
    cerebro = bt.Cerebro()
    (feed,) = ct.add_feeds(cerebro, market)
    cerebro.run()
    assert [list(line.array) for line in (feed.high, feed.low, feed.volume)] == [
        [12, 13, 14],
        [9, 10, 11],
        [1000, 1100, 1200],
    ]


def test_a_vendors_holiday_at_a_month_end_does_not_move_the_decision():
    close = ct.synthetic_market(8, 0.2).close.dropna(axis=1)
    close.loc["2000-01-31"] = close.loc["2000-01-28"]
    result = result_of(users_cerebro(ct.Market(close, close, screen=False)), ct.strategies.EqualWeight)
    assert result.weights.index[1] == pd.Timestamp("2000-01-28")
    np.testing.assert_allclose(result.returns, panel("equal-weight", ct.Market(close, close)).returns, atol=1e-9)


@pytest.mark.parametrize("stocks", [3, 12, "panel"])
def test_cerebro_plots(stocks, monkeypatch):
    import matplotlib

    matplotlib.use("agg")
    monkeypatch.setattr(matplotlib, "use", lambda backend: None)  # backtrader asks for a screen
    cerebro, market = bt.Cerebro(), ct.synthetic_market(3 if stocks == "panel" else stocks, 0.2)
    if stocks == "panel":
        cerebro = bt.Cerebro(stdstats=False)
        cerebro.adddata(PanelFeed(dataname=market))
        cerebro.broker = PanelBroker()
    else:
        ct.add_feeds(cerebro, market)
    cerebro.addstrategy(ct.strategies.EqualWeight)
    cerebro.run()

    ((figure,),) = cerebro.plot(iplot=False)

    index = (1 + market.close.pct_change(fill_method=None).mean(axis=1).fillna(0)).prod()
    shown = 100 * index if stocks == "panel" else cerebro.broker.getvalue()
    assert pytest.approx(shown) in [line.get_ydata()[-1] for axis in figure.axes for line in axis.lines]


@pytest.mark.parametrize("preload", [True, False])
def test_the_indicator_gives_a_users_strategy_the_labels_of_a_backtest(preload):
    class Mine(bt.Strategy):
        def __init__(self):
            self.clusters = ct.indicators.Clusters(engine="pca-ward:k=3", lookback_months=2)
            self.seen = {}

        def prenext(self):
            self.next()

        def next(self):
            day = max(data.datetime.date() for data in self.datas if len(data))
            self.seen[pd.Timestamp(day)] = self.clusters.labels

    market = ct.Market(*dirty_prices(4, days=90, stocks=12))
    cerebro = users_cerebro(market, preload=preload)
    cerebro.analyzers.clear()
    cerebro.addstrategy(Mine)
    strategy = cerebro.run()[0]

    traded = ct.backtest("cluster-risk:k=3,lookback_months=2", market).labels
    assert strategy.seen[market.dates[20]].empty
    for date, labels in traded.iterrows():
        seen = strategy.seen[date]
        assert (pd.crosstab(seen, labels[seen.index]) > 0).sum().tolist() == [1, 1, 1]
    last = strategy.clusters.labels
    assert {"S0", *strategy.clusters.mates(strategy.dnames["S0"])} == set(last.index[last == last["S0"]])
    assert strategy.clusters.lines[0][0] == 3
