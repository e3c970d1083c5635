import gc
import json
import weakref

import numpy as np
import pandas as pd
import pytest
import quantstats.stats as qs
from hypothesis import given
from hypothesis import strategies as st

import clustertrader as ct
from clustertrader.execution.plan import OrderRules, plan_orders
from clustertrader.signals import FixedWeights
from tests.toys import dirty_prices, frame, random_weights

NAN = np.nan
FILLS = ["next-open", "next-close", "same-close"]
both_brokers = pytest.mark.parametrize("broker", ["panel", "backtrader"])


@both_brokers
def test_worked_example(broker):
    """10,000 of cash, 10 bp a trade, 1 bp a session on shorts, and half lost in a delisting.

    Day 0  Orders at the close: A +40, B -60, C +100, D +100.
    Day 1  They gap to 102, 49 and 21; D is halted. Cash 10,000 - 3,240 - 9.12 = 6,750.88.
    Day 2  Borrow 0.288. D fills at 11 with a fee of 1.10. Cash 5,649.492. C never trades again.
           New orders flip A to -19.180895 and B to 70.329947, and sell C and D.
    Day 3  Borrow 0.27. A sells at 108, B buys at 46, D sells at 12; fees 13.586714. Cash 7,231.994350.
    Day 4+ Borrow 0.191809 a day. On day 11, C's tenth without a price, it pays 10 a share.
    """
    close = frame(
        A=[100, 104, 110] + [100] * 10, B=[50, 48, 45] + [50] * 10, C=[20, 20] + [NAN] * 11, D=[10, NAN] + [12] * 11
    )
    opens = frame(A=[100, 102, 105, 108], B=[50, 49, 47, 46], C=[20, 21, NAN, NAN], D=[10, NAN, 11, 12])
    weights = pd.DataFrame([[0.4, -0.3, 0.2, 0.1], [-0.2, 0.3, 0, 0]], close.index[[0, 2]], close.columns)
    terms = {"cash": 10_000, "cost_bps": 10, "borrow_bps": 252, "delisting_return": -0.5}

    result = ct.backtest(FixedWeights(weights), ct.Market(close, opens), broker=broker, **terms)

    expected = [10_000, 10_030.88, 10_549.492, 10_830.402228, 10_829.059565, 9_828.867756]
    assert result.equity.iloc[[0, 1, 2, 3, 10, 11]].tolist() == pytest.approx(expected, abs=1e-5)
    assert result.returns.iloc[0].tolist()[:2] == pytest.approx([0.003088, 0.004])
    assert result.positions.iloc[-1].tolist() == pytest.approx([-19.180895, 70.329947, 0, 0])
    assert result.trades.iloc[-1].tolist() == [close.index[11], "C", -100, 10, 0, "delisting"]
    assert result.profit_by_stock.loc["D"].tolist() == pytest.approx([100, 2.3, 0, 97.7])
    assert result.metrics["orders"] == {"delayed": 2, "dropped": 1, "unfilled_value": pytest.approx(2000)}


@both_brokers
def test_additions_shrink_pro_rata_after_a_gap(broker):
    market = ct.Market(frame(A=[100, 110], B=[50, 55]), frame(A=[100, 110], B=[50, 55]))
    result = ct.backtest("equal-weight", market, cash=11_011, cost_bps=10, broker=broker)

    assert result.positions.iloc[-1].tolist() == pytest.approx([50, 100])
    assert 0 <= result.cash.iloc[-1] < 1e-6
    assert result.metrics["orders"]["unfilled_value"] == pytest.approx(1_112.1)


@both_brokers
def test_purchases_wait_for_the_halted_sale_that_pays_for_them(broker):
    close = frame(A=[10, 10, 10, NAN, NAN, 10], B=[20] * 6, C=[5] * 6)
    weights = pd.DataFrame([[1, 0, 0], [0, 1, 0]], close.index[[0, 2]], close.columns)
    result = ct.backtest(FixedWeights(weights), ct.Market(close), cash=1000, cost_bps=0, broker=broker)
    np.testing.assert_allclose(result.positions[["A", "B"]][-2:], [[100, 0], [0, 50]], atol=1e-6)


@pytest.mark.parametrize(("fill", "price"), [("next-open", 104), ("next-close", 110), ("same-close", 100)])
def test_fill_modes(fill, price):
    close = frame(A=[100, 110, 121])
    market = ct.Market(close, frame(A=[99, 104, 120]))
    result = ct.backtest(FixedWeights(close[:1] / 200), market, fill=fill, cash=1000, cost_bps=100)

    assert result.metrics["net"]["total_return"] == pytest.approx(5 * (121 - 1.01 * price) / 1000)
    assert any("unattainable" in note for note in result.notes) == (fill == "same-close")
    assert ct.backtest("equal-weight", ct.Market(close)).settings["fill"] == "next-close"


@both_brokers
def test_cash_earns_the_risk_free_rate_and_so_has_no_excess_return(broker):
    close = frame(A=np.linspace(100, 120, 253))
    metrics = ct.backtest(FixedWeights(close[:1] * 0), ct.Market(close), risk_free=0.04, broker=broker).metrics
    assert (metrics["net"]["total_return"], metrics["net"]["alpha"]) == pytest.approx((0.04, 0))


@both_brokers
def test_bankruptcy_ends_the_run_with_a_message_and_finite_figures(broker, tmp_path):
    close = frame(A=[100, 100, 150, 230, 50, 40], B=[1, 2, 1, 2, 1, 2])
    result = ct.backtest(
        FixedWeights(close[:1][["A"]] / -100), ct.Market(close), cost_bps=0, borrow_bps=0, broker=broker
    )

    assert result.returns.index[-1] == close.index[3]
    assert result.metrics["net"]["total_return"] == pytest.approx(-1.3)
    assert "Bankrupt" in result.notes[0]
    result.save(tmp_path)
    assert json.loads((tmp_path / "metrics.json").read_text())["bankrupt"]


def test_whole_shares_round_toward_zero():
    orders = plan_orders(np.array([0.5, -0.5]), np.zeros(2), np.array([30.0, 70.0]), 1000, OrderRules(lot=1))
    assert orders.tolist() == [16, -7]


def test_the_band_skips_small_gaps_but_not_exits_or_a_tilt():
    def plan(weights, held):
        return plan_orders(np.array(weights), np.array(held), np.ones(4), 1.0, OrderRules(band=0.02)).round(6).tolist()

    assert plan([0.5, 0.2, 0.3, 0], [0.49, 0.21, 0.25, 0.005]) == [0, 0, 0.05, -0.005]
    assert plan([0.5, 0.5, -0.5, -0.5], [0.481, 0.485, -0.51, -0.5]) == [0.019, 0.015, 0, 0]


@given(st.integers(0, 10_000), st.sampled_from(FILLS), st.booleans(), st.booleans())
def test_the_books_balance_and_both_brokers_agree(seed, fill, long_only, whole):
    close, opens = dirty_prices(seed)
    signal = FixedWeights(random_weights(close, seed, long_only))
    terms = {"fill": fill, "whole_shares": whole, "cost_bps": 20, "borrow_bps": 300, "delisting_return": -0.4}

    result, other = (ct.backtest(signal, ct.Market(close, opens), broker=b, **terms) for b in ("panel", "backtrader"))

    holdings = (result.positions * close.ffill()).sum(axis=1)
    np.testing.assert_allclose(result.equity, result.cash + holdings, rtol=1e-12)
    np.testing.assert_allclose(other.equity, result.equity, rtol=1e-9)
    np.testing.assert_allclose(other.returns, result.returns, atol=1e-9)
    assert result.profit_by_stock["net"].sum() == pytest.approx(result.equity.iloc[-1] - 1e6, abs=1e-4)
    assert (1 + result.returns["net"]).prod() == pytest.approx(result.equity.iloc[-1] / 1e6)
    assert (
        close.stack().reindex(result.trades.query("kind == 'trade'")[["date", "ticker"]].astype(object)).notna().all()
    )
    if long_only:
        assert result.cash.min() >= 0
    if whole:
        assert (result.positions % 1 == 0).all().all()


@given(st.integers(0, 10_000), st.sampled_from(FILLS), st.booleans())
def test_costs_never_raise_a_return(seed, fill, long_only):
    close, opens = dirty_prices(seed)
    signal, market = FixedWeights(random_weights(close, seed, long_only)), ct.Market(close, opens)

    results = [ct.backtest(signal, market, fill=fill, cost_bps=bps, borrow_bps=10 * bps) for bps in (0, 5, 50)]

    assert (np.diff([result.equity.iloc[-1] for result in results]) < 0).all()
    assert all((result.returns["net"] <= result.returns["gross"]).all() for result in results)
    assert results[0].returns["net"].equals(results[0].returns["gross"])


def test_metrics_agree_with_quantstats(small):
    result = ct.backtest("contrarian", small, risk_free=0.03)
    net, benchmark, ours = result.returns["net"], result.returns["benchmark"], result.metrics["net"]
    theirs = {
        "total_return": qs.comp(net),
        "cagr": qs.cagr(net),
        "volatility": qs.volatility(net),
        "sharpe": qs.sharpe(net, 0.03),
        "sortino": qs.sortino(net, 0.03),
        "max_drawdown": qs.max_drawdown(net),
        "r_squared": qs.r_squared(net, benchmark),
        **qs.greeks(net - (1.03 ** (1 / 252) - 1), benchmark - (1.03 ** (1 / 252) - 1)),
    }
    assert {name: ours[name] for name in theirs} == pytest.approx(theirs)


def test_at_the_break_even_cost_the_profit_or_the_lead_is_gone(small):
    foresight = small.close.pct_change(fill_method=None).shift(-1).rank(axis=1, pct=True)[:-1]
    noise = np.random.default_rng(0).random(foresight.shape)
    picks = ((foresight + 8 * noise).rank(axis=1, pct=True) > 0.5) * 1.0
    longs = picks.div(picks.sum(axis=1), axis=0)

    def at_break_even(weights):
        cost = ct.backtest(FixedWeights(weights), small, fill="same-close").metrics["breakeven_bps"]
        assert cost > 5
        return ct.backtest(FixedWeights(weights), small, fill="same-close", cost_bps=cost)

    long_only = at_break_even(longs).metrics
    assert long_only["net"]["total_return"] == pytest.approx(long_only["benchmark"]["total_return"], abs=0.005)
    assert at_break_even(longs - 1 / 40).returns["net"].mean() == pytest.approx(0, abs=1e-5)
    assert ct.backtest("equal-weight", small).metrics["breakeven_bps"] == 0


def test_the_benchmark_is_equal_weight_under_the_same_costs(small):
    returns = ct.backtest("equal-weight", small, cost_bps=30).returns
    assert returns["net"].equals(returns["benchmark"])


@pytest.mark.parametrize(
    ("weights", "cause"),
    [
        (frame(X=[1]), "X, for which there are no prices"),
        (frame(A=[np.inf]), "infinite"),
        (pd.DataFrame({"A": [1]}), "dates"),
    ],
)
def test_bad_fixed_weights_are_refused(weights, cause):
    with pytest.raises(ct.InputError, match=cause):
        ct.backtest(FixedWeights(weights), ct.Market(frame(A=[1, 2, 3])))


def test_trades_are_saved_whole_however_many_parts_they_take(small, tmp_path, monkeypatch):
    monkeypatch.setattr("clustertrader.results.statement.BATCH_ROWS", 1000)
    result = ct.backtest("contrarian", small)

    result.save(tmp_path, report=False)

    saved = pd.read_parquet(tmp_path / "trades.parquet")
    assert len(saved) > 5000
    pd.testing.assert_frame_equal(saved.astype(object), result.trades.astype(object))


@pytest.mark.parametrize("broker", ["panel", "backtrader"])
def test_a_dropped_result_frees_its_arrays_without_the_garbage_collector(small, broker):
    gc.disable()
    try:
        result = ct.backtest("equal-weight", small, broker=broker)
        large = [weakref.ref(part) for part in (result.statement.journal, result.decisions)]
        del result
        assert [part() is None for part in large] == [True, True]
    finally:
        gc.enable()
