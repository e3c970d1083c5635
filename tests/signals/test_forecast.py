"""Forecasts through the optimiser, and books of several strategies."""

from dataclasses import dataclass

import backtrader as bt
import numpy as np
import pandas as pd
import pytest

import clustertrader as ct
from clustertrader.results.forecast_quality import forecast_quality
from clustertrader.signals import Combine, Forecast
from clustertrader.signals.catalog import spec_of

FIRST = 252
MIXED = "combine:members={'cluster-neutral': 0.5, 'min-variance': 0.3, 'statarb-steady:partitions=1': 0.2}"


class Reversal(Forecast):
    lookback = ct.Lookback(days=5)

    def scores(self, window):
        return -window.returns.sum()


class Halve:
    def apply(self, targets, window, holdings):
        return targets / 2


@pytest.fixture(scope="module")
def market():
    """Forty sessions to trade on, with a halt, a delisting and thin trading."""
    made = ct.synthetic_market(40, (FIRST + 41) / 252, seed=2, peers=0.02, edge=0.006)
    close, opens = made.close.ffill().bfill(), made.open.ffill().bfill()
    close.iloc[FIRST + 5 : FIRST + 8, :2] = close.iloc[FIRST + 15 :, 2:4] = np.nan
    traded = close * 0 + np.geomspace(1e5, 1e9, 40)
    fields = {"traded_value": traded}
    return ct.Market(close, opens.where(close > 0), sectors=made.sectors.to_dict(), fields=fields, calendar="weekdays")


@pytest.fixture(scope="module")
def plain():
    """No gaps and no traded value."""
    made = ct.synthetic_market(40, (FIRST + 41) / 252, seed=2, peers=0.02, edge=0.006)
    return ct.Market(made.close.ffill().bfill(), calendar="weekdays")


def run(strategy, market, **settings):
    return ct.backtest(strategy, market, jobs=1, **settings)


def traded(result):
    return result.statement.daily["traded"].iloc[3:].mean()


@pytest.mark.parametrize("spec", ["cluster-neutral", MIXED])
def test_no_later_price_changes_an_earlier_weight(market, spec):
    close, cut = market.close, FIRST + 20
    close.iloc[cut + 1 :] *= np.random.default_rng(0).uniform(0.9, 1.1, close.iloc[cut + 1 :].shape)
    fields = {"traded_value": market.field("traded_value")}
    changed = run(spec, ct.Market(close, market.open, fields=fields, calendar="weekdays")).weights
    weights = run(spec, market).weights
    pd.testing.assert_frame_equal(changed.iloc[:21], weights.iloc[:21], check_exact=True)
    assert not np.allclose(changed.iloc[21], weights.iloc[21])


@pytest.mark.parametrize("spec", ["cluster-neutral", MIXED])
def test_both_brokers_agree(market, spec):
    panel, native = (run(spec, market, broker=broker) for broker in ("panel", "backtrader"))
    np.testing.assert_allclose(panel.weights, native.weights, atol=1e-9)
    np.testing.assert_allclose(panel.equity, native.equity, rtol=1e-9)


@pytest.mark.parametrize(("spec", "settings"), [("cluster-neutral", {}), (MIXED, {"target_volatility": 0.05})])
def test_a_paper_account_equals_the_backtest(market, tmp_path, spec, settings):
    dates = market.dates[FIRST + 3 : FIRST + 28]
    result = run(spec, market, start=dates[0], end=dates[-1], **settings)
    ct.PaperAccount(tmp_path / "account.db").run(ct.signals.make_signal(spec), market, as_of=dates[0], **settings)
    for date in dates[1:]:
        ct.PaperAccount(tmp_path / "account.db").run(None, market, as_of=date)
    record = ct.PaperAccount(tmp_path / "account.db").record(market)
    np.testing.assert_allclose(record.returns["net"], result.returns["net"], atol=1e-10)


def test_the_preset_trades_the_same_book():
    plain = ct.synthetic_market(30, 1.1)
    cerebro = bt.Cerebro(stdstats=False)
    ct.add_feeds(cerebro, plain)
    cerebro.broker.setcash(1e6)
    cerebro.addstrategy(ct.strategies.ClusterNeutral, gross=1, cost_bps=5, borrow_bps=50)
    cerebro.run()
    expected = run("cluster-neutral:gross=1", plain).equity.iloc[-1]
    assert cerebro.broker.getvalue() == pytest.approx(expected, rel=1e-8)


def test_limits_hold(plain):
    result = run(Reversal(gross=0.3, cap=0.03, max_beta=0.001, max_turnover=0.1), plain, fill="same-close", cost_bps=0)
    weights = result.weights
    assert weights.sum(axis=1).abs().max() < 1e-10 and weights.abs().max().max() == pytest.approx(0.03)
    assert weights.abs().sum(axis=1).max() == pytest.approx(0.3)
    assert weights.iloc[0].abs().sum() == pytest.approx(0.1) and traded(result) == pytest.approx(0.1, rel=0.01)
    betas = ct.risk.RiskModel().forecast(plain.window(weights.index[-1], ct.Lookback(days=5))).betas()
    assert abs(betas @ weights.iloc[-1]) < 0.001 + 1e-10 and not result.decisions.missed_limits


def test_long_only_and_limits_out_of_reach(plain):
    result = run(Reversal(gross=1, net=1, max_turnover=0.25), plain, fill="same-close")
    np.testing.assert_allclose(result.weights.sum(axis=1).iloc[[0, 4, -1]], [0.25, 1, 1])
    assert result.weights.min().min() >= 0 and set(result.decisions.missed_limits) == {"net exposure"}
    with pytest.raises(ct.InputError, match="weight per name and net exposure together"):
        run(Reversal(gross=1, net=1, cap=0.01), plain)


def test_it_trades_less_where_the_account_pays_more(plain):
    free, usual, dear = (traded(run(Reversal(), plain, cost_bps=bps)) for bps in (0, 5, 20))
    assert free > 1.5 * usual > 3 * dear


def test_scores_of_any_scale_and_form_give_one_book(plain):
    class Rescaled(Reversal):
        def scores(self, window):
            return (1e200 * (super().scores(window) + 3)).iloc[::-1].to_dict()

    np.testing.assert_allclose(run(Rescaled(), plain).weights, run(Reversal(), plain).weights, atol=1e-9)


@pytest.mark.parametrize("scores", [[1, 2], {"nobody": 1}, "text"])
def test_bad_scores_are_refused(plain, scores):
    with pytest.raises(ct.InputError, match=r"Bad\.scores must give a number"):
        run(type("Bad", (Reversal,), {"scores": lambda self, window: scores})(), plain)


def test_without_a_view_it_holds_nothing(plain):
    silent = type("Silent", (Reversal,), {"scores": lambda self, window: window.returns.sum() * np.nan})
    assert not run(silent(), plain).weights.any().any()


def test_class_attributes_set_parameters():
    class Bold(Reversal):
        ic, engine, max_beta = 0.02, "single", 0.1

    @dataclass
    class WithField(Bold):
        days: int = 3

    for kind in (Bold, WithField):
        assert (kind().ic, kind().max_beta, type(kind().engine).__name__) == (0.02, 0.1, "Single")
        assert kind(ic=0.0036).ic == 0.0036


def test_a_later_step_does_not_fight_the_optimiser(plain):
    whole, half = (run(Reversal(), plain, fill="same-close", steps=steps) for steps in ([], [Halve()]))
    np.testing.assert_allclose(half.weights, whole.weights / 2, atol=1e-3)


def test_quality_is_measured_from_the_fill(plain):
    class Oracle(Forecast):
        def scores(self, window):
            return plain.close.pct_change().shift(-1).loc[window.date]

    for fill, least, most in [("same-close", 0.999, 1), ("next-close", -0.15, 0.15)]:
        result = run(Oracle(), plain, fill=fill)
        assert least < forecast_quality(plain, result.decisions, fill).rank_ic["raw"].mean() <= most
    assert forecast_quality(plain, run("contrarian", plain).decisions, "next-close") is None


def test_a_combination_of_one_is_that_strategy(plain):
    for spec in ("cluster-neutral", "statarb-steady:partitions=1", "statarb-cartea"):
        alone, combined = (
            run(each, plain, fill="same-close", start=plain.dates[FIRST]) for each in (spec, Combine({spec: 1}))
        )
        np.testing.assert_allclose(combined.weights, alone.weights, atol=1e-9)


def test_members_keep_their_schedules_and_trades_are_netted(plain):
    one = plain.tickers[0]

    class Daily(ct.signals.Signal):
        schedule = "daily"

        def weights(self, window):
            return {one: -0.01}

    result = run(Combine([("equal-weight", 0.5), (Daily(), 0.5)]), plain, fill="same-close")
    assert result.weights.iloc[0][one] == pytest.approx(0.5 / 40 - 0.005)
    moved = result.positions.drop(columns=one).diff().abs().max(axis=1) > 1e-6
    monthly = run("equal-weight", plain, fill="same-close").weights.index
    assert set(monthly[1:-1]) <= set(moved.index[moved]) <= set(monthly)
    assert len(result.weights) >= len(plain.dates) - 1 and not result.trades.duplicated(["date", "ticker"]).any()


def test_a_combination_is_stored_whole():
    nested = Combine([(MIXED, 0.5), (ct.signals.ClusterNeutral(engine="peers:size=9", ic=0.01), 0.25)])
    again = ct.signals.make_signal(spec_of(nested))
    assert spec_of(again) == spec_of(nested) and again.members[1][0].engine.size == 9
    for members in ({}, "statarb", {"statarb": -1}, {"nothing": 1}):
        with pytest.raises(ct.InputError):
            Combine(members)


def test_controls_replace_the_risk_models_clusters(plain):
    market = ct.Market(plain.close, sectors=dict(zip(plain.tickers, "abcd" * 10, strict=True)), calendar="weekdays")
    strategies = [Reversal(), "min-variance", Combine({"cluster-neutral": 0.5, "equal-weight": 0.5})]
    comparison = ct.compare(strategies, market, jobs=1, end=market.dates[FIRST + 10])
    for entry in comparison.entries:
        assert set(entry.controls) == {"sectors", "random", "single"} and not entry.seeds
        assert not np.allclose(entry.controls["single"].returns, entry.result.returns["net"])
    without = run(Reversal(engine="none"), market, end=market.dates[FIRST + 10])
    np.testing.assert_allclose(comparison.entries[0].controls["single"].returns, without.returns["net"], atol=1e-12)


def test_without_the_planted_edge_the_demos_verdict_claims_none():
    entry = ct.compare("cluster-neutral", ct.synthetic_market(years=2.5, peers=0.02, edge=0), jobs=1).entries[0]
    assert "better than" not in entry.verdict and entry.verdict.count("not distinguishable") == 2


def test_a_commission_scheme_is_among_the_optimisers_costs():
    def trade(commission, **costs):
        cerebro = bt.Cerebro(stdstats=False)
        ct.add_feeds(cerebro, ct.synthetic_market(20, 1.05))
        cerebro.broker.setcommission(commission=commission)
        cerebro.addstrategy(ct.strategies.ClusterNeutral, cap=1, **costs)
        return cerebro.run()[0].decider.log.weights

    np.testing.assert_allclose(trade(0.001), trade(0, cost_bps=10), atol=1e-5)


def test_a_minimum_fee_stops_the_smallest_trades(plain):
    free, charged = (run(Reversal(), plain, cash=1e5, min_fee=fee, max_fee=1).trades for fee in (0, 0.5))
    tiny_free, tiny_charged = (((trades["shares"] * trades["price"]).abs() < 100).sum() for trades in (free, charged))
    assert tiny_charged < tiny_free / 3


def test_it_keeps_to_what_can_be_borrowed_and_filled(market):
    borrow = market.close * 0 + np.where(np.arange(40) % 2, np.inf, 50)
    fields = {"borrow_bps": borrow, "traded_value": market.field("traded_value")}
    result = run(Reversal(), ct.Market(market.close.ffill(), fields=fields, calendar="weekdays"), cash=1e7, impact=0)
    odd, first = result.weights.iloc[:, 5::2], result.weights.iloc[0].abs() * 1e7
    assert odd.min().min() == 0 < odd.max().max()
    assert (first / fields["traded_value"].iloc[FIRST]).max() == pytest.approx(0.1)
