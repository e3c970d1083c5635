import numpy as np
import pandas as pd
import pytest

import clustertrader as ct
from clustertrader.results.factor_exposures import factor_exposures


def test_against_statsmodels():
    """The figures are from OLS(...).fit(cov_type="HAC", cov_kwds={"maxlags": 4}), on errors that are autocorrelated."""
    t = np.arange(200)
    factors = pd.DataFrame({"Mkt-RF": np.sin(t * 1.3) / 100, "SMB": np.cos(t**1.5) / 200})
    excess = 0.0002 + factors @ [0.5, -0.3] + np.sin(t * 0.2) * np.cos(t * t * 0.001) / 300
    table = factor_exposures(excess, factors, 252)

    assert table.index.tolist() == ["alpha", "Mkt-RF", "SMB"]
    np.testing.assert_allclose(table["loading"], [252 * 0.00042708062920316, 0.49924929260226, -0.29622808512959])
    np.testing.assert_allclose(table["t"], [1.817920948347289, 55.67326865390384, -8.563421569005408])
    np.testing.assert_allclose(table["loading"] / table["standard_error"], table["t"])
    assert factor_exposures(excess, factors[:59], 252) is None


def test_a_stock_built_from_the_factors_gives_its_loadings_back():
    dates, random = pd.bdate_range("2020-01-01", periods=300), np.random.default_rng(0)
    factors = pd.DataFrame(random.normal(0, 0.01, (300, 2)), dates, ["Mkt-RF", "SMB"]).assign(RF=0.0001)
    close = 100 * (1 + factors @ [1.2, 0.4, 1] + 0.0002).cumprod().to_frame("A")
    signal = ct.signals.FixedWeights(close[:1] * 0 + 1)
    result = ct.backtest(signal, ct.Market(close, factors=factors), fill="same-close", cost_bps=0)

    assert result.factor_exposures["loading"].to_dict() == pytest.approx({"alpha": 0.0504, "Mkt-RF": 1.2, "SMB": 0.4})
    assert result.metrics["factor_exposures"]["SMB"]["loading"] == pytest.approx(0.4)
    assert ct.backtest(signal, ct.Market(close)).factor_exposures is None
