from itertools import combinations

import numpy as np
import pytest
import scipy.stats

from clustertrader.results import inference


def noise(seed, sessions=1000, runs=30):
    return np.random.default_rng(seed).normal(0, 0.01, (sessions, runs))


def test_the_deflated_sharpe_ratio_of_the_published_example():
    """Bailey and Lopez de Prado (2014): a yearly 2.5 over 1,250 days, the best of 100 with variance 1/2."""
    hurdle = inference.expected_best_sharpe(0.5 / 250, 100)
    assert hurdle == pytest.approx(0.1132, abs=1e-4)
    assert inference.probabilistic_sharpe(2.5 / 250**0.5, hurdle, 1250, -3, 10) == pytest.approx(0.9004, abs=1e-4)


def test_the_deflated_sharpe_ratio_from_returns():
    returns = np.random.default_rng(0).standard_t(4, (500, 10)) * 0.01 + 0.001
    ratios, chosen = returns.mean(axis=0) / returns.std(axis=0, ddof=1), returns[:, 3]
    hurdle = inference.expected_best_sharpe(ratios.var(ddof=1), 10)
    moments = scipy.stats.skew(chosen), scipy.stats.kurtosis(chosen, fisher=False)
    assert inference.deflated_sharpe(returns, 3) == pytest.approx(
        inference.probabilistic_sharpe(ratios[3], hurdle, 500, *moments)
    )


@pytest.mark.parametrize("runs", [2, 7, 12])
def test_overfitting_probability_matches_the_papers_steps_taken_literally(runs):
    returns = noise(runs, 243, runs) + np.linspace(0, 0.001, runs)
    parts, logits = np.array_split(returns, 8), []
    for chosen in combinations(range(8), 4):
        inside, outside = (
            np.vstack([p for i, p in enumerate(parts) if (i in chosen) == side]) for side in (True, False)
        )
        best = np.argmax(inside.mean(axis=0) / inside.std(axis=0))
        rank = scipy.stats.rankdata(outside.mean(axis=0) / outside.std(axis=0))[best] / (runs + 1)
        logits.append(np.log(rank / (1 - rank)))
    assert inference.overfitting_probability(returns, 8) == np.mean(np.less_equal(logits, 0))


def test_pure_noise_shows_no_edge_and_a_planted_one_is_found():
    deflated, overfit, forward = [], [], []
    for returns in map(noise, range(20)):
        deflated.append(inference.deflated_sharpe(returns, inference.sharpes(returns).argmax()))
        overfit.append(inference.overfitting_probability(returns, 10))
        forward.append(inference.sharpes(returns[np.arange(252, 1000), inference.walk_forward(returns, 252, 63)]))
    assert max(deflated) < 0.95
    assert np.mean(overfit) == pytest.approx(0.5, abs=0.1)
    assert np.mean(forward) * 252**0.5 == pytest.approx(0, abs=0.3)

    returns = noise(0)
    returns[:, 4] += 0.003
    assert inference.deflated_sharpe(returns, 4) > 0.95
    assert inference.overfitting_probability(returns) < 0.01
    assert set(inference.walk_forward(returns, 252, 63)) == {4}


def test_walk_forward_picks_use_the_past_alone():
    returns = noise(1)
    changed = np.vstack([returns[:504], noise(2)[504:] * 9])
    first, second = (inference.walk_forward(table, 252, 63) for table in (returns, changed))
    assert np.array_equal(first[: 504 + 63 - 252], second[: 504 + 63 - 252])
    assert not np.array_equal(first, second)


def test_the_interval_has_the_textbook_width():
    """For normal returns with correlation r and no edge, the difference has variance 2 (1 - r) / sessions."""
    triples = (noise(seed, runs=3).T for seed in range(100))
    intervals = [inference.sharpe_difference(common + first, common + second) for common, first, second in triples]
    assert np.mean([gap.high - gap.low for gap in intervals]) == pytest.approx(2 * 1.96 / 1000**0.5, rel=0.06)


def test_the_interval_covers_95_percent_of_short_fat_tailed_samples():
    pairs = 0.01 * (np.random.default_rng(0).standard_t(4, (6000, 2, 120)) / 2**0.5 + [[0.1], [0.03]])
    intervals = [inference.sharpe_difference(*pair) for pair in pairs]
    assert 0.94 <= np.mean([gap.low <= 0.07 <= gap.high for gap in intervals]) <= 0.96


def test_the_interval_is_finite_for_equal_flat_and_nearly_flat_returns():
    returns, flat = noise(0, 200, 1)[:, 0], np.full(200, -1e-4)
    assert inference.sharpe_difference(returns, returns) == (0, 0, 0)
    assert inference.sharpe_difference(returns, flat).estimate == pytest.approx(returns.mean() / returns.std(ddof=1))
    once = inference.sharpe_difference(np.append(flat[1:], 0.05), returns)
    assert -1 < once.low < once.estimate < once.high < 1


def test_the_interval_widens_for_returns_that_come_in_runs():
    first, second = noise(0, runs=2).T
    smooth = np.convolve(first, np.ones(5), "same")
    plain, runs = (inference.sharpe_difference(series, second) for series in (first, smooth))
    assert runs.high - runs.low > 1.4 * (plain.high - plain.low)
