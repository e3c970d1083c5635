import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from clustertrader import InputError
from clustertrader.clustering import Peers
from clustertrader.clustering.robust import leading_factors, robust_scores
from clustertrader.clustering.scores import next_correlation, stability
from tests.risk.planted import planted_returns


def test_robust_scores_follow_their_recipe():
    returns = np.random.default_rng(0).standard_t(4, (200, 40))
    values = (returns - returns.mean(axis=0)) / returns.std(axis=0)
    values = (values / np.sqrt((values**2).mean(axis=1, keepdims=True))).clip(-4, 4)
    scores = robust_scores(returns)
    np.testing.assert_allclose(scores.T @ scores, np.corrcoef(values.T), atol=1e-5)


def test_a_crash_counts_as_one_day():
    returns = np.random.default_rng(0).normal(0, 0.01, (300, 20))
    returns[100] = -0.2
    scores = robust_scores(returns)
    apart = ~np.eye(20, dtype=bool)
    assert np.corrcoef(returns.T)[apart].mean() > 0.5
    assert abs((scores.T @ scores)[apart].mean()) < 0.02


def test_leading_factors_match_a_dense_solver():
    scores = robust_scores(planted_returns(groups=5)[0])
    exact, found = np.linalg.svd(scores)[0][:, :5], leading_factors(scores, 5)
    assert abs(exact[:, 0] @ found[:, 0]) > 0.9999
    assert np.linalg.svd(exact.T @ found)[1].min() > 0.999


def test_peers_finds_planted_groups_through_bad_prices_and_gaps():
    returns, truth, _ = planted_returns()
    returns[50, :40:3], returns[300], returns[:250, ::7] = 30, -0.3, np.nan
    assert adjusted_rand_score(truth, Peers().fit(returns).labels_) == 1


def test_the_order_of_stocks_changes_nothing():
    returns = planted_returns(cluster=0.25)[0]
    order = np.random.default_rng(1).permutation(returns.shape[1])
    assert adjusted_rand_score(Peers().fit(returns).labels_[order], Peers().fit(returns[:, order]).labels_) == 1


def test_moves_improve_on_the_tree():
    returns, truth, _ = planted_returns(cluster=0.25)
    tree, settled = (adjusted_rand_score(truth, Peers(moves=moves).fit(returns).labels_) for moves in (0, 5))
    assert settled > tree


def test_the_cluster_count():
    returns = planted_returns()[0]
    assert [Peers(**given).fit(returns).labels_.max() + 1 for given in ({}, {"size": 30}, {"k": 3})] == [10, 4, 3]
    with pytest.raises(InputError, match="Too few stocks"):
        Peers(k=121).fit(returns)


def test_next_correlation_against_plain_regressions():
    returns = planted_returns(days=63, groups=3, size=3)[0]
    labels = np.array([0, 0, 0, 1, 1, 2, -1, -1, 1])
    market = returns.mean(axis=1)
    residuals = np.array([stock - np.polyval(np.polyfit(market, stock, 1), market) for stock in returns.T])
    residuals /= residuals.std(axis=1, keepdims=True)
    mates = {0: [1, 2], 1: [0, 2], 2: [0, 1], 3: [4, 8], 4: [3, 8], 8: [3, 4]}
    total = sum(np.corrcoef(residuals[stock], residuals[others].sum(axis=0))[0, 1] for stock, others in mates.items())
    assert next_correlation(returns, labels) == pytest.approx(total / 9)
    delisted = np.column_stack([returns, np.r_[0.1, -0.1, [np.nan] * 61]])
    assert next_correlation(delisted, np.append(labels, 0)) == pytest.approx(total / 9)


@pytest.mark.parametrize("seed", range(5))
def test_stability_is_the_adjusted_rand_index_of_placed_stocks(seed):
    random = np.random.default_rng(seed)
    before = random.integers(-1, 6, 80)
    after = np.where(random.random(80) < 0.3, random.integers(-1, 9, 80), before)
    placed = (before >= 0) & (after >= 0)
    assert stability(before, after) == pytest.approx(adjusted_rand_score(before[placed], after[placed]))


def test_peers_predict_better_than_sub_industries(data, sp500):
    import pandas as pd

    returns = sp500.close.loc["2019":"2021-03"].dropna(axis=1).pct_change().iloc[1:]
    industries = pd.read_csv(data / "sp500/sectors.csv", index_col="ticker")["sub_industry"].reindex(returns.columns)
    past, future = returns[:-63], returns[-63:].to_numpy()
    assert next_correlation(future, Peers().fit(past).labels_) > next_correlation(future, pd.factorize(industries)[0])
