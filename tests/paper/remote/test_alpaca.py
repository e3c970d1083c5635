"""The real alpaca-py client against the fake venue."""

import backtrader as bt
import numpy as np
import pandas as pd
import pytest

import clustertrader as ct
from tests.paper.fake_alpaca import No
from tests.paper.fixtures import TODAY, fixed, new_york_prices, trade

pytest_plugins = ["tests.paper.fixtures"]

NEUTRAL = {"S000": 0.25, "S001": 0.25, "S002": -0.25, "S003": -0.25}


def posts(venue):
    return venue.requests.count(("POST", "/v2/orders"))


def tilt(venue):
    values = venue.values()
    return abs(values.sum()) / values.abs().sum()


def run_day(account, venue, row, strategy=None, **options):
    """The evening's run and the next morning's."""
    venue.evening(row)
    trade(account, venue, strategy, **options)
    venue.morning(row + 1)
    return trade(account, venue, strategy, **options)


def test_a_daily_strategy_follows_the_backtest_and_the_venue(paper_account, start_alpaca):
    venue = start_alpaca(cash=1e6)
    dates, venue.margin = venue.close.index, 4  # room for a gross exposure of 2, and the reserves
    result = ct.backtest(
        "contrarian", ct.Market(venue.close, venue.opens), start=dates[TODAY], cost_bps=0, borrow_bps=0
    )

    for row in range(TODAY, TODAY + 6):
        assert run_day(paper_account, venue, row, "contrarian").finished
        expected = result.positions.iloc[row + 1 - TODAY]
        np.testing.assert_allclose(pd.Series(venue.held()).reindex(expected.index).fillna(0), expected, 2e-3, 1.01)

    status = paper_account.status()
    assert status["positions"] == pytest.approx(venue.held())
    assert (status["equity"], status["cash"]) == pytest.approx((venue.equity(), venue.cash))
    assert (status["orders"], venue.refusals) == (len(venue.orders), [])
    record = paper_account.record()
    np.testing.assert_allclose(record.returns["net"], result.returns["net"][:5], atol=2e-5)
    np.testing.assert_allclose(record.returns["benchmark"], record.backtest.returns["benchmark"], atol=1e-12)


def test_every_endpoint_conforms_to_the_specs(shared, paper_account, venue):
    trade(paper_account, venue, "contrarian")
    paper_account.flatten()
    venue.before = lambda method, path, body: refuse(body, "S000")
    venue.evening(TODAY + 1)
    trade(paper_account, venue)

    assert {path for _, path in venue.specs.checked} >= {
        *("/v2/account", "/v2/assets", "/v2/clock", "/v2/positions", "/v2/stocks/bars", "/v1/corporate-actions"),
        *("/v2/orders", "/v2/orders/{order_id}", "/v2/orders:by_client_order_id"),
    }
    with pytest.raises(Exception, match="is not of type 'string'"):
        venue.specs.check("POST", "/v2/orders", {}, {"type": "market", "time_in_force": "day", "qty": 1}, 422, {})


def refuse(body, symbol, reason="asset cannot be traded now"):
    if body and body["symbol"] == symbol:
        raise No(422, reason)


@pytest.mark.parametrize("spec", ["equal-weight", "contrarian"])
def test_a_second_run_on_the_same_day_sends_nothing(paper_account, venue, spec):
    for row in (TODAY, TODAY + 10):  # the second is the month's end
        for move in (lambda: venue.evening(row), lambda: venue.morning(row + 1)):  # noqa: B023
            move()
            trade(paper_account, venue, spec)
            sent = posts(venue)
            venue.close.iloc[row] *= 1.001
            assert (trade(paper_account, venue).sent, posts(venue)) == ([], sent)
    assert sent > 12


def test_a_flip_closes_in_the_evening_and_opens_after_the_fill(paper_account, venue):
    signal = fixed(venue, row30=NEUTRAL, row31={ticker: -weight for ticker, weight in NEUTRAL.items()})
    run_day(paper_account, venue, TODAY, signal)
    venue.evening(TODAY + 1)

    evening = trade(paper_account, venue, signal)
    assert {order["position_intent"] for order in venue.open_orders()} == {"buy_to_close", "sell_to_close"}
    assert (evening.finished, evening.waiting.keys()) == (False, NEUTRAL.keys())

    venue.morning(TODAY + 2)
    assert trade(paper_account, venue, signal).finished
    assert (venue.values() / venue.equity()).to_dict() == pytest.approx({t: -w for t, w in NEUTRAL.items()}, abs=0.004)
    assert venue.refusals == []


def test_purchases_wait_for_the_sales_that_pay_for_them(paper_account, venue):
    signal = fixed(venue, row30={"S000": 1.0}, row31={"S001": 0.5, "S002": 0.5})
    run_day(paper_account, venue, TODAY, signal)
    venue.evening(TODAY + 1)
    assert [order.ticker for order in trade(paper_account, venue, signal).sent] == ["S000"]

    for row in (TODAY + 2, TODAY + 3):  # evening runs alone finish it, a day late
        venue.evening(row)
        cycle = trade(paper_account, venue, signal)
        assert not cycle.decided

    assert cycle.finished and venue.held().keys() == {"S001", "S002"}
    assert 0 <= venue.cash < 0.01 * venue.equity()


def test_partial_fills_and_expiry_are_topped_up(paper_account, venue):
    venue.fill_share = lambda order: 0.4

    assert not run_day(paper_account, venue, TODAY, signal := fixed(venue, row30=NEUTRAL), wait=4).finished
    assert paper_account.status()["positions"] == venue.held()
    assert posts(venue) == 4

    venue.fill_share = lambda order: 1
    assert run_day(paper_account, venue, TODAY + 1, signal).finished
    ordered = {order["symbol"]: float(order["qty"]) for order in venue.orders[:4]}
    assert {symbol: abs(shares) for symbol, shares in venue.held().items()} == pytest.approx(ordered)


@pytest.mark.parametrize("how", ["not shortable", "hard to borrow", "not tradable", "refused", "rejected later"])
def test_a_neutral_book_stays_neutral_when_a_short_is_refused(paper_account, venue, how):
    flags = {"not shortable": {"shortable": False}, "hard to borrow": {"borrow_status": "hard_to_borrow"}}
    venue.assets["S002"] = (flags | {"not tradable": {"tradable": False}}).get(how, {})
    if how == "refused":
        venue.before = lambda method, path, body: refuse(body, "S002")
    signal = fixed(venue, row30=NEUTRAL)
    trade(paper_account, venue, signal)
    if how == "rejected later":
        next(order for order in venue.orders if order["symbol"] == "S002")["status"] = "rejected"
    venue.morning(TODAY + 1)

    cycle = trade(paper_account, venue, signal)

    assert cycle.finished and "S002" in cycle.notes[0] and "S002" not in venue.held()
    assert tilt(venue) < 0.003
    assert venue.values()["S003"] == pytest.approx(-25_000, rel=0.01)
    assert len(venue.refusals) == (how == "refused")


def test_a_refused_sale_is_tried_again_the_next_day(paper_account, venue):
    signal = fixed(venue, row30={"S000": 0.5, "S001": 0.4}, row31={"S001": 0.4})
    run_day(paper_account, venue, TODAY, signal)
    venue.before = lambda method, path, body: refuse(body, "S000")
    venue.evening(TODAY + 1)
    for _ in range(2):
        assert "cannot be traded now" in trade(paper_account, venue, signal).notes[0]
    assert len(venue.refusals) == 1

    venue.before = lambda method, path, body: None
    venue.morning(TODAY + 2)
    assert trade(paper_account, venue, signal).finished
    assert venue.held().keys() == {"S001"}


def test_orders_fit_the_buying_power_and_stay_neutral(paper_account, venue):
    venue.margin = 1.2
    cycle = run_day(paper_account, venue, TODAY, fixed(venue, row30={t: 2 * w for t, w in NEUTRAL.items()}))

    assert cycle.finished and venue.refusals == []
    assert tilt(venue) < 0.003
    assert 1.15 < venue.values().abs().sum() / venue.equity() <= 1.2


def test_a_refusal_for_buying_power_is_sent_again_smaller(paper_account, venue):
    venue.margin = 1
    venue.opens.iloc[TODAY + 1] *= 1.02
    venue.morning(TODAY + 1)

    assert trade(paper_account, venue, fixed(venue, row30={"S000": 0.5, "S001": 0.5})).finished

    assert venue.refusals == ["insufficient buying power"]
    assert len(venue.held()) == 2 and 0 <= venue.cash < 3000


def test_other_holdings_and_orders_are_left_alone(paper_account, venue):
    def own_order(symbol, side="buy"):
        order = {"symbol": symbol, "qty": "10", "side": side, "type": "market", "time_in_force": "day"}
        venue.place(order | {"client_order_id": f"mine-{symbol}"})

    for symbol, side in (("S000", "buy"), ("S001", "sell"), ("S002", "buy"), ("S011", "buy")):
        own_order(symbol, side)
    venue.match()
    mine, signal = venue.held(), fixed(venue, row30=NEUTRAL)

    run_day(paper_account, venue, TODAY, signal)
    assert paper_account.status()["positions"].keys() == {"S000", "S003"}
    assert paper_account.status()["other_holdings"] == mine

    venue.evening(TODAY + 1)
    own_order("S010")
    paper_account.flatten()
    assert paper_account.flatten().sent == []
    venue.morning(TODAY + 2)
    assert paper_account.flatten().finished
    assert paper_account.flatten().sent == []
    assert venue.held() == mine | {"S010": 10}


def test_shares_that_the_user_sold_are_given_up_and_not_bought_back(paper_account, venue):
    run_day(paper_account, venue, TODAY, "equal-weight")
    del venue.positions["S004"]
    venue.evening(TODAY + 1)

    cycle = trade(paper_account, venue)

    assert "Alpaca holds 0 S004" in cycle.notes[0] and cycle.sent == []
    assert paper_account.status()["positions"] == pytest.approx(venue.held())


def test_a_position_that_lags_its_fill_is_not_bought_twice(paper_account, venue, monkeypatch):
    venue.morning(TODAY + 1)
    shown = venue._position
    monkeypatch.setattr(venue, "_position", lambda symbol, shares: shown(symbol, shares / 2))
    trade(paper_account, venue, "equal-weight")
    assert posts(venue) == 12
    assert paper_account.status()["positions"] == pytest.approx(venue.held())


@pytest.mark.parametrize("ratio", [4, 0.25])
@pytest.mark.parametrize("times", [("evening", "morning"), ("morning",)], ids=["twice a day", "mornings"])
def test_a_split_changes_neither_equity_nor_weights(paper_account, start_alpaca, ratio, times):
    outcomes = []
    for split in (False, True):
        venue, account = start_alpaca(validate=split), ct.PaperAccount(paper_account.path.with_name(f"{split}.db"))
        if split:
            venue.split("S000", TODAY + 2, ratio, applied=0)
        signal = fixed(venue, row30={"S000": 0.3, "S001": 0.3}, row31={"S000": 0.5, "S001": 0.3})
        for row in range(TODAY, TODAY + 4):
            for time in times:
                getattr(venue, time)(row + (time == "morning"))
                trade(account, venue, signal)
        assert account.status()["other_holdings"] == {}
        record = account.record()
        outcomes.append([*venue.values().sort_index(), *record.result.equity, 1 + record.mean_gap_bps()])
    np.testing.assert_allclose(*outcomes, rtol=1e-6)


def test_a_replaced_order_is_followed(paper_account, venue):
    signal = fixed(venue, row30={"S000": 0.5})
    trade(paper_account, venue, signal)
    old = venue.orders[0]
    heir = venue.place(
        {key: old[key] for key in ("symbol", "qty", "side", "type", "time_in_force")} | {"client_order_id": "x"}
    )
    old.update(status="replaced", replaced_by=heir["id"])
    venue.morning(TODAY + 1)

    assert trade(paper_account, venue, signal).sent == []
    assert paper_account.status()["positions"] == venue.held() != {}


def test_the_report_measures_the_gap_to_the_next_open(paper_account, venue):
    venue.morning(TODAY + 1)
    venue.prices = {symbol: price * 1.002 for symbol, price in venue.prices.items()}
    signal = fixed(venue, row30={"S000": 0.6, "S001": -0.2})
    trade(paper_account, venue, signal)
    venue.evening(TODAY + 1)
    trade(paper_account, venue, signal)

    record = paper_account.record()

    assert record.fills.set_index("ticker")["gap_bps"].to_dict() == pytest.approx({"S000": 20, "S001": -20})
    assert record.mean_gap_bps() == pytest.approx(10, abs=0.1)


def test_symbols_pages_and_unknown_tickers(paper_account, start_alpaca):
    venue = start_alpaca(prices=[table.rename(columns={"S000": "BRK.B"}) for table in new_york_prices(3)])
    venue.page_size, venue.assets["NOBARS"] = 25, {}

    cycle = paper_account.run("equal-weight", venue="alpaca", tickers=["BRK-B", "NOBARS", "S001", "S002", "GONE"])

    assert [order["symbol"] for order in venue.orders] == ["BRK.B", "S001", "S002"]
    assert cycle.sent[0].ticker == "BRK-B" and cycle.notes[-1] == "Alpaca has no bars for GONE, NOBARS."


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda venue: setattr(venue, "bar_lag", 1), "stale"),
        (lambda venue: venue.close.iloc.__setitem__((TODAY, slice(2, None)), np.nan), "unfinished"),
        (lambda venue: venue.close.iloc.__setitem__((TODAY, 3), 0.2), "implausible: S003"),
    ],
)
def test_bad_bars_stop_the_cycle_before_any_order(paper_account, venue, spoil, message):
    spoil(venue)
    with pytest.raises(ct.InputError, match=message):
        trade(paper_account, venue, "equal-weight")
    assert posts(venue) == 0 and not paper_account.path.exists()


def test_a_dry_run_shows_the_orders_of_the_real_one(paper_account, venue):
    for row in (TODAY, TODAY + 1):
        venue.evening(row)
        before, sent = {path: path.read_bytes() for path in paper_account.path.parent.iterdir()}, posts(venue)

        dry = trade(paper_account, venue, "contrarian", dry_run=True)

        assert ({path: path.read_bytes() for path in paper_account.path.parent.iterdir()}, posts(venue)) == (
            before,
            sent,
        )
        real = trade(paper_account, venue, "contrarian")
        assert dry.sent and [order[1:6] for order in dry.sent] == [order[1:6] for order in real.sent]


def test_keys_of_another_account_are_refused(paper_account, venue):
    trade(paper_account, venue, "equal-weight")
    venue.account_id = venue.account_id.replace("1", "2")
    with pytest.raises(ct.InputError, match="another Alpaca account"):
        paper_account.flatten()


def own_cerebro(account, venue, last_row):
    cerebro = bt.Cerebro()
    for symbol in venue.close:
        bars = pd.DataFrame({"close": venue.close[symbol], "open": venue.opens[symbol]})
        cerebro.adddata(bt.feeds.PandasData(dataname=bars.iloc[: last_row + 1]), name=symbol)
    cerebro.broker = ct.AlpacaBroker(account=account.path)
    cerebro.addstrategy(ct.strategies.StatArbSteady, window=20, partitions=1)
    cerebro.run()
    return cerebro.broker


def test_a_users_own_cerebro_sends_what_paper_run_sends(paper_account, start_alpaca):
    sent = []
    for own in (True, False):
        venue, account = start_alpaca(), ct.PaperAccount(paper_account.path.with_name(f"{own}.db"))
        for row in (TODAY, TODAY + 1):
            for move, to in ((venue.evening, row), (lambda row: None, row), (venue.morning, row + 1)):
                move(to)
                if own:
                    assert own_cerebro(account, venue, row).getvalue() == pytest.approx(venue.equity(), rel=0.01)
                else:
                    trade(account, venue, "statarb-steady:window=20,partitions=1")
        sent.append([(order["symbol"], order["side"], order["qty"]) for order in venue.orders])
        assert account.status()["positions"] == pytest.approx(venue.held())
    assert sent[0] == sent[1] != []


@pytest.mark.parametrize(("last_row", "message"), [(TODAY - 1, "stale"), (TODAY + 1, "unfinished")])
def test_a_users_own_cerebro_trades_only_on_the_latest_finished_session(paper_account, venue, last_row, message):
    venue.morning(TODAY + 1)
    with pytest.raises(ct.InputError, match=message):
        own_cerebro(paper_account, venue, last_row)
    assert posts(venue) == 0
