import numpy as np
import pandas as pd
import pytest

import clustertrader as ct
from clustertrader.clustering import Peers
from clustertrader.risk import RiskFit, RiskModel
from tests.risk.planted import planted_market

FIVE_DAYS = ct.Lookback(days=5)


@pytest.fixture(scope="module")
def market():
    return planted_market(days=620)


def forecast(market, date, model=None, lookback=FIVE_DAYS):
    return (model or RiskModel()).forecast(market.window(date, lookback))


@pytest.mark.parametrize(
    ("date", "month_end"), [("2022-04-14", "2022-03-31"), ("2022-03-31", "2022-03-31"), ("2021-01-15", "2020-12-31")]
)
def test_it_is_the_last_month_ends_fit_carried_forward(market, date, month_end):
    returns = market.close.pct_change().iloc[1:]
    fit = RiskFit.of(returns[:month_end].to_numpy()[-504:], Peers())
    expected = fit.forecast(returns[month_end:date].to_numpy()[1:])
    np.testing.assert_allclose(forecast(market, date).covariance(), expected.covariance(), rtol=1e-9)


def test_neither_the_future_nor_the_distant_past_nor_the_look_back_matters(market):
    date = "2022-04-29"
    whole = forecast(market, "2022-04-28").covariance()
    needed = ct.Market(market.close[:date].iloc[-RiskModel.history.up_to - 2 : -1])
    np.testing.assert_array_equal(forecast(needed, "2022-04-28").covariance(), whole)
    np.testing.assert_array_equal(forecast(market, "2022-04-28", lookback=ct.Lookback(months=9)).covariance(), whole)


def test_new_and_stale_stocks_are_not_taken_for_safe(market):
    close = market.close.copy()
    close.iloc[:-30, 0] = np.nan
    close.iloc[-30:, 0] = 50 * (1 + 0.08 * (-1.0) ** np.arange(30))
    close.iloc[:, 1] = 10.0
    window = ct.Market(close).window(close.index[-1], FIVE_DAYS)
    risk = RiskModel().forecast(window)
    volatility = risk.variances**0.5
    assert volatility[0] > 0.15
    assert volatility[1] == pytest.approx(np.median(volatility[2:]))
    assert risk.betas()[:2].min() > 0.5
    assert RiskModel().labels(window)[:2].tolist() == [-1, -1]
    np.testing.assert_allclose(
        risk.covariance()[2:, 2:], forecast(ct.Market(close.iloc[:, 2:]), window.date).covariance()
    )


def test_a_month_without_a_fit_still_has_a_forecast(market):
    members = pd.DataFrame({"ticker": market.tickers, "start_date": "2022-04-10", "end_date": None})
    late = ct.Market(market.close, membership=members)
    assert np.linalg.eigvalsh(forecast(late, "2022-04-14").covariance()).min() > 0
    assert ct.weights("min-variance", late.until("2022-04-14")).sum() == pytest.approx(1)


def test_any_engine_or_none(market):
    by_sector = forecast(market, "2022-04-14", RiskModel("sectors"))
    assert by_sector.clusters.tolist() == market.sector_codes.tolist()
    assert forecast(market, "2022-04-14", RiskModel(None)).cluster_exposures.shape == (len(market.tickers), 0)


def test_a_sweep_fits_each_month_once(market, monkeypatch):
    days, fit = [], RiskModel.__call__
    monkeypatch.setattr(
        RiskModel, "__call__", lambda self, window, seeds: days.append(window.day) or fit(self, window, seeds)
    )
    ct.sweep("min-variance", market, {"cap": [0.05, 0.1], "target_volatility": [0.05, 0.1]}, start="2022", jobs=1)
    assert len(days) == len(set(days)) == 5


def test_a_book_is_charged_for_a_theme_that_the_model_misses(market):
    """The theme is one month old, so the month-end fit has not seen it."""
    returns, sides = market.close.pct_change().fillna(0), (-1.0) ** np.arange(40)
    returns.loc["2022-04"] += 0.01 * np.outer((-1) ** np.arange(21), sides)
    window, model = ct.Market(100 * (1 + returns).cumprod()).window("2022-04-28", FIVE_DAYS), RiskModel()
    squares, decay = (returns[:"2022-04-28"][-252:] @ sides) ** 2, 0.5 ** (np.arange(252)[::-1] / 42)
    assert model.book_variance(window, sides) == pytest.approx(
        (squares.mean() + np.average(squares, weights=decay)) / 2
    )
    assert model.book_variance(window, sides) > 2 * model.forecast(window).variance(sides)
