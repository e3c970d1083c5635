import backtrader as bt
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

import clustertrader as ct
from tests.risk.planted import planted_market

pytest_plugins = ["tests.paper.fixtures"]

SETTINGS = [{}, {"beta_neutral": True, "target_volatility": 0.03, "schedule": "weekly"}]


@pytest.fixture(scope="module")
def market():
    return planted_market()


def test_it_matches_a_dense_solver(market):
    covariance = 1e4 * ct.risk.RiskModel().forecast(market.window(market.dates[-1], ct.Lookback())).covariance()
    best = minimize(
        lambda weights: weights @ covariance @ weights,
        np.full(40, 1 / 40),
        bounds=[(0, 0.1)] * 40,
        constraints={"type": "eq", "fun": lambda weights: weights.sum() - 1},
        options={"ftol": 1e-14, "maxiter": 500},
    )
    weights = ct.weights("min-variance:cap=0.1", market)
    np.testing.assert_allclose(weights.reindex(market.tickers, fill_value=0), best.x, atol=1e-5)
    assert weights.min() > 0


def test_a_small_universe_stays_invested_and_a_stale_stock_is_not_held(market):
    weights = ct.weights("min-variance", ct.Market(market.close.iloc[:, :10].assign(STILL=5.0)))
    assert (weights.sum(), weights.max()) == pytest.approx((1, 0.15))
    assert "STILL" not in weights


def test_it_starts_on_a_year_keeps_its_labels_and_is_calmer_than_equal_weight(market):
    result = ct.backtest("min-variance:cap=0.2", market, jobs=1)
    assert result.weights.index[0] == market.dates[252]
    assert len(result.decisions.labels) == len(result.weights)
    assert result.returns["net"].std() < 0.8 * result.returns["benchmark"].std()


@pytest.mark.parametrize("settings", SETTINGS)
def test_no_later_price_changes_an_earlier_weight(market, settings):
    close, date = market.close.copy(), market.dates[290]
    close.iloc[291:] *= np.random.default_rng(0).uniform(0.9, 1.1, close.iloc[291:].shape)
    first, second = (
        ct.backtest("min-variance", each, jobs=1, **settings).weights for each in (market, ct.Market(close))
    )
    pd.testing.assert_frame_equal(first[:date], second[:date], check_exact=True)
    assert not np.allclose(first.iloc[-1], second.iloc[-1])


@pytest.mark.parametrize("settings", SETTINGS)
def test_paper_trading_gives_the_backtest(paper_account, market, settings):
    dates = market.dates[278:288]  # over a month's end
    result = ct.backtest("min-variance", market, start=dates[0], end=dates[-1], jobs=1, **settings)
    for date in dates:
        paper_account.run("min-variance", market, as_of=date, **settings)
    assert len(result.weights) > 1
    assert paper_account.status()["equity"] == pytest.approx(result.equity.iloc[-1], rel=1e-10)


def test_the_preset_in_a_users_cerebro(market):
    small, cerebro = ct.Market(market.close.iloc[:, :12]), bt.Cerebro(stdstats=False)
    ct.add_feeds(cerebro, small)
    cerebro.addstrategy(ct.strategies.MinVariance, cap=0.2)
    cerebro.addanalyzer(ct.ResultAnalyzer, _name="result")
    weights = cerebro.run()[0].analyzers.result.get_analysis().weights
    np.testing.assert_allclose(weights, ct.backtest("min-variance:cap=0.2", small, jobs=1).weights, atol=1e-12)
