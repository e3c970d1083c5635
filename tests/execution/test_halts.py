import numpy as np
import pandas as pd
import pytest

import clustertrader as ct
from clustertrader.execution import plan
from clustertrader.signals import FixedWeights
from tests.execution.test_costs import FREE, both_brokers, trade
from tests.paper.fixtures import new_york_prices
from tests.toys import frame

pytest_plugins = ["tests.paper.fixtures"]


def halted(sessions, reopens_at=10):
    close = frame(A=[100, 100] + [np.nan] * sessions + [reopens_at] * 5)
    return close.assign(B=50.0, C=20.0)


@both_brokers
@pytest.mark.parametrize("sessions", [3, 9, 10, 11, 40])
@pytest.mark.parametrize("weight", [0.5, -0.5])
def test_the_account_bears_the_reopening_price_after_a_halt_of_any_length(weight, sessions, broker):
    result = trade(halted(sessions), {0: [weight, 0.5, 0]}, broker, delisting_return=-0.3)
    assert result.equity.iloc[-1] == pytest.approx(100_000 * (1 - 0.9 * weight))
    assert result.profit_by_stock["net"].sum() == pytest.approx(-90_000 * weight)


@both_brokers
def test_a_holding_whose_payout_was_spent_is_sold_when_it_reopens(broker):
    result = trade(halted(20, 70), {0: [0.5, 0.5, 0], 15: [0, 0.5, 0.5]}, broker, margin_bps=0)
    assert result.positions.iloc[-1].tolist() == pytest.approx([0, 1000, 2500])
    assert result.equity.iloc[-1] == pytest.approx(85_000)
    assert result.metrics["settled"] == pytest.approx({"holdings": 1, "value": 50_000, "reopened": 1})


@both_brokers
@pytest.mark.parametrize("sessions", [3, 9, 10, 11, 40])
def test_a_short_pays_borrow_for_every_night_of_a_halt(sessions, broker):
    result = trade(halted(sessions, 100), {0: [-0.5, 0.5, 0]}, broker, borrow_bps=2520)
    nights = len(result.equity) - 2  # it is sold on the second day, and each night costs 0.1% of 50,000
    assert 100_000 - result.equity.iloc[-1] == pytest.approx(50 * nights)
    assert result.profit_by_stock.loc["A", "borrow"] == pytest.approx(50 * nights)
    assert not result.returns["gross"].round(12).any()


@both_brokers
def test_purchases_that_wait_for_a_sale_buy_no_specks_meanwhile(broker):
    close = halted(8, 100).assign(B=np.linspace(50, 40, 15))  # the equity falls, and with it the margin for rounding
    trades = trade(close, {0: [0.5, 0.5, 0], 3: [0, 0.5, 0.5]}, broker).trades
    assert (trades["shares"] * trades["price"]).abs().min() > 1


@both_brokers
@pytest.mark.parametrize(("most", "bought"), [(1000, [15_000, 9_000, 6_000]), (2, [25_000, 5_000, 0])])
def test_a_late_sale_pays_for_many_waiting_purchases_largest_first(most, bought, broker, monkeypatch):
    """A's 30,000 comes on day 5 and B's 20,000 on day 7. C, D and E wait for 25,000, 15,000 and 10,000."""
    monkeypatch.setattr(plan, "MOST_PRO_RATA", most)
    close = frame(**{name: [1.0] * 9 for name in "ABCDEF"})
    close.iloc[3:5, 0] = close.iloc[3:7, 1] = np.nan
    result = trade(close, {0: [0.3, 0.2, 0, 0, 0, 0.5], 2: [0, 0, 0.25, 0.15, 0.1, 0.5]}, broker)
    held = result.positions[["C", "D", "E"]]
    assert held.iloc[5].tolist() == pytest.approx(bought)
    assert held.iloc[7].tolist() == pytest.approx([25_000, 15_000, 10_000])


def test_paper_trading_tells_a_first_attempt_from_a_retry_as_the_backtest_does(paper_account, monkeypatch):
    close, opens = new_york_prices(14, 40, seed=3)
    close.iloc[21:24, :2] = opens.iloc[21:24, :2] = close.iloc[21:27, 2] = opens.iloc[21:27, 2] = np.nan
    weights = pd.DataFrame([[1 / 4] * 4 + [0] * 10, [0] * 4 + [0.1] * 10], close.index[[18, 20]], close.columns)
    market, signal = ct.Market(close, opens), FixedWeights(weights)
    pro_rata = ct.backtest(signal, market).equity
    monkeypatch.setattr(plan, "MOST_PRO_RATA", 2)
    expected = ct.backtest(signal, market).equity

    for date in close.index[18:]:
        paper_account.run(signal, market.until(date), as_of=date)

    np.testing.assert_allclose(paper_account.record().result.equity, expected, rtol=1e-10)
    assert not np.allclose(expected, pro_rata, rtol=1e-6)


def test_every_result_counts_its_settled_holdings(delisted):
    result = ct.backtest("equal-weight", delisted)
    paid = result.trades.query("kind == 'delisting'")
    assert result.metrics["settled"]["holdings"] == len(paid) > 40
    assert any(f"{len(paid)}, worth {paid['shares'].abs() @ paid['price']:,.0f}" in note for note in result.notes)


@pytest.mark.parametrize(("fill", "price"), [("next-open", 102), ("next-close", 103), ("same-close", 103)])
@pytest.mark.parametrize("earlier", [[], ["2024-01-03"]])
def test_weights_dated_on_a_weekend_trade_on_monday(earlier, fill, price):
    close = frame(A=[100, 100, 100, 101, 103, 105])  # Monday is the fifth
    weights = pd.DataFrame({"A": [0] * len(earlier) + [0.5]}, pd.to_datetime([*earlier, "2024-01-06"]))
    trades = ct.backtest(FixedWeights(weights), ct.Market(close, close - 1), fill=fill, **FREE).trades
    assert trades[["date", "price"]].to_numpy().tolist() == [[pd.Timestamp("2024-01-08"), price]]


@pytest.mark.parametrize(
    ("spec", "settings"), [("statarb:threshold=5", {}), ("equal-weight", {"cash": 10, "whole_shares": True})]
)
def test_a_run_that_never_trades_says_so(spec, settings, small):
    assert any("never traded" in note for note in ct.backtest(spec, small, **settings).notes)


def test_a_holding_without_a_price_at_the_end_is_named():
    result = trade(halted(6)[:8], {0: [0.5, 0.5, 0]})
    assert any("50.0% of equity had no price" in note for note in result.notes)
