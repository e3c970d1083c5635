"""DynMSA's shortcut on its lowest thresholds, against Leiden on every graph."""

import numpy as np
import pytest

from clustertrader.clustering import DynMSA, dynmsa
from tests.toys import planted


def fit(returns, monkeypatch, crowded_edges, **parameters):
    """The engine, and how many graphs Leiden ran on."""
    runs, leiden = [], DynMSA._leiden
    with monkeypatch.context() as patched:
        patched.setattr(dynmsa, "CROWDED_EDGES", crowded_edges)
        patched.setattr(DynMSA, "_leiden", lambda *arguments: runs.append(1) or leiden(*arguments))
        return DynMSA(**parameters).fit(returns, sectors=np.arange(returns.shape[1]) % 7), len(runs)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("sizes", "market"), [((60, 50), 0.0), ((40, 40, 30), 1.0), ((12,) * 10, 2.0), ((110,), 0.0)])
@pytest.mark.parametrize("step", [0.05, 0.3, 1])
def test_the_winner_is_the_same(seed, sizes, market, step, monkeypatch):
    returns = planted(sizes, days=80, seed=seed, market=market)[0]

    ours, plain = (fit(returns, monkeypatch, edges, threshold_step=step)[0] for edges in (0, np.inf))

    assert ours.threshold_ == plain.threshold_
    np.testing.assert_array_equal(ours.labels_, plain.labels_)


def test_a_strong_market_spares_leiden_some_graphs(monkeypatch):
    returns = planted((12,) * 10, days=80, market=2.0)[0]

    assert fit(returns, monkeypatch, 0)[1] < fit(returns, monkeypatch, np.inf)[1]


@pytest.mark.parametrize(
    ("edges", "is_crowded"), [([(0, 50), (1, 51)], True), ([(0, 50)], False), ([(0, 1), (0, 50)], False)]
)
def test_a_stock_or_a_pair_that_stands_apart_gets_all_of_leiden(edges, is_crowded):
    matrix = 0.5 - 0.5 * np.eye(300)
    matrix[:2] = matrix[:, :2] = 0
    for first, second in edges:
        matrix[first, second] = matrix[second, first] = 0.5

    assert dynmsa._is_crowded(matrix, 0.1) == is_crowded
