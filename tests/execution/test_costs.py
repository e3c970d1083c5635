"""Each cost by hand, and the properties that hold with all of them on."""

from dataclasses import dataclass

import backtrader as bt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import clustertrader as ct
from clustertrader.execution.panel import PanelBroker
from clustertrader.signals import FixedWeights
from tests.toys import dirty_prices, frame, random_weights

FREE = {"cost_bps": 0, "borrow_bps": 0, "cash": 100_000}
EVERY_COST = {
    "cost_bps": 3,
    "impact": 0.8,
    "max_participation": 0.05,
    "fee_per_share": 0.005,
    "min_fee": 1,
    "sell_tax_bps": 10,
    "risk_free": 0.03,
}
both_brokers = pytest.mark.parametrize("broker", ["panel", "backtrader"])


def trade(close, rows, broker="panel", fields=None, **terms):
    """`rows` are target weights by row number."""
    weights = pd.DataFrame(rows.values(), close.index[list(rows)], close.columns)
    return ct.backtest(FixedWeights(weights), ct.Market(close, fields=fields), broker=broker, **FREE | terms)


def costs(result):
    return result.costs["money"].to_dict()


def liquid_market(seed, days=40):
    close, opens = dirty_prices(seed, days)
    random = np.random.default_rng(seed)
    tables = {"traded_value": (1e6, 1e7), "spread_bps": (2, 30), "borrow_bps": (20, 900)}
    fields = {name: close * 0 + random.uniform(*bounds, close.shape) for name, bounds in tables.items()}
    fields["borrow_bps"].iloc[days // 2 :, 0] = np.inf
    return ct.Market(close, opens, fields=fields)


@both_brokers
def test_half_the_spread_known_at_the_decision(broker):
    """40,000 of A at 10 bp and 30,000 of B at 50 bp pay 20 + 75."""
    spreads = frame(A=[10, 999, 999], B=[50, 999, 999])
    result = trade(frame(A=[100] * 3, B=[50] * 3), {0: [0.4, -0.3]}, broker, {"spread_bps": spreads})
    assert costs(result) == pytest.approx({"spread": 95})
    assert result.equity.iloc[-1] == pytest.approx(99_905)


@both_brokers
def test_square_root_impact_from_the_63_sessions_up_to_the_decision(broker):
    """The last 63 returns are 32 of +1% and 31 of -1/101, and a day trades 4 million, of which 40,000 is 1%."""
    close = frame(A=[300, 200, 150] + [100, 101] * 32 + [101, 101])
    traded = frame(A=[1e9] * 4 + [4e6] * 63 + [1e9] * 2)
    volatility = (0.01 + 1 / 101) * np.sqrt(32 * 31 / 63 / 62)

    result = trade(close, {66: [0.4]}, broker, {"traded_value": traded})

    assert costs(result) == pytest.approx({"impact": 0.5 * volatility * 0.1 * 40_000})


@both_brokers
def test_a_fee_by_the_share_with_its_minimum_and_its_cap(broker):
    """1,000 shares pay 5. Ten pay the minimum, 1. 10,000 at 0.10 would pay 50, but 1% of their value is 10."""
    close = frame(A=[50] * 2, B=[100] * 2, C=[0.1] * 2, D=[7] * 2)
    result = trade(close, {0: [0.5, 0.01, -0.01, 0]}, broker, fee_per_share=0.005, min_fee=1)
    assert result.trades["fee"].tolist() == pytest.approx([5, 1, 10])


@both_brokers
def test_a_tax_on_sales_and_short_sales_alone(broker):
    result = trade(frame(A=[100] * 3, B=[50] * 3), {0: [0.5, -0.2], 1: [0, 0]}, broker, sell_tax_bps=10)
    assert costs(result) == pytest.approx({"sales tax": 20 + 50})


@both_brokers
def test_borrow_by_stock_falls_back_on_the_flat_rate(broker):
    """Two nights of 20,000 at 10 bp, and of 10,000 at 1 bp."""
    close = frame(A=[100] * 4, B=[50] * 4)
    result = trade(close, {0: [-0.2, -0.1]}, broker, {"borrow_bps": {"A": 2520}}, borrow_bps=252)
    assert result.profit_by_stock["borrow"].to_dict() == pytest.approx({"A": 40, "B": 2})
    assert costs(result) == pytest.approx({"borrow": 42})


@both_brokers
def test_a_stock_that_cannot_be_shorted_is_not_and_the_book_stays_neutral(broker):
    close = frame(A=[10] * 2, B=[10] * 2, C=[10] * 2)
    result = trade(close, {0: [1, -0.6, -0.4]}, broker, {"borrow_bps": {"C": np.inf}})
    assert result.positions.iloc[-1].tolist() == pytest.approx([6000, -6000, 0])
    assert any("cannot be shorted" in note for note in result.notes)


@both_brokers
def test_what_the_participation_limit_holds_back_waits_and_is_counted(broker):
    close = frame(A=[10.0, 10.1] * 3, B=[10.0, 10.1] * 3)
    traded = frame(A=[202_000] * 6, B=[1e9] * 6)

    result = trade(close, {0: [0.5, 0.2]}, broker, {"traded_value": traded}, impact=0)

    assert result.positions["A"].tolist() == pytest.approx([0, 2000, 4020, 5000, 5000, 5000])
    assert result.metrics["participation"] == pytest.approx({"held_back_orders": 1, "held_back_value": 30_300})
    assert any("held back" in note for note in result.notes)


@both_brokers
def test_lots(broker):
    result = trade(frame(A=[30] * 2, B=[70] * 2), {0: [0.5, -0.5]}, broker, lot_size=100)
    assert result.positions.iloc[-1].tolist() == [1600, -700]


@both_brokers
def test_a_levered_book_borrows_at_the_stated_rate(broker):
    """50,000 is borrowed for one night at 1 bp, and the 150,000 of stock rises by 10%."""
    result = trade(frame(A=[100, 100, 110]), {0: [1.5]}, broker, margin_bps=252)
    assert result.equity.iloc[-1] == pytest.approx(114_995)
    assert costs(result) == pytest.approx({"margin interest": 5})
    assert result.returns["gross"].iloc[-1] == pytest.approx(0.15)
    assert not any("not filled" in note for note in result.notes)
    assert trade(frame(A=[100, 100, 110]), {0: [1.5]}, broker, margin_bps=None).equity.iloc[-1] == pytest.approx(
        110_000
    )


@dataclass
class StampDuty:
    bps: float = 50
    kind = "stamp duty"

    def charge(self, orders):
        return orders.values * (orders.sizes > 0) * self.bps / 1e4


@both_brokers
def test_a_users_own_cost_is_paid_by_the_benchmark_too_and_is_stored(broker):
    market = ct.Market(frame(A=[100] * 3))
    result = ct.backtest("equal-weight", market, costs=[StampDuty(100)], broker=broker, **FREE)

    assert result.returns.iloc[0].tolist() == pytest.approx([-1 / 101, 0, -1 / 101], abs=1e-9)
    assert result.settings["costs"] == [f"{__name__}:StampDuty:bps=100"]
    assert ct.backtest("equal-weight", market, **result.settings).returns.equals(result.returns)


@pytest.mark.parametrize(
    "terms",
    [
        {"fill": "next_open"},
        {"cost_bps": -50},
        {"cash": 1e308},
        {"delisting_return": 30},
        {"risk_free": 4},
        {"max_participation": 10},
        {"lot_size": 0.5},
        {"cost_pbs": 5},
    ],
)
def test_every_entry_checks_the_terms(terms, small, tmp_path):
    def in_a_cerebro():
        cerebro = bt.Cerebro()
        ct.add_feeds(cerebro, small.until("2000-01-10"))
        cerebro.addstrategy(ct.strategies.EqualWeight, **terms)
        cerebro.run()

    entries = [
        lambda: PanelBroker(**terms),
        lambda: ct.backtest("equal-weight", small, **terms),
        lambda: ct.PaperAccount(tmp_path / "a.db").run("equal-weight", small, as_of="2000-02-01", **terms),
        in_a_cerebro,
    ]
    for entry in entries:
        with pytest.raises(ct.InputError, match=next(iter(terms))):
            entry()


@given(st.integers(0, 10_000), st.sampled_from(["next-open", "next-close", "same-close"]), st.sampled_from([None, 10]))
@settings(max_examples=12)
def test_with_every_cost_on_both_brokers_agree_and_no_fill_exceeds_the_limit(seed, fill, lot):
    market = liquid_market(seed)
    signal = FixedWeights(random_weights(market.close, seed, long_only=seed % 2) * 1.3)

    ours, theirs = (
        ct.backtest(signal, market, broker=broker, fill=fill, lot_size=lot, **EVERY_COST)
        for broker in ("panel", "backtrader")
    )

    np.testing.assert_allclose(theirs.returns, ours.returns, rtol=0, atol=1e-9)
    assert ours.costs["money"].sum() == pytest.approx(ours.statement.account[["fees", "borrow"]].sum().sum())
    assert {"proportional", "spread", "impact", "per share", "sales tax"} <= set(ours.costs.index)
    usual = market.field("traded_value").rolling(63, min_periods=1).mean().shift(0 if fill == "same-close" else 1)
    trades = ours.trades.query("kind == 'trade'").eval("value = abs(shares) * price")
    values = trades.groupby(["date", "ticker"], observed=True)["value"].sum()
    limits = 0.05 * usual.stack()[values.index.tolist()].to_numpy()
    assert 0.9 < np.nanmax(values.to_numpy() / limits) <= 1 + 1e-9


@given(st.integers(0, 10_000))
@settings(max_examples=10)
def test_no_cost_reads_the_day_of_the_fill_or_a_later_one(seed):
    market = liquid_market(seed)
    signal, cut = FixedWeights(random_weights(market.close, seed)), market.dates[19]
    later = np.where(market.dates >= cut, 3, 1)[:, None]
    fields = {name: market.field(name) * later for name in market.fields if name != "open"}

    base, changed = (
        ct.backtest(signal, given, **EVERY_COST).equity
        for given in (market, ct.Market(market.close, market.open, fields=fields))
    )

    assert changed[:cut].equals(base[:cut])
    assert not changed.equals(base)


@given(st.integers(0, 10_000), st.booleans())
@settings(max_examples=10)
def test_more_capital_never_raises_the_net_return_of_targets_that_are_filled(seed, long_only):
    market = liquid_market(seed)
    signal = FixedWeights(random_weights(market.close, seed, long_only))
    results = [ct.backtest(signal, market, cash=cash, max_participation=None) for cash in (1e4, 1e5, 1e6, 1e7)]
    assert (np.diff([result.metrics["net"]["total_return"] for result in results]) < 0).all()


def test_a_missing_spread_is_the_days_median_and_is_noted():
    close = frame(A=[10] * 2, B=[10] * 2, C=[10] * 2, D=[10] * 2)
    result = trade(close, {0: [0, 0, 0, 0.5]}, fields={"spread_bps": {"A": 10, "B": 20, "C": 90}})
    assert costs(result) == pytest.approx({"spread": 50})
    assert any("no known spread" in note for note in result.notes)


def test_after_a_long_halt_the_last_traded_value_still_limits_orders():
    close = frame(A=[10, 10.1] + [np.nan] * 200 + [10, 10.1, 10], B=[10] * 205)
    result = trade(close, {0: [0.1, 0], 2: [0, 0]}, fields={"traded_value": frame(A=[1e6, 2e4] + [np.nan] * 203)})
    assert result.trades["shares"].tolist()[2:4] == pytest.approx([1000, -200])


def test_a_neutral_book_that_fills_on_one_side_says_so():
    close = frame(A=[10, 10.1] * 3, B=[10, 10.1] * 3)
    result = trade(close, {0: [0.5, -0.5]}, fields={"traded_value": frame(A=[1e9] * 6, B=[1e3] * 6)})
    assert any("reached +50%" in note for note in result.notes)


@pytest.mark.parametrize("answer", [1.0, None, [np.nan]])
def test_what_a_users_cost_returns_is_checked(answer):
    careless = type("Careless", (), {"charge": lambda self, orders: answer})
    with pytest.raises(ct.InputError, match="finite amount for each ticker"):
        trade(frame(A=[10, 10]), {0: [0.5]}, costs=[careless()])
