"""The routes for more than `WIDE` stocks, against dense solvers and the routes for fewer."""

import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import pdist
from sklearn.metrics import adjusted_rand_score as ari

import clustertrader as ct
from clustertrader.clustering import dense_leiden, dynmsa, eigen, make_engine, spectral, ward
from clustertrader.clustering.correlation import WIDE, standardise
from tests.clustering.test_engines import EMBEDDINGS, dense_problem
from tests.toys import planted


def count_as_wide(monkeypatch, stocks=100):
    for module in (dense_leiden, dynmsa, eigen, spectral, ward):
        monkeypatch.setattr(module, "WIDE", stocks)


@pytest.mark.parametrize("stocks", [WIDE + 1, 9 * eigen.STRIP_ROWS])
def test_strips_multiply_as_the_whole_matrix_does(stocks):
    random = np.random.default_rng(0)
    scores, vectors = standardise(random.normal(size=(20, stocks))), random.normal(size=(3, stocks))
    graph, whole = eigen.SignedGraph(scores, float), np.maximum(-scores.T @ scores, 0)

    np.testing.assert_allclose(graph.negative(vectors), vectors @ whole, atol=1e-10)
    np.testing.assert_allclose(graph.negative_degrees, whole.sum(axis=0))


@pytest.mark.parametrize("market", [0.0, 2.0])
@pytest.mark.parametrize("name", EMBEDDINGS)
def test_eigenpairs_agree_with_a_dense_solvers(name, market, monkeypatch):
    count_as_wide(monkeypatch)
    monkeypatch.setattr(eigen, "eigh", None)  # the fast solver must not fall back
    returns = planted((90, 70, 60, 50, 30), days=60, market=market)[0]

    engine = make_engine(name, k=5).fit(returns)

    values, vectors = dense_problem(name, np.corrcoef(returns.T), 5)
    np.testing.assert_allclose(engine.eigenvalues_, values, atol=1e-3)
    cosines = np.linalg.svd(np.linalg.qr(vectors)[0].T @ np.linalg.qr(engine.embedding_)[0])[1]
    assert cosines.min() > 0.99


def test_the_ward_tree_is_scipys():
    points = np.random.default_rng(0).standard_t(3, size=(WIDE + 30, 8))
    points[7] = points[400]
    expected = linkage(pdist(points), "ward")

    tree = ward.grow([points])

    np.testing.assert_allclose(ward.euclidean(points), pdist(points), atol=1e-6)
    np.testing.assert_array_equal(tree[:, [0, 1, 3]], expected[:, [0, 1, 3]])
    np.testing.assert_allclose(tree[:, 2], expected[:, 2], atol=1e-6)


@pytest.mark.parametrize("sizes", [(255, 255, 90), (256, 1, 343), (600,)])
def test_flags_are_counted_past_a_byte(sizes):
    labels = np.random.default_rng(0).permutation(np.repeat(np.arange(len(sizes)), sizes))
    flags = np.column_stack([np.ones(600, bool), np.arange(600) % 3 == 0]).astype("uint8")

    counts = [flags[labels == label].sum(axis=0) for label in range(len(sizes))]
    np.testing.assert_array_equal(dense_leiden._summed(flags, labels), counts)


@pytest.mark.parametrize("spec", ["dynmsa:threshold_step=1", "dynmsa:threshold_step=0.2,clean=false"])
def test_dynmsa_changes_no_more_than_by_a_seed(spec, monkeypatch):
    market = ct.synthetic_market(400, 1)
    returns = market.close.dropna(axis=1).pct_change()[1:100]

    def partitions(seeds):
        return [make_engine(spec, seed=seed).fit_predict(returns, market.sectors) for seed in seeds]

    plain, reseeded = partitions(range(4)), partitions(range(4, 8))
    count_as_wide(monkeypatch)
    monkeypatch.setattr(dynmsa, "DENSE_EDGES", 5000)
    wide = partitions(range(4, 8))

    agreement = [np.mean([ari(one, other) for one in plain for other in others]) for others in (wide, reseeded)]
    assert agreement[0] > agreement[1] - 0.1
