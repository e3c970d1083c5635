import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.covariance import LedoitWolf
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import check_estimator

import clustertrader as ct
from tests.risk.planted import planted_returns


@pytest.fixture(scope="module")
def returns():
    return pd.DataFrame(planted_returns(groups=4, size=8)[0], pd.bdate_range("2020", periods=504)).add_prefix("S")


def exact_book(returns):
    weights = ct.risk.ClusterCovariance().fit(returns).risk_.solve(np.ones(returns.shape[1]))
    return weights / weights.sum()


def test_it_passes_scikit_learns_checks():
    on_purpose = {"check_dtype_object": "bad input is an InputError, which is not a TypeError"}
    check_estimator(ct.risk.ClusterCovariance(), expected_failed_checks=on_purpose, on_skip=None)


def test_it_explains_unseen_returns_better_than_ledoit_wolf():
    returns = planted_returns(days=800, groups=20)[0]
    ours, theirs = (
        model.fit(returns[:504]).score(returns[504:]) for model in (ct.risk.ClusterCovariance(), LedoitWolf())
    )
    assert ours > theirs


def test_any_engine_or_none(returns):
    truth = np.repeat(range(4), 8)
    sectors = dict(zip(returns.columns, truth, strict=True))
    assert adjusted_rand_score(ct.risk.ClusterCovariance("sectors").fit(returns, sectors=sectors).labels_, truth) == 1
    assert adjusted_rand_score(ct.risk.ClusterCovariance("sponge-sym:k=4").fit(returns).labels_, truth) == 1
    assert (
        adjusted_rand_score(ct.risk.ClusterCovariance(KMeans(4, random_state=0, n_init=5)).fit(returns).labels_, truth)
        == 1
    )
    assert set(ct.risk.ClusterCovariance(None).fit(returns).labels_) == {-1}
    with pytest.raises(ct.InputError, match="look like prices"):
        ct.risk.ClusterCovariance().fit((1 + returns).cumprod())


def test_skfolio_optimises_with_it(returns):
    pytest.importorskip("skfolio", reason="skfolio comes with the benchmark extra")
    from skfolio.optimization import MeanRisk
    from skfolio.prior import EmpiricalPrior

    prior = EmpiricalPrior(covariance_estimator=ct.risk.ClusterCovariance())
    model = MeanRisk(prior_estimator=prior, min_weights=-1).fit(returns)
    np.testing.assert_allclose(model.weights_, exact_book(returns), atol=1e-3)


def test_pyportfolioopt_optimises_with_it(returns):
    pypfopt = pytest.importorskip("pypfopt", reason="PyPortfolioOpt comes with the benchmark extra")
    yearly = 252 * ct.risk.ClusterCovariance().fit(returns).covariance_
    weights = pypfopt.EfficientFrontier(None, yearly, weight_bounds=(-1, 1)).min_volatility()
    np.testing.assert_allclose(list(weights.values()), exact_book(returns), atol=1e-3)


def test_scikit_learn_loads_only_with_the_estimator():
    code = "import sys, clustertrader as ct; ct.risk.RiskFit; sys.exit('sklearn.covariance' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_dated_rows_may_run_newest_first(returns):
    forward, backward = (ct.risk.ClusterCovariance().fit(rows).covariance_ for rows in (returns, returns[::-1]))
    np.testing.assert_allclose(backward, forward)
