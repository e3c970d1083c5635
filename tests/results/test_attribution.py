"""Profit by side, sector, cluster and stock."""

import numpy as np
import pytest

import clustertrader as ct
from tests.toys import dirty_prices, frame, random_weights


def test_a_flip_by_hand():
    """10 shares are held from 100 to 110. Then 20 are sold, and the short is held to 99."""
    close = frame(A=[100, 110, 99], B=[50, 50, 50])
    weights = frame(A=[0.1, -1100 / 10_099])  # equity is 10,000 - 1 in fees + 100
    settings = {"cash": 10_000, "fill": "same-close", "cost_bps": 10, "borrow_bps": 252, "risk_free": 0}
    sides = ct.backtest(ct.signals.FixedWeights(weights), ct.Market(close), **settings).attribution("side")

    assert sides.index.tolist() == ["long", "short"]
    np.testing.assert_allclose(sides.loc["long"], [100, 1 + 1.1, 0, 97.9], atol=1e-6)
    np.testing.assert_allclose(sides.loc["short"], [110, 1.1, 0.11, 108.79], atol=1e-6)


def test_interest_on_cash_is_its_own_row():
    close = frame(A=[100, 100, 100], B=[50, 51, 52])
    settings = {"cash": 1000, "fill": "same-close", "cost_bps": 0, "risk_free": 0.1}
    table = ct.backtest(ct.signals.FixedWeights(frame(A=[0.25])), ct.Market(close), **settings).attribution("stock")
    assert table["net"].to_dict() == pytest.approx({"A": 0, "interest on cash": 750 * (1.1 ** (2 / 252) - 1)})


@pytest.mark.parametrize("broker", ["panel", "backtrader"])
@pytest.mark.parametrize("seed", range(3))
def test_tables_add_up_through_halts_flips_and_delistings(seed, broker):
    close, opens = dirty_prices(seed)
    market = ct.Market(close, opens, {ticker: "XY"[n % 2] for n, ticker in enumerate(close)})
    signal = ct.signals.FixedWeights(random_weights(close, seed))
    result = ct.backtest(signal, market, risk_free=0.05, delisting_return=-0.3, broker=broker)
    for by in ("side", "sector", "stock"):
        assert result.attribution(by)["net"].sum() == pytest.approx(result.equity.iloc[-1] - 1e6, abs=1e-4)


def test_what_borrowed_cash_costs_is_on_the_cash_row():
    market, settings = ct.Market(frame(A=[100, 100], B=[50, 51])), {"cash": 1000, "fill": "same-close", "cost_bps": 0}
    result = ct.backtest(ct.signals.FixedWeights(frame(A=[1.5])), market, margin_bps=252, **settings)
    assert result.attribution("side")["net"].to_dict() == pytest.approx(
        {"long": 0, "short": 0, "interest on cash": -0.05}
    )


def test_a_long_book_has_no_short_profit(small):
    sides = ct.backtest("equal-weight", small, delisting_return=-0.5).attribution("side")
    assert (sides.loc["short"] == 0).all()


def test_clusters_that_are_the_sectors_earn_what_the_sectors_do(small):
    result = ct.backtest("statarb:engine=sectors", small, risk_free=0.03)
    clusters, sectors = result.attribution("cluster")["net"], result.attribution("sector")["net"]
    assert clusters.sum() == pytest.approx(result.equity.iloc[-1] - 1e6)
    np.testing.assert_allclose(clusters, sectors)
    assert all(sector in title for title, sector in zip(clusters.index, sectors.index, strict=True))


@pytest.mark.parametrize(("by", "message"), [("cluster", "no clusters"), ("sector", "sectors="), ("year", "'side'")])
def test_groups_that_the_run_lacks_are_refused(by, message, small):
    with pytest.raises(ct.InputError, match=message):
        ct.backtest("equal-weight", ct.Market(small.close)).attribution(by)
