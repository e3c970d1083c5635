import numpy as np
import pytest

import clustertrader as ct
from clustertrader.results.risk_forecast import RiskForecast
from tests.risk.planted import planted_market, planted_returns


def test_the_forecast_is_the_planted_volatility_and_the_realised_is_the_accounts():
    market = planted_market(days=700)
    result = ct.backtest("equal-weight", market, jobs=1)
    forecast, gross = result.risk_forecast, result.returns["gross"]
    planted = (252 * planted_returns(700, groups=4, size=10)[2].mean()) ** 0.5

    assert forecast.variances.index[0] == market.dates[253]
    assert forecast.figures["forecast"] == pytest.approx(planted, rel=0.08)
    assert forecast.figures["ratio"] == pytest.approx(1, abs=0.08)
    assert forecast.monthly.loc["2021-06-30", "realised"] == pytest.approx(
        np.sqrt(252 * (gross["2021-06"] ** 2).mean())
    )


def test_a_shock_is_not_in_its_own_forecast():
    close = planted_market().close
    shocked = close.copy()
    shocked.iloc[303:] *= 0.7
    calm, wild = (
        ct.backtest("equal-weight", ct.Market(each), jobs=1).risk_forecast.variances["forecast"]
        for each in (close, shocked)
    )
    np.testing.assert_array_equal(calm[: close.index[303]], wild[: close.index[303]])
    assert wild[close.index[310]] > 2 * calm[close.index[310]]


def test_under_a_year_of_prices_gives_no_forecast():
    forecast = ct.backtest("equal-weight", planted_market(days=100), jobs=1).risk_forecast
    assert forecast.monthly.empty
    assert np.isnan(forecast.figures["ratio"])


def test_it_takes_the_runs_own_fits_and_gives_what_new_ones_would(monkeypatch):
    result = ct.backtest("min-variance", planted_market(days=330), jobs=1)
    anew = RiskForecast.of(result.statement, result.market, {})
    monkeypatch.delattr(ct.risk.RiskModel, "__call__")
    assert result.risk_forecast.variances.equals(anew.variances)
