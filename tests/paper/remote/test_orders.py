"""What reaches Alpaca: the bars that a decision sees, and the account's terms in the orders."""

import numpy as np
import pytest

import clustertrader as ct
from clustertrader.market.calendar import to_day
from clustertrader.paper.guards import NotNow
from clustertrader.paper.venues import connect
from tests.paper.fixtures import TODAY, fixed, new_york_prices, trade

pytest_plugins = ["tests.paper.fixtures"]


@pytest.fixture
def venue(start_alpaca):
    return start_alpaca(stocks=4, validate=False)


def test_traded_value_is_money_across_splits_and_dividends(start_alpaca):
    venue = start_alpaca(stocks=1)
    venue.split("S000", 10, 4)
    venue.dividend("S000", 20, 0.1)

    close, _, fields = connect("alpaca").bars(["S000"], to_day("2024-01-02"), to_day("2024-02-14"))

    np.testing.assert_allclose(fields["traded_value"], (venue.close * venue.volume)[: TODAY + 1])
    assert close.iloc[0, 0] == pytest.approx(venue.close.iloc[0, 0] / 4 * 0.9)
    assert (fields["volume"] == 4e9).all(axis=None) and (fields["low"] <= close).all(axis=None)


def test_iex_bars_are_named_and_their_volume_limits_nothing(paper_account, start_alpaca):
    venue = start_alpaca(stocks=1)
    venue.has_sip, venue.volume[:] = False, 1000

    cycle = trade(paper_account, venue, fixed(venue, row30={"S000": 0.5}))

    assert sum("only IEX" in note for note in cycle.notes) == 1
    assert cycle.sent[0].shares == pytest.approx(50_000 / venue.close.iloc[TODAY, 0])


def test_the_participation_limit_spreads_an_order_over_sessions(paper_account, start_alpaca):
    close = new_york_prices(2)[0] * 0 + 50
    venue = start_alpaca(prices=(close, close), validate=False)
    venue.volume["S000"], signal, held = 4000, fixed(venue, row30={"S000": 0.5, "S001": 0.4}), []
    for row in range(TODAY, TODAY + 3):
        venue.evening(row)
        trade(paper_account, venue, signal)
        venue.morning(row + 1)
        cycle = trade(paper_account, venue, signal)
        held.append((venue.held()["S000"], cycle.finished, "participation" in " ".join(cycle.notes)))

    assert held == [(400, False, True), (800, False, True), (1000, True, False)] and venue.held()["S001"] == 800


def test_orders_come_in_lots(paper_account, venue):
    trade(paper_account, venue, fixed(venue, row30={"S000": 0.7, "S001": 0.5, "S002": -0.2}), lot_size=100)
    assert [float(order["qty"]) % 100 for order in venue.orders] == [0, 0, 0]


@pytest.mark.parametrize(("margin_bps", "gross"), [(150, 150_000), (None, 100_000 / 1.005)])
def test_leverage_that_is_asked_for_is_borrowed(paper_account, venue, margin_bps, gross):
    venue.morning(TODAY + 1)
    cycle = trade(paper_account, venue, fixed(venue, row30={"S000": 0.75, "S001": 0.75}), margin_bps=margin_bps)
    assert venue.values().sum() == pytest.approx(gross, rel=0.007) and "margin" not in " ".join(cycle.notes)


def test_a_stock_that_the_user_calls_unshortable_is_not_shorted(paper_account, venue):
    market = ct.Market(venue.close[: TODAY + 1], fields={"borrow_bps": {"S002": np.inf}})
    signal = fixed(venue, row30={"S000": 0.5, "S002": -0.2, "S003": -0.3})

    sent = paper_account.run(signal, market, venue="alpaca").sent

    values = {order.ticker: order.shares * order.reference for order in sent}
    assert values == pytest.approx({"S000": 30_000, "S003": -30_000}, abs=100)


class Watching:
    """A step that changes nothing."""

    def __init__(self):
        self.seen = []

    def apply(self, targets, window, holdings):
        self.seen.append(holdings)
        return targets


def test_steps_see_the_fills_splits_and_bans_since_the_last_run(paper_account, venue, monkeypatch):
    step, signal = Watching(), fixed(venue, row30={"S000": 0.5}, row32={"S000": 0.4})
    monkeypatch.setattr(ct.signals.FixedWeights, "steps", lambda self: [step], raising=False)
    bought = 50_000 / venue.close.iloc[TODAY, 0]
    venue.split("S000", TODAY + 2, 4)
    venue.assets["S001"] = {"shortable": False}
    trade(paper_account, venue, signal)
    venue.evening(TODAY + 1)
    venue.evening(TODAY + 2)

    trade(paper_account, venue, signal)

    value, holdings = 4 * bought * venue.close.iloc[TODAY + 2, 0], step.seen[-1]
    assert holdings.equity == pytest.approx(venue.cash + value)
    np.testing.assert_allclose(holdings.weights, [value / holdings.equity, 0, 0, 0])
    assert holdings.shortable.tolist() == [True, False, True, True]


@pytest.mark.parametrize("rows", [[TODAY + 10], range(TODAY + 11)], ids=["the last", "all"])
@pytest.mark.parametrize("screen", [True, False])
def test_missing_bars_on_a_rebalance_sell_nothing(paper_account, venue, rows, screen):
    trade(paper_account, venue, "equal-weight", data={"screen": screen})
    venue.evening(TODAY + 10)
    venue.bar_errors = {("S000", row): np.nan for row in rows}

    cycle = trade(paper_account, venue)

    assert cycle.decided and "without a close" in " ".join(cycle.notes)
    assert sum(order.shares for order in cycle.sent if order.ticker == "S000") > -0.1 * venue.held()["S000"]


def test_the_bars_reach_back_as_far_as_a_strategy_can_use(paper_account, venue, monkeypatch):
    class Patient(ct.signals.EqualWeight):
        history = ct.Lookback(days=5, up_to=500)

    starts, bars = [], venue._bars
    monkeypatch.setattr(venue, "_bars", lambda query: starts.append(query["start"]) or bars(query))
    trade(paper_account, venue, Patient())
    assert min(starts) < "2021-11-01"  # 500 sessions, and the 63 of liquidity before them


def test_a_new_file_at_an_old_path_leaves_the_old_orders_alone(paper_account, venue):
    signal = fixed(venue, row30={"S000": 0.2})
    first = trade(paper_account, venue, signal).sent[0]
    paper_account.path.unlink()

    second = trade(paper_account, venue, signal, cash=50_000).sent[0]
    venue.evening(TODAY + 1)

    status = paper_account.status()
    assert status["positions"] == pytest.approx({"S000": first.shares / 2}) and second.id != first.id
    assert status["other_holdings"] == pytest.approx({"S000": first.shares})


def test_a_suspension_sends_nothing_and_uses_up_no_decision(paper_account, venue):
    venue.suspended = True
    with pytest.raises(NotNow, match="trade_suspended_by_user"):
        trade(paper_account, venue, "equal-weight")
    assert ("POST", "/v2/orders") not in venue.requests

    venue.suspended = False
    assert len(trade(paper_account, venue, "equal-weight").sent) == 4


def test_a_deposit_needs_the_accounts_cash_and_is_no_return(paper_account, start_alpaca):
    close = new_york_prices(2)[0] * 0 + 50
    venue = start_alpaca(prices=(close, close), validate=False)
    trade(paper_account, venue, "equal-weight", cash=60_000)
    with pytest.raises(ct.InputError, match=r"40,000\.00 of cash"):
        paper_account.change(deposit=50_000)
    for row in (TODAY + 1, TODAY + 2):
        paper_account.change(deposit=10_000)
        venue.evening(row)
        trade(paper_account, venue)

    record = paper_account.record()
    np.testing.assert_allclose(record.result.equity, [60_000, 70_000, 80_000])
    np.testing.assert_allclose(record.returns["net"], 0, atol=1e-12)
