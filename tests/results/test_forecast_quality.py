import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from clustertrader.results.forecast_quality import ForecastQuality


def quality(scores, returns, labels=None, every=1):
    """Row t of `scores` is filled at the price from which row t of `returns` runs."""
    prices = np.cumprod(np.vstack([np.ones(returns.shape[1]), 1 + returns]), axis=0)
    rows = np.arange(0, len(scores), every)
    labels = None if labels is None else np.tile(labels, (len(rows), 1))
    return ForecastQuality(pd.DataFrame(scores[rows]), labels, prices, rows, 252)


def test_rank_ic_is_spearmans_with_ties_and_gaps():
    random = np.random.default_rng(0)
    scores, returns = random.normal(size=(30, 40)).round(), random.normal(0, 0.01, (30, 40))
    scores[random.random(scores.shape) < 0.1] = np.nan
    labels = np.append(np.arange(38) % 4, [4, -1])
    found = quality(scores, returns, labels)
    for day in range(29):
        table = pd.DataFrame({"score": scores[day], "next": returns[day]}).dropna()
        assert found.rank_ic["raw"][day] == pytest.approx(spearmanr(table).statistic)
        table = table[table.index < 38]
        relative = (table - table.groupby(labels[table.index]).transform("mean")).round(12)
        assert found.rank_ic["within_clusters"][day] == pytest.approx(spearmanr(relative).statistic, abs=0.01)
    five_days = [spearmanr(scores[t], (1 + returns[t : t + 5]).prod(axis=0), nan_policy="omit")[0] for t in range(26)]
    assert found.by_horizon["raw"][5] == pytest.approx(np.mean(five_days))
    assert 63 not in found.by_horizon.index and np.isnan(found.by_horizon["raw_low"][5])


@pytest.mark.parametrize("every", [1, 2])
def test_quantiles_by_hand(every):
    scores = np.tile(np.arange(10.0), (20, 1))
    returns = np.zeros((20, 10))
    returns[::2, 8:] = 0.01  # the top fifth gains 1% in two sessions, and the mean stock 0.2%
    found = quality(scores, returns, every=every).by_quantile["raw"]
    np.testing.assert_allclose(found, 126 * np.array([-0.002] * 4 + [0.008]), rtol=0.06 if every == 1 else 1e-9)


def test_a_bet_on_clusters_has_no_skill_within_them():
    random = np.random.default_rng(1)
    labels = np.arange(60) % 6
    moves = random.normal(0, 0.02, (300, 6))[:, labels]
    scores, returns = (moves + random.normal(0, 0.01, moves.shape) for _ in range(2))
    first = quality(scores, returns, labels).by_horizon.loc[1]
    assert first["raw_low"] > 0.6 and first["within_clusters_low"] < 0 < first["within_clusters_high"]


def test_intervals_of_a_slow_worthless_forecast_cover_zero():
    covered = []
    for seed in range(40):
        random = np.random.default_rng(seed)
        found = quality(np.tile(random.normal(size=10), (500, 1)), random.normal(0, 0.01, (500, 10))).by_horizon.loc[10]
        covered.append(found["raw_low"] < 0 < found["raw_high"])
    assert np.mean(covered) >= 0.85
