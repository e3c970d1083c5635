import numpy as np
import pytest

from clustertrader.clustering import Peers
from clustertrader.risk import RiskFit, daily_volatility, fit_correlation
from clustertrader.risk.volatility import Volatility
from tests.risk.planted import planted_returns


def least_variance(covariance):
    weights = np.linalg.solve(covariance, np.ones(len(covariance)))
    return weights / weights.sum()


def test_factor_algebra_matches_the_dense_matrix():
    returns, truth, _ = planted_returns()
    risk = RiskFit.of(returns, [truth, np.where(truth < 3, -1, truth % 4)]).forecast()
    dense = risk.common @ risk.common.T + np.diag(risk.specific)
    for labels, loadings in zip(risk.labels, risk.loadings, strict=True):
        dense += np.outer(loadings, loadings) * (labels[:, None] == labels)
    weights, some = np.random.default_rng(0).normal(size=120), np.arange(5, 100, 3)
    np.testing.assert_allclose(risk.covariance(), dense, atol=1e-15)
    np.testing.assert_allclose(risk.variances, dense.diagonal())
    np.testing.assert_allclose(risk.times(weights), dense @ weights)
    np.testing.assert_allclose(risk.solve(weights), np.linalg.solve(dense, weights))
    np.testing.assert_allclose(risk.betas(), dense.mean(axis=1) / dense.mean())
    np.testing.assert_allclose(risk.take(some).covariance(), dense[np.ix_(some, some)], atol=1e-15)


def test_it_recovers_a_planted_covariance_and_clusters_help():
    returns, _, truth = planted_returns(groups=30, size=8)
    with_clusters, without = (RiskFit.of(returns, clusters).forecast().covariance() for clusters in (Peers(), ()))
    assert with_clusters.mean() == pytest.approx(truth.mean(), rel=0.2)
    books = [least_variance(estimate) for estimate in (with_clusters, without, np.cov(returns.T))]
    ours, plain, sample = (book @ truth @ book for book in books)
    assert ours < plain < sample


def test_a_short_history_is_no_diversifier():
    returns = planted_returns()[0]
    whole = fit_correlation(returns).common[::6, 0].mean()
    returns[:252, ::6] = np.nan
    assert fit_correlation(returns).common[::6, 0].mean() == pytest.approx(whole, rel=0.07)


def test_volatility_by_hand():
    sizes = np.r_[[0.05] * 100, [0.01] * 210, [0.02] * 42]
    returns = np.outer(sizes * (-1) ** np.arange(352), [1, 1])
    year = (210 * 0.01**2 + 42 * 0.02**2) / 252
    recent = (0.5 * 0.02**2 + (0.5 - 0.5**6) * 0.01**2) / (1 - 0.5**6)
    np.testing.assert_allclose(daily_volatility(returns), np.sqrt((year + recent) / 2))


def test_updating_volatility_agrees_with_refitting():
    returns = planted_returns(days=273)[0]
    returns[252:] *= 2
    updated = Volatility.of(returns[:252]).after(returns[252:]).stocks
    np.testing.assert_allclose(updated, daily_volatility(returns), rtol=0.03)


def test_a_bad_price_is_clipped_but_a_crash_is_not():
    returns = planted_returns()[0]
    before = daily_volatility(returns)
    spiked, crashed = returns.copy(), returns.copy()
    spiked[-3, 0], crashed[-3] = 13_000, -0.25
    assert daily_volatility(spiked)[0] < 1.3 * before[0]
    assert (daily_volatility(crashed) ** 2 - before**2).mean() == pytest.approx(0.25**2 * 0.01, rel=0.1)


def test_the_forecast_follows_a_market_storm_between_fits():
    returns = planted_returns()[0]
    fit, equal = RiskFit.of(returns, Peers()), np.full(120, 1 / 120)
    storm = returns[:15] + 0.04 * (-1) ** np.arange(15)[:, None]
    whole = np.vstack([returns, storm]) @ equal
    assert fit.forecast(storm).variance(equal) ** 0.5 == pytest.approx(daily_volatility(whole[:, None])[0], rel=0.1)


@pytest.mark.parametrize("shape", [(2, 2), (3, 40), (300, 1), (300, 2), (300, 7), (30, 200)])
@pytest.mark.parametrize("fault", ["none", "twins", "constant", "empty", "all constant"])
def test_awkward_returns_give_a_positive_definite_model(shape, fault):
    returns = np.random.default_rng(0).normal(0, 0.01, shape)
    returns[:, 0] = {"twins": returns[:, -1], "constant": 0, "empty": np.nan}.get(fault, returns[:, 0])
    returns *= fault != "all constant"
    with np.errstate(divide="raise", invalid="raise"):
        risk = RiskFit.of(returns, Peers()).forecast(returns[:2])
    assert risk.specific.min() > 0
    assert np.linalg.eigvalsh(risk.covariance()).min() > 0
