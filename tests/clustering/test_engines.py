from unittest.mock import Mock

import igraph
import leidenalg
import numpy as np
import pandas as pd
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.metrics import adjusted_rand_score as ari

import clustertrader as ct
from clustertrader.clustering import ENGINES, eigen, make_engine, ward
from clustertrader.clustering.correlation import cleaned_loadings, count_clusters, standardise
from clustertrader.clustering.dense_leiden import dense_leiden
from clustertrader.clustering.graphs import seeded_igraph
from clustertrader.clustering.kmeans import kmeans
from clustertrader.clustering.quality import intra_inter, mean_peer_correlation, purity
from clustertrader.clustering.residuals import residual_returns
from tests.toys import planted

EMBEDDINGS = ["spectral", "laplacian", "laplacian-sym", "laplacian-rw", "sponge", "sponge-sym"]


@pytest.mark.parametrize("market", [0.0, 0.7])
@pytest.mark.parametrize(
    "spec",
    [
        *EMBEDDINGS,
        "dynmsa",
        "dynmsa:backend=leidenalg",
        "leiden",
        "leiden:backend=leidenalg",
        "pca-ward:k=4",
        "pca-ward-subperiods:k=4",
        *(f"pca-ward:k={rule}" for rule in ("elbow", "silhouette", "gap")),
    ],
)
def test_engines_recover_planted_clusters(spec, market):
    returns, truth = planted(market=market)
    assert ari(make_engine(spec).fit(returns).labels_, truth) > 0.95


@pytest.mark.parametrize("name", ENGINES.built_in)
def test_engines_are_repeatable_and_follow_scikit_learns_protocol(name):
    noise = np.random.default_rng(1).normal(0, 0.01, (60, 40))
    engine, sectors = make_engine(name, seed=7), np.arange(40) % 4

    labels = engine.fit(noise, sectors).labels_

    assert labels.shape == (40,)
    assert np.array_equal(labels, clone(engine).fit(pd.DataFrame(noise), sectors).labels_)
    assert (np.diff(np.bincount(labels)) <= 0).all()


@pytest.mark.parametrize("start_groups", [1, 3, 12])
def test_dense_leiden_matches_igraph_on_a_graph_with_a_fringe(start_groups):
    random = np.random.default_rng(start_groups)
    truth = np.arange(300) % 4
    linked = np.triu(random.random((300, 300)) < np.where(truth[:, None] == truth, 0.6, 0.25), 1)
    linked[:, -3:] = False
    linked[-3, -2] = True  # a pair on its own, and a node without any edge
    linked |= linked.T
    graph, start = igraph.Graph.Adjacency(linked, "undirected"), np.arange(300) % start_groups
    start[-3:] = 0

    labels = dense_leiden(linked.astype("float32"), linked.sum(axis=0), start, np.arange(300) % 20, seed=0)

    with seeded_igraph(0):
        theirs = graph.community_leiden("modularity", initial_membership=start.tolist(), n_iterations=-1)
    assert graph.modularity(labels.tolist()) > theirs.modularity - 1e-4
    assert ari(labels[:-3], truth[:-3]) == 1
    assert np.flatnonzero(labels[:-1] == labels[-2]).tolist() == [297, 298]


def test_dense_leiden_lets_nodes_leave_for_communities_of_their_own():
    gains = np.eye(6) - 1
    gains[0, 1] = gains[1, 0] = 5

    labels = dense_leiden(gains, None, np.zeros(6, int), np.zeros(6, int), seed=0)

    assert ari(labels, [0, 0, 1, 2, 3, 4]) == 1


@pytest.mark.parametrize("spec", ["dynmsa", "dynmsa:threshold_step=1", "leiden"])
def test_the_route_for_dense_graphs_changes_no_more_than_a_seed_does(spec, monkeypatch):
    market = ct.synthetic_market(400, 1)
    returns = market.close.dropna(axis=1).pct_change()[1:100]
    returns -= (spec == "leiden") * returns.mean(axis=1).to_numpy()[:, None]

    def partitions(seeds):
        return [make_engine(spec, seed=seed).fit_predict(returns, market.sectors) for seed in seeds]

    plain, reseeded = partitions(range(5)), partitions(range(5, 10))
    module = f"clustertrader.clustering.{spec.partition(':')[0]}"
    monkeypatch.setattr(f"{module}.DENSE_EDGES", 5000)
    monkeypatch.setattr(f"{module}.dense_leiden", spy := Mock(wraps=dense_leiden))
    dense = partitions(range(5, 10))

    assert spy.called
    agreement = [np.mean([ari(one, other) for one in plain for other in others]) for others in (dense, reseeded)]
    assert agreement[0] > agreement[1] - 0.1


def signed_layers(returns):
    correlations = np.triu(np.corrcoef(returns.T), 1)
    return [igraph.Graph.Weighted_Adjacency((sign * correlations).clip(0), "upper") for sign in (1, -1)]


def signed_modularity(layers, labels, resolution=1.0):
    plus, minus = (sum(layer.es["weight"]) * layer.modularity(list(labels), "weight", resolution) for layer in layers)
    return plus - minus


@pytest.mark.parametrize("resolution", [0.7, 1.0, 1.5])
def test_leidens_pairwise_gains_add_up_to_signed_modularity(resolution):
    random = np.random.default_rng(0)
    returns = random.normal(size=(30, 20))
    gains = ct.clustering.Leiden(resolution=resolution)._gains(standardise(returns))

    for labels in random.integers(4, size=(10, 20)):
        expected = signed_modularity(signed_layers(returns), labels, resolution)
        assert gains[labels[:, None] == labels].sum() / 2 == pytest.approx(expected)


@pytest.mark.parametrize("backend", ["igraph", "leidenalg"])
def test_leiden_does_as_well_on_noise_as_leidenalg_does_with_two_layers(backend):
    ratios = []
    for seed in range(20):
        returns = np.random.default_rng(seed).normal(size=(60, 80))
        layers, optimiser = signed_layers(returns), leidenalg.Optimiser()
        theirs = [leidenalg.RBConfigurationVertexPartition(layer, weights="weight") for layer in layers]
        optimiser.set_rng_seed(seed)
        optimiser.optimise_partition_multiplex(theirs, layer_weights=[1, -1])
        ours = ct.clustering.Leiden(backend=backend, seed=seed).fit_predict(returns)
        ratios.append(signed_modularity(layers, ours) / signed_modularity(layers, theirs[0].membership))
    assert np.mean(ratios) > 0.98


def test_the_seed_matters_where_there_is_no_structure():
    noise = np.random.default_rng(1).normal(0, 0.01, (60, 80))
    assert ari(*(ct.clustering.Sponge(k=8, seed=seed).fit(noise).labels_ for seed in (0, 1))) < 0.9


def dense_problem(name, correlations, k, tau=1.0):
    """Each method's eigenpairs straight from its formula, in double precision."""
    plus, minus, identity = correlations.clip(min=0), (-correlations).clip(min=0), np.eye(len(correlations))

    def degrees(matrix):
        return np.diag(matrix.sum(axis=1))

    def normal(matrix, by=None):
        scale = np.sqrt(np.linalg.pinv(degrees(matrix if by is None else by), hermitian=True).clip(min=0))
        return scale @ matrix @ scale

    left, right, count = {
        "spectral": (-normal(plus + minus), identity, k),
        "laplacian": (identity - normal(plus) + normal(minus), identity, k),
        "laplacian-sym": (identity - normal(correlations, plus + minus), identity, k),
        "laplacian-rw": (degrees(plus + minus) - correlations, degrees(plus + minus), k),
        "sponge": (degrees(plus) - plus + tau * degrees(minus), degrees(minus) - minus + tau * degrees(plus), k - 1),
        "sponge-sym": ((1 + tau) * identity - normal(plus), (1 + tau) * identity - normal(minus), k - 1),
    }[name]
    values, vectors = scipy.linalg.eigh(left, right, subset_by_index=[0, count - 1])
    return -values if name == "spectral" else values, vectors


def assert_matches_dense(name, returns, k, monkeypatch, **options):
    monkeypatch.setattr(eigen, "eigh", None)  # the fast solver must not fall back
    engine = make_engine(name, k=k, **options).fit(returns)
    values, vectors = dense_problem(name, np.corrcoef(returns.T), k, **options)

    np.testing.assert_allclose(engine.eigenvalues_, values, atol=1e-5)
    expected = vectors * engine.weights(values)
    gram, found = expected @ expected.T, engine.embedding_ @ engine.embedding_.T
    assert np.linalg.norm(found - gram) < 0.02 * np.linalg.norm(gram)


@pytest.mark.parametrize("market", [0.0, 2.0])
@pytest.mark.parametrize("name", EMBEDDINGS)
def test_fast_eigensolver_agrees_with_a_dense_one(name, market, monkeypatch):
    assert_matches_dense(name, planted((60, 50, 40, 30, 20), days=60, market=market)[0], 5, monkeypatch)


@pytest.mark.parametrize("name", ["sponge", "sponge-sym"])
def test_sponge_with_another_tau(name, monkeypatch):
    assert_matches_dense(name, planted((60, 50, 40, 30, 20), days=60)[0], 5, monkeypatch, tau=0.6)


@pytest.mark.parametrize("date", ["2019-06-03", "2020-03-31", "2022-09-01"])
@pytest.mark.parametrize("name", EMBEDDINGS)
def test_fast_eigensolver_on_real_residuals(name, date, statarb, monkeypatch):
    returns = residual_returns(statarb.window(date, ct.Lookback(days=60)), "capm")
    assert_matches_dense(name, returns, count_clusters(standardise(returns), "mp"), monkeypatch)


@pytest.mark.parametrize("name", ENGINES.built_in)
def test_constant_duplicate_and_missing_columns_do_not_break_an_engine(name):
    returns = planted((40, 30), days=60)[0]
    returns[:, 0], returns[:, 1], returns[5, 3] = 0, returns[:, 2], np.nan
    assert make_engine(name).fit(returns, np.arange(70) % 3).labels_.shape == (70,)


def test_kmeans_does_as_well_as_scikit_learns():
    points = np.random.default_rng(0).normal(size=(400, 6))
    ours = [kmeans(points, 8, seed) for seed in range(15)]
    theirs = [KMeans(8, n_init=1, random_state=seed).fit(points).inertia_ for seed in range(15)]

    labels, inertia = ours[0]
    assert inertia == pytest.approx(sum(points[labels == c].var(axis=0).sum() * (labels == c).sum() for c in range(8)))
    assert np.mean([inertia for _, inertia in ours]) == pytest.approx(np.mean(theirs), rel=0.01)
    assert kmeans(points, 8, 0, starts=10)[1] < inertia


@pytest.mark.parametrize("days", [40, 250])
def test_cleaning_and_counts_match_the_full_decomposition(days):
    returns = planted(days=days)[0]
    values, vectors = np.linalg.eigh(np.corrcoef(returns.T))
    low, high = (1 - np.sqrt(90 / days)) ** 2, (1 + np.sqrt(90 / days)) ** 2
    noise = (values >= low) & (values <= high)

    cleaned = vectors * np.where(noise, values[noise].mean(), values) @ vectors.T
    loadings = cleaned_loadings(standardise(returns))
    np.testing.assert_allclose(loadings @ loadings.T, cleaned, atol=1e-9)
    assert count_clusters(standardise(returns), "mp") == (values > high).sum()
    assert count_clusters(standardise(returns), "variance") == PCA(0.9).fit(standardise(returns)).n_components_


@given(st.integers(0, 10_000))
def test_intra_and_inter_follow_the_papers_sums(seed):
    random = np.random.default_rng(seed)
    returns, labels = random.normal(size=(30, 12)), np.array([0, 0, 1, 2, *random.integers(0, 2, 8)])
    matrix = np.corrcoef(returns.T)
    blocks = {(a, b): matrix[np.ix_(labels == a, labels == b)] for a in range(3) for b in range(a, 3)}
    intra = [
        block[np.triu_indices(len(block), 1)].mean() for (a, b), block in blocks.items() if a == b and len(block) > 1
    ]
    inter = [block.mean() for (a, b), block in blocks.items() if a != b]

    assert intra_inter(standardise(returns), labels) == pytest.approx((np.mean(intra), np.mean(inter)))
    assert mean_peer_correlation(standardise(returns), labels)[0] == pytest.approx(blocks[0, 0][0, 1:].mean())


def test_purity_by_hand():
    assert purity([0, 0, 0, 1, 1], ["a", "a", "b", "b", "b"]) == 0.8


def test_dynmsa_moves_a_mislabelled_stock_and_leaves_an_edgeless_one_with_its_sector():
    returns, truth = planted()
    sectors = truth.copy()
    sectors[0] = (truth[0] + 1) % 4
    returns[:, 1] = np.random.default_rng(5).normal(0, 0.01, len(returns))

    engine = ct.clustering.DynMSA(threshold_step=0.5).fit(returns, sectors)

    assert engine.started_from_ == "sectors"
    assert engine.threshold_ == 0.5
    assert ari(engine.labels_, truth) == 1
    assert ct.clustering.DynMSA().fit(returns).started_from_ == "pca-ward"


def test_the_spectral_step_is_kept_only_where_it_raises_the_objective(monkeypatch):
    monkeypatch.setattr(ct.clustering.DynMSA, "_leiden", lambda self, graph, start, seed: start)
    returns, truth = planted((4,) * 7, days=500)
    scattered = np.where(truth == 0, -1, np.arange(28))  # one cluster whole, the rest in singletons

    engine = ct.clustering.DynMSA().fit(returns, scattered)

    assert len(set(engine.leiden_labels_)) == 25
    assert ari(engine.labels_, truth) > 0.8
    assert ari(engine.fit(returns, truth).labels_, truth) == 1
    assert ari(ct.clustering.DynMSA(spectral_step=False).fit(returns, scattered).labels_, scattered) == 1


def test_pca_ward_matches_scikit_learn_and_drops_illiquid_stocks():
    returns = planted(seed=2, market=0.5)[0]
    scores = standardise(np.log1p(returns))
    pca = PCA().fit(scores)
    loadings = pca.components_[pca.singular_values_**2 > 1].T

    engine = ct.clustering.PCAWard(k=7).fit(returns)

    assert ari(engine.labels_, AgglomerativeClustering(7).fit(loadings).labels_) == 1
    squares = sum(loadings[engine.labels_ == c].var(axis=0).sum() * (engine.labels_ == c).sum() for c in range(7))
    assert ward.within_squares(engine.linkage_, 7)[-1] == pytest.approx(squares)
    returns[20:30, 0] = returns[20:29, 1] = 0
    assert np.flatnonzero(engine.fit(returns).labels_ == -1).tolist() == [0]


def test_a_random_cluster_follows_its_ticker():
    returns = pd.DataFrame(planted()[0]).add_prefix("T")
    whole, part = (ct.clustering.Random().fit(table).labels_ for table in (returns, returns.iloc[:, 10:]))
    assert ari(whole[10:], part) == 1
    assert ari(whole, ct.clustering.Random(seed=1).fit(returns).labels_) < 0.1


@pytest.mark.parametrize(("model", "count"), [("capm", 1), ("ff3", 3), ("ff5", 5)])
def test_factor_residuals_match_a_regression(model, count, small):
    names = ["Mkt-RF", "SMB", "HML", "RMW", "CMA", "RF"]
    factors = pd.DataFrame(np.random.default_rng(0).normal(0, 0.01, (len(small.dates), 6)), small.dates, names)
    window = ct.Market(small.close, factors=factors).window(small.dates[100], ct.Lookback(days=60))
    known = factors.loc[window.returns.index].to_numpy()
    excess = window.return_values - known[:, -1:]

    fit = LinearRegression().fit(known[:, :count], excess)

    np.testing.assert_allclose(residual_returns(window, model), excess - known[:, :count] @ fit.coef_.T, atol=1e-12)


def test_pca_residuals_lack_the_leading_components(small):
    window = small.window(small.dates[100], ct.Lookback(days=60))
    leading = PCA(2).fit_transform(standardise(window.return_values))
    np.testing.assert_allclose(leading.T @ standardise(residual_returns(window, "pca", 2)), 0, atol=1e-9)
