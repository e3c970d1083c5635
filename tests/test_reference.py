"""Figures from independent scripts and from the papers, on the real data."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import clustertrader as ct
from clustertrader.clustering.correlation import standardise
from clustertrader.clustering.quality import purity, separation
from clustertrader.signals import SIGNALS

AS_PUBLISHED = {"risk_free": 0, "fill": "same-close", "cost_bps": 0, "borrow_bps": 0}


@pytest.fixture(scope="module")
def dynmsa_universe(sp500):
    close = sp500.close["2017-06-30":].dropna(axis=1).drop(columns="AMCR")
    assert close.shape[1] == 477
    return ct.Market(close, sectors=sp500.sectors)


def monthly(returns):
    return (1 + returns).resample("ME").prod() - 1


def test_contrarian(statarb):
    metrics = ct.backtest("contrarian", statarb, start="2019-01-02", **AS_PUBLISHED).metrics
    net = metrics["net"]
    assert (net["total_return"], net["max_drawdown"]) == pytest.approx((0.2001, -0.2345), abs=5e-5)
    assert net["sharpe"] == pytest.approx(0.437, abs=5e-4)
    assert (metrics["turnover_per_day"], metrics["breakeven_bps"]) == pytest.approx((2.24, 0.9), abs=0.05)


@pytest.mark.parametrize(
    ("engine", "low", "high", "traded"),
    [
        ("spectral", 0.48, 0.58, 0.80),
        ("laplacian", 0.62, 0.78, 0.79),
        ("sponge-sym", 0.54, 0.71, 0.86),
        ("single", 0.53, 0.53, 0.28),
        ("sectors", 0.52, 0.52, 0.35),
    ],
)
def test_statarb(engine, low, high, traded, statarb):
    result = ct.backtest(f"statarb:engine={engine}", statarb, start="2019-01-02", jobs=1, **AS_PUBLISHED)
    slack = 0.08 if low < high else 0.005  # the ranges are of six other seeds

    assert low - slack <= result.metrics["net"]["sharpe"] <= high + slack
    assert result.metrics["turnover_per_day"] == pytest.approx(traded, abs=slack)
    np.testing.assert_allclose(result.weights.clip(lower=0).sum(axis=1), 1)
    np.testing.assert_allclose(result.weights.clip(upper=0).sum(axis=1), -1)


def test_equal_weight(dynmsa_universe):
    returns = monthly(ct.backtest("equal-weight", dynmsa_universe, start="2019-06-28", **AS_PUBLISHED).returns["net"])
    wealth = (1 + returns).cumprod()
    found = wealth.iloc[-1] ** (1 / 5) - 1, returns.std() * 12**0.5, (wealth / wealth.cummax() - 1).min()
    assert found == pytest.approx((0.1477, 0.1981, -0.2437), abs=5e-5)


@pytest.mark.parametrize(("months", "gaps"), [(3, (0.1786, 0.1264, 0.0680)), (24, (0.1727, 0.1711, 0.1124))])
def test_sector_correlation_gaps(months, gaps, dynmsa_universe):
    dates = ("2020-01-31", "2020-02-28", "2020-03-31")
    windows = [dynmsa_universe.window(date, ct.Lookback(months=months)) for date in dates]
    found = [separation(standardise(window.return_values), window.sector_codes) for window in windows]
    assert found == pytest.approx(gaps, abs=5e-5)


def test_dynmsa_separates_stocks_as_measured_with_either_leiden(dynmsa_universe):
    for date, gap in (("2020-01-31", 0.44), ("2020-02-28", 0.32)):
        window = dynmsa_universe.window(date, ct.Lookback(months=3))
        for backend in ("igraph", "leidenalg"):
            engine = ct.clustering.DynMSA(backend=backend).fit(window.returns, window.sectors)
            assert engine.objective_ == pytest.approx(gap, abs=0.04)


@pytest.mark.parametrize("spec", ["dynmsa-bottom", "dynmsa-top"])
def test_selections_hold_exactly_75_stocks(spec, sp500):
    result = ct.backtest(spec, sp500, start="2019-12-31", end="2020-06-30", jobs=1)
    assert (result.weights > 0).sum(axis=1).tolist() == [75] * 7
    assert set((result.positions[1:] > 0).sum(axis=1)) == {75}


def test_cross_sector_stocks(dynmsa_universe):
    table = ct.clusters("dynmsa", dynmsa_universe).cross_sector.set_index("ticker")[:20]
    company = table["most_connected_sector"]
    assert set(company[["GOOG", "GOOGL", "V", "MA"]]) == {"Information Technology"}
    assert set(company[["EMN", "LYB"]]) == {"Industrials"}


@pytest.mark.parametrize(("engine", "ari", "pure"), [("pca-ward", 0.176, 0.431), ("pca-ward-subperiods", 0.244, 0.509)])
def test_nikkei(engine, ari, pure, nikkei):
    market = ct.Market(nikkei.close.dropna(axis=1), sectors=nikkei.sectors)
    study = ct.clusters(f"{engine}:zero_run=0", market, whole_period=True)
    labels, model = study.labels.set_index("ticker")["cluster"], study.detail.engine

    assert (len(labels), model.components_) == (218, 25)
    assert model.eigenvalues_[0] / 218 == pytest.approx(0.385, abs=5e-4)
    assert adjusted_rand_score(labels, market.sectors) == pytest.approx(ari, abs=0.002)
    assert purity(labels, market.sectors) == pytest.approx(pure, abs=0.002)
    assert list(labels.index[labels == labels["1801.T"]]) == ["1801.T", "1802.T", "1803.T", "1812.T"]


def test_market_states(sp500):
    market = ct.Market(sp500.close["2006":"2019"].dropna(axis=1), sectors=sp500.sectors)
    study = ct.states(market)
    states = study.states

    assert (len(market.tickers), len(states)) == (404, 3503)
    assert study.summary["mean_correlation"].tolist() == pytest.approx([0.16, 0.28, 0.38, 0.49, 0.66], abs=0.01)
    assert (states.diff().dropna().abs() <= 1).mean() == pytest.approx(0.999, abs=0.001)
    assert set(states["2008-10-15":"2008-12-15"]) == set(states["2011-08-15":"2011-10-15"]) == {5}
    assert set(states.loc["2017"]) == {1, 2}


@pytest.mark.parametrize("fill", ["next-open", "next-close", "same-close"])
@pytest.mark.parametrize("spec", ["equal-weight", "dynmsa-bottom:size=20,lookback_months=3", "statarb"])
@pytest.mark.parametrize("panel", ["delisted", "sp500"])
def test_the_two_brokers_agree(panel, spec, fill, request):
    """On a subset that keeps every stock with a gap or an end in the period, around the outage of 2017-11-08."""
    whole = request.getfixturevalue(panel)
    close = whole.close["2017-05-01":"2017-12-15"].dropna(axis=1, how="all")
    troubled = close.columns[close.drop("2017-11-08").isna().any()][:25]
    close = close[troubled.union(close.columns[::12])]
    market = ct.Market(close, whole.open, whole.sectors, whole.membership)

    ours, theirs = (ct.backtest(spec, market, start="2017-09-01", fill=fill, broker=b) for b in ("panel", "backtrader"))

    np.testing.assert_allclose(ours.equity, theirs.equity, rtol=1e-8)
    assert ours.statement.account["fees"].sum() > 0


@pytest.mark.parametrize("name", SIGNALS.built_in)
def test_every_strategy_runs_through_the_dirty_panel(name, delisted):
    result = ct.backtest(name, delisted, jobs=1)
    held = (result.positions != 0).sum(axis=1)

    assert result.returns.index[-1] == delisted.dates[-1]
    assert np.isfinite(result.returns).all().all()
    assert np.isfinite(list(result.metrics["net"].values())).all()
    assert pd.Timestamp("2017-11-08") not in result.weights.index
    assert held["2017-11-08":"2017-11-13"].min() > 0.9 * held["2017-11-07"]


def test_cluster_risk_meets_its_volatility_target(sp500):
    result = ct.backtest("cluster-risk", sp500, jobs=1)
    assert result.metrics["net"]["volatility"] < 0.8 * result.metrics["benchmark"]["volatility"]
    assert result.weights.max().max() <= 0.03
    assert result.coverage["2017"] == pytest.approx(0.73, abs=0.02)


def test_steady_meets_its_targets_on_the_nikkei(nikkei):
    steady, plain = (
        ct.backtest(spec, nikkei, start="2021-01-04", jobs=1).metrics for spec in ("statarb-steady", "statarb")
    )
    assert steady["turnover_per_day"] <= 0.2
    assert steady["net"]["sharpe"] > plain["net"]["sharpe"]
