import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from sklearn.metrics import adjusted_rand_score

import clustertrader as ct
from clustertrader.clustering.states import epochs, markov
from clustertrader.clustering.states.model import MarketStates


def two_regimes(days=120, stocks=12):
    """Calm, then a market factor, then calm again."""
    random = np.random.default_rng(0)
    stormy = (np.arange(3 * days) // days == 1)[:, None]
    return 0.01 * (random.normal(size=(3 * days, stocks)) + 3 * stormy * random.normal(size=(3 * days, 1)))


def plain_matrices(returns, exponent):
    for first in range(len(returns) - 19):
        with np.errstate(invalid="ignore", divide="ignore"):
            matrix = np.corrcoef(returns[first : first + 20].T)
        np.fill_diagonal(matrix, np.nan)
        yield np.sign(matrix) * np.abs(matrix) ** (1 + exponent)


@pytest.mark.parametrize("exponent", [0, 0.5])
def test_guhr_matrices_match_a_corrcoef_loop_without_still_or_missing_stocks(exponent):
    returns, sectors = two_regimes(20), np.arange(12) % 3
    returns[10:45, 0], returns[30, 1] = 0, np.nan
    expected = [
        [[np.nanmean(matrix[np.ix_(sectors == a, sectors == b)]) for a in range(3)] for b in range(3)]
        for matrix in plain_matrices(returns, exponent)
    ]

    matrices, overall = epochs.guhr_matrices(returns, sectors, 20, exponent)

    np.testing.assert_allclose(matrices, expected, atol=1e-6)
    np.testing.assert_allclose(overall, [np.nanmean(matrix) for matrix in plain_matrices(returns, exponent)], atol=1e-6)


@pytest.mark.parametrize("exponent", [0, 0.5])
def test_pearson_points_keep_the_distances_between_full_matrices(exponent, monkeypatch):
    monkeypatch.setattr(epochs, "PAIR_BLOCK_NUMBERS", 2500)  # several blocks
    returns = two_regimes(20)
    full = np.array([matrix[np.triu_indices(12, 1)] for matrix in plain_matrices(returns, exponent)])

    model = MarketStates(k=2, variant="pearson", exponent=exponent).fit(returns, np.zeros(12, int))

    np.testing.assert_allclose(pdist(model.points_), pdist(full), atol=1e-3)
    np.testing.assert_allclose(
        model.state_matrix(1)[np.triu_indices(12, 1)], full[model.labels_ == 1].mean(axis=0), atol=1e-5
    )


def test_inner_products_of_many_stocks_are_those_of_the_full_matrices(monkeypatch):
    monkeypatch.setattr(epochs, "PAIR_BLOCK_NUMBERS", 2500)
    monkeypatch.setattr(epochs, "_over_stocks", None)
    returns = np.random.default_rng(0).normal(size=(30, 40))
    returns[10, 3], returns[:12, 5] = np.nan, 0
    pairs = np.triu_indices(40, 1)
    full = [pd.DataFrame(returns[day : day + 4]).corr(min_periods=4).fillna(0).to_numpy()[pairs] for day in range(27)]

    np.testing.assert_allclose(epochs.pearson_inner_products(returns, 4), np.inner(full, full), atol=1e-3)


@pytest.mark.parametrize("variant", ["guhr", "pearson"])
def test_planted_regimes_are_found_and_ordered_by_correlation(variant):
    model = MarketStates(k=2, variant=variant).fit(two_regimes(), np.arange(12) % 3)
    inside = np.r_[0:100, 120:220, 240:340]

    assert adjusted_rand_score(model.labels_[inside], inside // 120 == 1) == 1
    assert model.labels_[150] == 1
    assert abs(np.corrcoef(model.scaling_map()[:, 0], model.mean_correlation_)[0, 1]) > 0.99


def test_transitions_and_the_stationary_distribution_by_hand():
    matrix = markov.transition_matrix(np.array([0, 0, 0, 1, 1, 0, 0, 1, 0]), 2)
    np.testing.assert_allclose(matrix, [[3 / 5, 2 / 5], [2 / 3, 1 / 3]])
    np.testing.assert_allclose(markov.stationary_distribution(matrix), [5 / 8, 3 / 8])


def test_the_markov_test_rejects_memory_and_seldom_a_true_chain():
    def chain(seed, lag):
        random, states = np.random.default_rng(seed), [0, 1]
        for _ in range(200):
            states.append(states[-lag] if random.random() < 0.6 else random.integers(3))
        return np.array(states)

    true_chains = [markov.markov_test(chain(seed, 1), 3, draws=99).p_value for seed in range(30)]

    assert np.mean(np.less(true_chains, 0.05)) <= 0.1
    assert 0.3 < np.mean(true_chains) < 0.7
    assert all(markov.markov_test(chain(seed, 2), 3, draws=99).p_value < 0.05 for seed in range(5))


def test_the_search_picks_the_least_spread(small):
    study = ct.states(small, search=True, n_init=5)
    best = study.search.sort_values("spread").iloc[0]
    assert (study.model.k, study.model.exponent) == (best["k"], best["exponent"])
    assert study.search["k"].min() == 4
