"""Changes, order lists, the last run, the report, and a disk that fails."""

import itertools
import json
import sqlite3
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import clustertrader as ct
from clustertrader.paper import wall_clock
from clustertrader.paper.guards import NotNow
from clustertrader.paper.store.account_file import AccountFile
from tests.paper.fixtures import TODAY, new_york_prices, trade
from tests.paper.own_signals import Scored

pytest_plugins = ["tests.paper.fixtures"]

CLOSE = new_york_prices(20)[0]
DATES, MARKET = CLOSE.index, ct.Market(CLOSE, calendar="XNYS")
ACCOUNT = ("--account", "a.db")


@pytest.fixture
def paper(cli):
    """`paper("run", row)` runs a session. Other arguments pass through."""
    CLOSE.to_csv("close.csv")

    def command(name, *arguments, **options):
        if name == "run":
            arguments = (
                "--prices",
                "close.csv",
                "--calendar",
                "XNYS",
                "--as-of",
                DATES[arguments[0]].date(),
                *arguments[1:],
            )
        return cli("paper", name, *ACCOUNT, *arguments, **options)

    command.status = lambda: json.loads(command("status", "--json"))
    return command


def test_a_change_keeps_the_record_and_the_backtest_follows_it(paper):
    for row in (10, 11, 12):
        paper("run", row, "contrarian", "--max-weight", 0.04)
    assert "`paper change`" in paper("run", 13, "equal-weight", status=2)
    output = paper("change", "equal-weight", "--cost-bps", 20, "--max-weight", "none")
    assert "strategy contrarian to equal-weight" in output and "max_weight 0.04 to none" in output
    assert "so already" in paper("change", "--cost-bps", 20)
    for row in (13, 14, 20, 21):
        paper("run", row)

    record = ct.PaperAccount("a.db").record()
    first = ct.backtest("contrarian", MARKET, start=DATES[10], end=DATES[12], max_weight=0.04)
    np.testing.assert_allclose(record.result.equity[:3], first.equity, rtol=1e-12)
    np.testing.assert_allclose(record.returns["backtest"], record.returns["net"], atol=1e-12)
    fills = record.fills
    rates = (1e4 * fills["fee"] / (fills["shares"].abs() * fills["price"])).groupby(fills["date"]).mean()
    assert rates.to_dict() == pytest.approx(dict(zip(DATES[[11, 12, 13, 14, 21]], [5, 5, 20, 20, 20], strict=True)))
    assert [shape.x0 for shape in record.plot("growth").layout.shapes] == ["2024-01-19"]
    assert "cost_bps 5.0 to 20.0" in repr(record.page()) and paper.status()["strategy"] == "equal-weight"

    # A restatement goes through the change again, on each day's own terms.
    wrong = CLOSE.copy()
    wrong.iloc[11, 0] *= 1.2
    for table in (wrong, CLOSE):
        table.to_csv("close.csv")
        assert "Restated" in paper("run", 21)
    np.testing.assert_allclose(ct.PaperAccount("a.db").record().result.equity, record.result.equity, rtol=1e-12)


def test_an_account_outlives_its_file_of_rates(paper_account, tmp_path):
    pd.Series(0.04, DATES, name="rate").to_csv(tmp_path / "rates.csv")
    for row in (10, 11):
        paper_account.run("contrarian", MARKET, as_of=DATES[row], risk_free=tmp_path / "rates.csv")
    paper_account.change(risk_free=(tmp_path / "rates.csv").rename(tmp_path / "moved.csv"))
    paper_account.run(market=MARKET, as_of=DATES[12])
    result = ct.backtest("contrarian", MARKET, start=DATES[10], end=DATES[12], risk_free=0.04)
    assert paper_account.status()["equity"] == pytest.approx(result.equity.iloc[-1], rel=1e-12)


@pytest.mark.parametrize("amount", [5e5, -7e5])
def test_deposits_are_not_returns(paper_account, amount):
    market = ct.Market(pd.DataFrame({"A": 100.0, "B": [100.0] * 24 + [110] * 2}, DATES[:26]), calendar="XNYS")
    free = {"cost_bps": 0, "margin_bps": 0}
    for row in (10, 12):
        paper_account.run("equal-weight", market, as_of=DATES[row], **free)
    paper_account.change(deposit=amount)
    status = paper_account.status()
    assert (status["equity"], status["total_return"]) == pytest.approx((1e6 + amount, 0))
    assert paper_account.run(market=market, as_of=DATES[13]).decided == (amount < 0)
    for row in (20, 25):
        paper_account.run(market=market, as_of=DATES[row])

    status, returns = paper_account.status(), paper_account.record(market).returns
    assert status["equity"] == pytest.approx(1.05 * (1e6 + amount)) == status["benchmark_equity"]
    assert (status["total_return"], status["benchmark_return"]) == pytest.approx((0.05, 0.05))
    assert returns.abs().sum().to_dict() == pytest.approx(
        dict.fromkeys(["net", "gross", "benchmark", "backtest"], 0.05)
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Give a SPEC"),
        (["--deposit", "-2e6"], "less than the equity"),
        (["--deposit", "nan"], "finite"),
        (["--cash", "5"], "use --deposit"),
        (["nonsense", "--deposit", "1"], "nonsense"),
    ],
)
def test_a_bad_change_changes_nothing(paper, arguments, message):
    paper("run", 10, "equal-weight")
    before = Path("a.db").read_bytes()
    assert message in paper("change", *arguments, status=2) and Path("a.db").read_bytes() == before


def test_a_signal_that_text_cannot_hold_is_neither_replaced_nor_altered_unnoticed(paper_account, tmp_path):
    def scored(weight):
        return Scored(lambda ticker: weight)

    for row in (10, 11):
        paper_account.run(scored(0.01), MARKET, as_of=DATES[row])
    table = pd.DataFrame({"S000": [0.5, 0.2]}, DATES[[10, 12]])
    for other in (scored(0.02), ct.signals.FixedWeights(table), "equal-weight", None):
        with pytest.raises(ct.InputError, match="Scored"):
            paper_account.run(other, MARKET, as_of=DATES[12])
    assert paper_account.change(scored(0.02)) and paper_account.run(scored(0.02), MARKET, as_of=DATES[12]).decided

    fixed = ct.PaperAccount(tmp_path / "fixed.db")
    fixed.run(ct.signals.FixedWeights(table[:1]), MARKET, as_of=DATES[10])
    with pytest.raises(ct.InputError, match="other rows in its past"):
        fixed.run(ct.signals.FixedWeights(table / 2), MARKET, as_of=DATES[12])
    assert len(fixed.run(ct.signals.FixedWeights(table.assign(S001=[0, 0.1])), MARKET, as_of=DATES[12]).sent) == 2


def test_orders_as_json_csv_and_on_the_terminal(paper):
    output = paper("run", 10, "equal-weight", "--dry-run")
    assert "Buys: 20, worth 1,000,000.00. Sells: 0" in output and output.count(" buy ") == 15

    cycle = json.loads(paper("run", 10, "contrarian", "--json", "--orders-to", "orders.csv"))

    orders = pd.read_csv("orders.csv", index_col="ticker")
    weights = ct.weights("contrarian", MARKET, end=DATES[10])[orders.index]
    assert list(orders)[:4] == ["side", "shares", "price", "value"] and orders["side"].is_monotonic_decreasing
    np.testing.assert_allclose(orders["value"] * orders["side"].map({"buy": 1, "sell": -1}), 1e6 * weights)
    np.testing.assert_allclose(orders["price"], CLOSE.iloc[10][orders.index])
    pd.testing.assert_frame_equal(pd.DataFrame(cycle["orders"]).set_index("ticker"), orders)
    assert (cycle["date"], cycle["decided"], cycle["buy_value"]) == ("2024-01-17", True, pytest.approx(1e6))

    paper("run", 10, "--orders-to", "orders.csv")  # as on a holiday: nothing may be traded twice
    assert pd.read_csv("orders.csv").empty
    paper("status", "--orders-to", "orders.csv")
    pd.testing.assert_frame_equal(pd.read_csv("orders.csv", index_col="ticker"), orders)
    for taken in ("close.csv", "a.db"):
        assert taken in paper("run", 11, "--orders-to", taken, status=2)
    assert paper.status()["date"] == "2024-01-17"


def test_baskets_add_up_to_the_whole_shares_held(paper_account, tmp_path):
    market, held = ct.Market(CLOSE.rename(columns={"S000": "BRK-B"}), calendar="XNYS"), pd.Series(dtype=float)
    options = {"orders_to": tmp_path / "basket.csv", "orders_format": "ibkr", "cash": 2e4, "fill": "same-close"}
    for row in range(10, 16):
        paper_account.run("contrarian", market, as_of=DATES[row], **options)
        basket = pd.read_csv(options["orders_to"], index_col="Symbol")
        held = held.add(basket["Quantity"] * basket["Action"].map({"BUY": 1, "SELL": -1}), fill_value=0)
    header, line = options["orders_to"].read_text().splitlines()[:2]
    assert header == "Action,Quantity,Symbol,SecType,Exchange,Currency,TimeInForce,OrderType"
    assert line.endswith(",STK,SMART,USD,DAY,MKT") and basket["Quantity"].dtype.kind == "i" and basket["Quantity"].all()
    positions = pd.Series(paper_account.status()["positions"]).rename({"BRK-B": "BRK B"})
    assert held.to_dict() == np.trunc(positions).to_dict()


def test_status_shows_the_last_run_and_the_last_failure(paper, monkeypatch):
    monkeypatch.setattr(wall_clock, "now", lambda: pd.Timestamp("2025-01-02 03:04:05", tz="UTC"))
    paper("run", 21, "tests.paper.own_signals:Broken")
    assert (paper.status()["last_run"], paper.status()["last_failure"]) == ("2025-01-02T03:04:05+00:00", None)

    output = paper("run", 22, status=1)
    assert output.count("\n") == 1 and "KeyError" in output and "own_signals.py, line" in output
    assert "Last failure, at 2025-01-02T03:04:05+00:00: KeyError" in paper("status")
    paper("run", 23, "--config", "absent.toml", status=2)
    paper("run", 23)
    failure = paper.status()["last_failure"]
    assert failure["resolved"] and "absent.toml" in failure["cause"]

    Path("a.db").unlink()
    paper("run", 10, "equal-weight")
    assert (paper.status()["last_failure"], paper.status()["start"]) == (None, "2024-01-17")


@pytest.mark.parametrize(("pragma", "cause"), [("max_page_count = 1", "disk is full"), ("query_only = 1", "readonly")])
def test_a_full_or_read_only_disk_is_not_called_a_damaged_account(paper_account, monkeypatch, pragma, cause):
    paper_account.run("contrarian", MARKET, as_of=DATES[10])
    before, connect = paper_account.path.read_bytes(), sqlite3.connect

    def limited(path):
        database = connect(path)
        database.execute(f"PRAGMA {pragma}")
        return database

    with monkeypatch.context() as failing:
        failing.setattr(sqlite3, "connect", limited)
        with pytest.raises(NotNow, match=f"{cause}.*intact"):
            paper_account.run(market=MARKET, as_of=DATES[40])
        assert cause in paper_account.status()["last_failure"]["cause"]
    assert paper_account.path.read_bytes() == before
    assert paper_account.run(market=MARKET, as_of=DATES[40]).decided


def test_a_kill_at_any_write_of_a_restating_run_leaves_the_account_whole(paper_account, monkeypatch):
    wrong = CLOSE.iloc[:, :4].copy()
    wrong.iloc[11, 0] *= 1.2
    for row in (10, 12):
        paper_account.run("contrarian", ct.Market(wrong, calendar="XNYS"), as_of=DATES[row])
    before, put, market = (
        paper_account.path.read_bytes(),
        AccountFile._put,
        ct.Market(CLOSE.iloc[:, :4], calendar="XNYS"),
    )
    for fatal in itertools.count():
        writes = itertools.count()

        def dying(*arguments, fatal=fatal, writes=writes):
            put(*arguments)
            if next(writes) == fatal:
                raise KeyboardInterrupt

        monkeypatch.setattr(AccountFile, "_put", dying)
        try:
            cycle = paper_account.run(market=market, as_of=DATES[13])
            break
        except KeyboardInterrupt:
            assert paper_account.path.read_bytes() == before
    assert fatal > 10 and "Restated" in cycle.notes[0] and len(cycle.sent) == 4


def test_a_seven_day_market_trades_on_sunday_and_refuses_fridays_bar(paper_account, monkeypatch):
    close = CLOSE.set_axis(pd.date_range(end="2024-06-09", periods=len(CLOSE)))
    monkeypatch.setattr(wall_clock, "now", lambda: pd.Timestamp("2024-06-10 01:00", tz="UTC"))
    with pytest.raises(NotNow, match="stale"):
        paper_account.run("contrarian", ct.Market(close[:-2]))
    assert paper_account.run("contrarian", ct.Market(close)).date == "2024-06-09"


def test_the_report_of_an_alpaca_account_opens_with_what_it_holds(paper_account, start_alpaca, tmp_path):
    venue = start_alpaca(stocks=4)
    trade(paper_account, venue, "equal-weight", cash=5e4, fill="next-close")
    for row in (1, 2, 3):
        venue.evening(TODAY + row)
        trade(paper_account, venue)
        if row == 2:
            paper_account.change(deposit=1e4)

    record = paper_account.record()

    page, equity = record.page(), venue.equity() - 4e4
    assert page.findings[0].startswith(f"Equity is {equity:,.2f}, of which cash {venue.cash - 4e4:,.2f}, in 4 holdings")
    holdings, fills = page.tables[:2]
    weights = (venue.values() / equity).map("{:.2%}".format)
    assert holdings.set_index("Ticker")["Weight"].to_dict() == weights.to_dict() and set(holdings["Target"]) == {
        "25.00%"
    }
    assert set(fills["Price"]) == set(venue.opens.iloc[TODAY + 1].map("{:.2f}".format))
    gaps = 1e4 * (venue.opens.iloc[TODAY + 1] / venue.close.iloc[TODAY + 1] - 1)
    assert record.fills.set_index("ticker")["gap_bps"].to_dict() == pytest.approx(gaps.to_dict()) and gaps.all()
    assert record.returns.abs().max(axis=None) < 0.02 and "backtest" in record.returns
    assert record.plot("gap").data[0].y and "Equity is" in record._repr_html_()
