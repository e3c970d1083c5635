"""Engines among scikit-learn's tools, and scikit-learn's clusterers as engines."""

import subprocess
import sys
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn import cluster
from sklearn.base import BaseEstimator, ClusterMixin, clone, is_clusterer
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator
from sklearn.utils.validation import check_is_fitted

import clustertrader as ct
from clustertrader.clustering import ENGINES, DynMSA, PCAWard, Peers, Precomputed, Sectors, Sponge, make_engine
from clustertrader.clustering.job import ClusterJob, own_seed
from clustertrader.parameters import defaults_of
from tests.toys import planted

ON_PURPOSE = {
    "check_do_not_raise_errors_in_init_or_set_params": "a bad SPEC is refused before any work is done",
    "check_dtype_object": "bad input is an InputError, which is a ValueError and not a TypeError",
}


@pytest.fixture(scope="module")
def table():
    returns, truth = planted(market=0.7)
    tickers = [f"T{number:02}" for number in range(len(truth))]
    return pd.DataFrame(returns, pd.bdate_range("2020-01-01", periods=len(returns)), tickers), truth


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("spec", ["peers", "dynmsa", "leiden", "sponge-sym:k=2", "pca-ward:k=2", "random"])
def test_scikit_learns_own_checks(spec):
    outcomes = check_estimator(make_engine(spec), expected_failed_checks=ON_PURPOSE)
    check_dataframe_column_names_consistency(spec, make_engine(spec))
    assert sum(outcome["status"] == "passed" for outcome in outcomes) > 30


def test_fitted_state_and_names(table):
    engine = Sponge(k=4)
    with pytest.raises(NotFittedError):
        check_is_fitted(engine)

    check_is_fitted(engine.fit(table[0]))

    assert is_clusterer(engine)
    assert (engine.n_features_in_, engine.feature_names_in_[5]) == (90, "T05")
    assert not hasattr(clone(engine), "labels_")
    assert {"feature_names_in_", "embedding_"}.isdisjoint(vars(engine.set_params(k=1).fit(table[0].to_numpy())))


def test_a_grid_search_through_a_pipeline_finds_the_planted_count(table):
    steps = make_pipeline(FunctionTransformer(np.log1p), PCAWard())
    search = GridSearchCV(steps, {"pcaward__k": [2, 4, 30]}, cv=TimeSeriesSplit(2)).fit(table[0])
    assert search.best_params_ == {"pcaward__k": 4}


def test_a_signals_engine_has_nested_parameters():
    mine = Sponge(k=3)
    signal = ct.signals.StatArb(engine=mine).set_params(engine__k=5, engine__tau=2)
    with pytest.raises(ct.InputError, match="Did you mean 'engine__k'"):
        signal.set_params(engine="pca-ward", engine__kk=2)

    assert clone(signal).get_params()["engine__k"] == 5
    assert (signal.engine, mine) == (Sponge(k=5, tau=2), Sponge(k=3))


def test_sectors_arrive_by_position_by_keyword_and_by_routing(table):
    returns, truth = table
    by_ticker = pd.Series(truth, returns.columns)[::-1]
    for sectors in (truth, list(truth), by_ticker, by_ticker.to_dict()):
        assert ari(Sectors().fit(returns, sectors).labels_, truth) == 1
        assert ari(Sectors().fit_predict(returns[:90], sectors=sectors), truth) == 1
    assert ari(Sectors().fit(returns[:90], truth).labels_, truth) == 1
    with sklearn.config_context(enable_metadata_routing=True):
        assert ari(make_pipeline(Sectors()).fit(returns, sectors=truth)[-1].labels_, truth) == 1
    assert DynMSA().fit(returns, returns["T00"]).started_from_ == "pca-ward"
    for wrong, message in ((truth[1:], "89 sectors for 90 stocks"), ({"X": "Energy"}, "none of the stocks")):
        with pytest.raises(ct.InputError, match=message):
            Sectors().fit(returns, wrong)


def test_only_returns_pass_for_returns(table):
    returns = table[0]
    prices = 50 * (1 + returns).cumprod()
    prices.iloc[:100, 3] = np.nan
    for matrix in (returns.corr(), returns.cov().to_numpy(), np.sqrt((1 - returns.corr()) / 2)):
        with pytest.raises(ct.InputError, match="Precomputed"):
            Sponge().fit(matrix)
    for levels in (prices, prices[:6], np.log(prices), prices.fillna(0), prices / 1e4):
        with pytest.raises(ct.InputError, match="look like prices"):
            Sponge().fit(levels)
    with pytest.raises(ct.InputError, match="dates as its index"):
        Sponge().fit(returns.reset_index().astype({"index": str}))
    for fine in (returns[:90], 100 * returns, prices.pct_change(21, fill_method=None), returns.astype("Float64")):
        assert ari(Sponge(k=4).fit(fine).labels_, table[1]) > 0.8


@pytest.mark.parametrize("days", [60, 250])
@pytest.mark.parametrize("spec", ["sponge-sym", "spectral", "dynmsa", "leiden", "pca-ward"])
def test_a_declared_matrix_gives_the_clusters_of_its_returns(spec, days, small):
    returns = small.close.dropna(axis=1).pct_change()[-days:]
    returns *= 1e-4  # so that pca-ward's log returns have the same correlations
    expected = make_engine(spec).fit(returns, small.sectors).labels_
    distances = np.sqrt((1 - returns.corr()).clip(lower=0) / 2)

    for kind, matrix in (("correlation", returns.corr()), ("correlation", returns.cov()), ("distance", distances)):
        declared = Precomputed(spec, days=days, kind=kind).fit(matrix, sectors=small.sectors)
        assert np.count_nonzero(declared.labels_ != expected) <= 1  # the eigensolver's tolerance


def test_a_matrix_that_is_not_what_was_declared_is_refused(table):
    correlations = table[0].corr()
    for engine, matrix, message in (
        (Precomputed("sponge", days=250), table[0], "square and symmetric"),
        (Precomputed("sponge", days=250), 1 - correlations, "kind='distance'"),
        (Precomputed("sponge", days=250, kind="distance"), correlations, "Distances must be"),
        (Precomputed("sponge", days=5), correlations, "No 5 days"),
        (Precomputed("pca-ward-subperiods", days=250), correlations, "returns themselves"),
    ):
        with pytest.raises(ct.InputError, match=message):
            engine.fit(matrix)


def test_inside_skfolios_nested_clustering(table):
    optimisation = pytest.importorskip("skfolio.optimization")
    equal = optimisation.EqualWeighted()
    declared = Precomputed(Peers(), days=250, kind="distance")
    nested = optimisation.NestedClustersOptimization(equal, equal, clustering_estimator=declared, cv="ignore")

    nested.set_params(clustering_estimator__engine__k=4).fit(table[0])

    np.testing.assert_allclose(nested.weights_, 1 / 4 / np.bincount(table[1])[table[1]])


class ByColumns(ClusterMixin, BaseEstimator):
    def fit(self, returns):
        self.labels_ = cluster.KMeans(4, random_state=0).fit(returns.corr()).labels_


class ByDays:
    def fit(self, returns):
        self.labels_ = (returns.mean(axis=1) > 0).to_numpy()


def labels_in_a_run(engine, returns, days, seed=0):
    market, lookback = ct.Market((1 + returns).cumprod()), ct.Lookback(days=days)
    return ClusterJob(engine, lookback).fit(market.window(returns.index[-1], lookback), [seed])[0][seed]


@pytest.mark.parametrize("days", [60, 90, 91])
@pytest.mark.parametrize(
    "engine",
    [
        cluster.KMeans(4, n_init=3),
        cluster.AgglomerativeClustering(4),
        cluster.AgglomerativeClustering(4, metric="precomputed", linkage="average"),
        cluster.SpectralClustering(4, affinity="precomputed"),
        cluster.FeatureAgglomeration(4),
        GaussianMixture(4, covariance_type="spherical", n_init=3),
        make_pipeline(Normalizer(), cluster.KMeans(4, n_init=3)),
        ByColumns(),
    ],
    ids=lambda engine: type(engine).__name__,
)
def test_scikit_learns_clusterers_label_stocks_even_with_as_many_days(engine, days, table):
    assert ari(labels_in_a_run(engine, table[0], days), table[1]) == 1


def test_a_seed_reaches_inside_a_pipeline_and_leaves_the_users_own_alone(table):
    steps = make_pipeline(Normalizer(), cluster.KMeans(30))
    first, again, other = (labels_in_a_run(steps, table[0], 20, seed) for seed in (1, 1, 2))

    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert own_seed(steps) is None
    assert own_seed(steps.set_params(kmeans__random_state=7)) == 7


@pytest.mark.parametrize("days", [60, 90])
def test_an_engine_that_cannot_label_stocks_says_so(days, table):
    with pytest.raises(ct.InputError, match="labels the columns"):
        labels_in_a_run(ByDays(), table[0], days)
    with pytest.raises(ct.InputError, match="KMeans could not cluster 90 stocks"):
        labels_in_a_run(cluster.KMeans(500), table[0], days)


EXTREMES = (-1, 0, 1, 2, 1e-320, 1e-30, 1e-4, 0.5, 1e4, 1e308, 10**30, np.nan, True, None, "text", [1])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ENGINES.built_in)
def test_any_value_of_any_parameter_gives_labels_or_a_message(name):
    returns, truth = planted((8, 6, 4), days=30, market=1)
    fitted = 0
    for parameter in defaults_of(ENGINES.built_in[name]):
        for value in EXTREMES:
            with suppress(ct.InputError):
                engine = make_engine(name, **{parameter: value}).fit(returns, truth)
                assert np.isfinite(getattr(engine, "embedding_", 0)).all()
                fitted += engine.labels_.shape == (18,)
    assert fitted >= 4


@pytest.mark.parametrize("spec", ["sponge:tau=1e-30", "dynmsa:min_groups=11", "laplacian:min_divisor=1e308"])
def test_values_without_meaning_are_refused(spec):
    with pytest.raises(ct.InputError, match=spec.partition(":")[2].partition("=")[0]):
        make_engine(spec)


def test_clustering_does_not_wait_for_scikit_learn_to_load():
    program = (
        "import sys, clustertrader as ct; ct.backtest('statarb', ct.synthetic_market(20, 0.3), jobs=1);"
        "sys.exit('sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
