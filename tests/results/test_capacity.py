import numpy as np
import pytest

import clustertrader as ct
from clustertrader.signals import FixedWeights


@pytest.fixture(scope="module")
def market():
    made = ct.synthetic_market(20, 0.6, seed=1)
    close = made.close.dropna(axis=1)
    traded = close * 0 + 2e8
    traded.iloc[:, 3] = 1e7
    return ct.Market(close, fields={"traded_value": traded})


def foresight(market, sign=1):
    """Weekly, with a noisy view of the week to come."""
    coming = (market.close.shift(-6) / market.close.shift(-1)).rank(axis=1)[:-6:5]
    ranks = (coming + np.random.default_rng(0).normal(0, 15, coming.shape)).rank(axis=1)
    return FixedWeights(sign * ranks.sub(ranks.mean(axis=1), axis=0) / 80)


class Halved:
    """A step that reads the account."""

    def apply(self, targets, window, holdings):
        return (targets + holdings.weights) / 2 if holdings.equity > 5e6 else targets


@pytest.mark.parametrize("settings", [{}, {"band": 0.01, "min_fee": 1}, {"steps": [Halved()]}])
def test_each_row_equals_a_full_rerun(settings, market):
    table = ct.backtest(foresight(market), market, **settings).capacity

    assert table["cash"].iloc[[0, -1]].tolist() == [1e4, 1e9]
    for cash, net_return, sharpe in table.itertuples(index=False):
        net = ct.backtest(foresight(market), market, cash=cash, **settings).metrics["net"]
        assert (net_return, sharpe) == pytest.approx((net["cagr"], net["sharpe"]), abs=1e-9)


def test_the_edge_halves_and_is_gone_where_it_is_said_to(market):
    limits = ct.backtest(foresight(market), market, max_participation=None, cash=1e7).capacity_limits
    halved, gone = (
        ct.backtest(foresight(market), market, max_participation=None, cash=cash).metrics["net"]["cagr"]
        for cash in (limits.halves_at, limits.gone_at)
    )
    assert (halved / limits.full_edge, gone / limits.full_edge) == pytest.approx((0.5, 0), abs=0.03)
    assert limits.binding.index[0] == market.tickers[3]
    assert f"{market.tickers[3]}, " in limits.sentence


def test_a_loser_has_no_capacity_and_a_market_without_traded_value_no_figure(market):
    limits = ct.backtest(foresight(market, -1), market).capacity_limits
    assert (limits.halves_at, limits.gone_at) == (None, None)
    assert "no capacity" in limits.sentence
    assert ct.backtest(foresight(market), ct.Market(market.close)).capacity is None


def test_the_benchmark_has_no_lead_over_itself_at_any_size(market):
    assert "no capacity" in ct.backtest("equal-weight", market, cash=1e8).capacity_limits.sentence


def test_an_optimiser_decides_anew_at_each_size_on_the_scores_that_it_had(monkeypatch):
    close = ct.synthetic_market(20, 1.15, seed=1).close.dropna(axis=1)
    market = ct.Market(close, fields={"traded_value": close * 0 + 2e7})
    result, large = (ct.backtest("cluster-neutral:ic=0.05", market, cash=cash, jobs=1) for cash in (1e6, 1e9))
    monkeypatch.delattr(ct.signals.ClusterNeutral, "scores")

    assert not np.allclose(result.weights, large.weights)
    assert result.capacity["net_return"].iloc[-1] == pytest.approx(large.metrics["net"]["cagr"], abs=1e-12)
