from types import SimpleNamespace

import numpy as np
import pytest

import clustertrader as ct
from clustertrader.portfolio.beta_neutral import BetaNeutral
from clustertrader.portfolio.target_volatility import TargetVolatility
from tests.risk.planted import planted_market


class Wildest(ct.signals.Signal):
    """Long the most volatile stocks and short the calmest: neutral in money, but not in beta."""

    lookback = ct.Lookback(days=60)

    def weights(self, window):
        ranks = window.returns.std().rank()
        return ((ranks > 30) * 1.0 - (ranks <= 10)) / 20


@pytest.fixture(scope="module")
def market():
    return planted_market(days=900)


def run(signal, market, **settings):
    return ct.backtest(signal, market, start=market.dates[252], jobs=1, **settings)


def beta(result):
    return np.polyfit(result.returns["benchmark"], result.returns["net"], 1)[0]


def test_the_realised_beta_goes(market):
    assert beta(run(Wildest(), market)) > 0.25
    assert abs(beta(run(Wildest(), market, beta_neutral=True))) < 0.04


@pytest.mark.parametrize("signal", ["equal-weight", Wildest()])
@pytest.mark.parametrize("target", [0.03, 0.08])
def test_the_realised_volatility_is_the_target(market, signal, target):
    assert run(signal, market, target_volatility=target).returns["net"].std() * 252**0.5 == pytest.approx(
        target, rel=0.1
    )


def test_leverage_is_bounded(market):
    window, long = market.window(market.dates[-1], ct.Lookback()), np.full(40, 1 / 80)
    neutral = long * (-1) ** np.arange(40)

    def gross(book, max_gross=None):
        return np.abs(TargetVolatility(ct.risk.RiskModel(), 0.9, max_gross).apply(book, window, None)).sum()

    assert [gross(long), gross(neutral), gross(neutral, 3), gross(6 * neutral), gross(0 * long)] == pytest.approx(
        [1, 2, 3, 3, 0]
    )


def test_the_hedge_sells_only_what_can_be_sold_short(market):
    window, model = market.window(market.dates[-1], ct.Lookback()), ct.risk.RiskModel()
    hedged = BetaNeutral(model).apply(np.eye(40)[0], window, SimpleNamespace(shortable=np.arange(40) >= 10))
    assert hedged[:10].tolist() == [1] + [0] * 9
    assert hedged @ model.forecast(window).covariance().sum(axis=1) == pytest.approx(0, abs=1e-15)


def test_a_percentage_is_refused(market):
    with pytest.raises(ct.InputError, match="target_volatility"):
        run("equal-weight", market, target_volatility=10)


def test_equal_weight_hedges_to_nothing(market):
    assert not run("equal-weight", market, beta_neutral=True, target_volatility=0.1).weights.any(axis=None)
