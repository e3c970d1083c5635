"""The local venue against the backtest."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import clustertrader as ct
from tests.paper.fixtures import new_york_prices

pytest_plugins = ["tests.paper.fixtures"]

FIRST, LAST = 100, 160
MONTHLY, DAILY = "dynmsa-bottom:lookback_months=3,size=8", "statarb:window=30"


@pytest.fixture(scope="module")
def prices():
    """With a halt, a delisting and a listing inside the replayed sessions."""
    market = ct.synthetic_market(stocks=24, years=0.7, seed=5)
    close, opens = market.close.ffill().bfill(), market.open.ffill().bfill()
    close.iloc[107:112, :3] = close.iloc[125:, 3:6] = close.iloc[:105, 6] = np.nan
    return close, opens.where(close > 0), market.sectors.to_dict()


def market_of(close, opens, sectors):
    return ct.Market(close, opens, sectors, calendar="weekdays")


def books_of(account):
    return account.status() | {"last_run": None, "last_failure": None}


def assert_matches(account, result, date, scale=1.0):
    status = account.status()
    held = pd.Series(status["positions"], dtype=float).reindex(result.positions.columns, fill_value=0.0)
    np.testing.assert_allclose(held, result.positions.loc[date] * scale, rtol=1e-9, atol=1e-6)
    assert status["equity"] == pytest.approx(result.equity[date], rel=1e-11)
    assert status["cash"] == pytest.approx(result.cash[date], abs=1e-4)
    assert status["benchmark_equity"] == pytest.approx(result.benchmark_statement.account["equity"][date], rel=1e-11)


@pytest.mark.parametrize(
    ("spec", "with_opens", "settings"),
    [
        (MONTHLY, True, {}),
        (MONTHLY, False, {"risk_free": 0.04, "whole_shares": True}),
        (DAILY, True, {}),
        (DAILY, False, {}),
        ("statarb-cartea:window=30,stop_win=0.004", True, {"fill": "same-close"}),
        ("statarb-steady:window=30,partitions=2", True, {"band": 0.005, "delisting_return": -0.3}),
    ],
)
def test_sixty_daily_runs_give_the_backtest(paper_account, prices, spec, with_opens, settings):
    market = market_of(prices[0], prices[1] if with_opens else None, prices[2])
    dates = market.dates[FIRST : LAST + 1]
    result = ct.backtest(spec, market, start=dates[0], end=dates[-1], jobs=1, **settings)

    for date in dates:
        cycle = paper_account.run(spec, market, as_of=date, **settings)
        assert cycle.decided == (date in result.weights.index)
        assert_matches(paper_account, result, date)

    np.testing.assert_allclose(paper_account.record(market).result.returns, result.returns, atol=1e-12)


@pytest.mark.parametrize("spec", [MONTHLY, DAILY])
def test_rescaled_history_and_changing_columns_change_nothing(paper_account, prices, spec):
    close, opens, sectors = prices
    dates = close.index[FIRST : LAST + 1]
    result = ct.backtest(spec, market_of(*prices), start=dates[0], end=dates[-1], jobs=1)
    random, scale = np.random.default_rng(1), pd.Series(1.0, close.columns)

    for date in dates:
        # A vendor's file of that evening: adjusted anew, and with only the stocks that traded of late.
        scale *= random.choice([1, 1.004, 2, 0.25], len(scale), p=[0.8, 0.1, 0.07, 0.03]) ** close.loc[date].notna()
        listed = close.columns[close.loc[:date].tail(8).notna().any()]
        paper_account.run(
            spec, market_of(*((table.loc[:date] / scale)[listed] for table in (close, opens)), sectors), as_of=date
        )
        assert_matches(paper_account, result, date, scale)


@pytest.mark.parametrize("spec", ["equal-weight", "contrarian"])
def test_skipped_days_fill_and_accrue_and_a_missed_rebalance_is_made_once(paper_account, prices, spec):
    market = market_of(*prices)
    dates = market.dates[[FIRST, 104, 115, 116, 150, 151, 158]]  # months end on rows 107, 129 and 150
    decided = [date for date in dates if paper_account.run(spec, market, as_of=date, risk_free=0.03).decided]

    assert decided == list(dates if spec == "contrarian" else dates[[0, 2, 4]])
    targets = pd.DataFrame({date: ct.weights(spec, market, end=date) for date in decided}).T
    result = ct.backtest(ct.signals.FixedWeights(targets), market, end=dates[-1], risk_free=0.03)
    record = paper_account.record(market)
    np.testing.assert_allclose(record.result.equity, result.equity, rtol=1e-11)
    np.testing.assert_allclose(record.returns["benchmark"], record.backtest.returns["benchmark"], atol=1e-12)


def test_as_of_sees_no_later_price(tmp_path, prices):
    close, _, sectors = prices
    spoilt = close.copy()
    spoilt.iloc[FIRST + 1 :] *= np.random.default_rng(0).uniform(0.5, 2, close.shape[1])
    orders = [
        ct.PaperAccount(tmp_path / name).run(DAILY, market_of(table, None, sectors), as_of=close.index[FIRST]).orders
        for name, table in (("a", close), ("b", spoilt))
    ]
    assert len(orders[0])
    pd.testing.assert_frame_equal(*orders)


def test_a_journalled_decision_stands_when_the_prices_change(paper_account):
    close, _ = new_york_prices()
    paper_account.run("contrarian", ct.Market(close), as_of="2024-02-01")
    before = books_of(paper_account)

    close.loc["2024-02-01"] *= np.linspace(0.9, 1.1, 12)
    again = paper_account.run("contrarian", ct.Market(close), as_of="2024-02-01")

    assert (again.decided, again.sent) == (False, [])
    assert books_of(paper_account) == before


def test_a_corrected_price_is_not_taken_for_a_split(paper_account):
    close, _ = new_york_prices()
    wrong = close.copy()
    wrong.loc["2024-02-28", "S000"] /= 100
    runs = ((close, "2024-02-01"), (wrong, "2024-02-28"), (close, "2024-02-29"))
    cycles = [paper_account.run("equal-weight", ct.Market(table, screen=False), as_of=date) for table, date in runs]

    assert cycles[1].notes[0].startswith("S000 is priced at") and cycles[2].decided
    assert_matches(paper_account, ct.backtest("equal-weight", ct.Market(close), start="2024-02-01"), "2024-02-29")


@pytest.mark.parametrize("bad_day", ["2024-02-01", "2024-02-02"], ids=["at the decision", "at the fill"])
def test_a_bad_price_stops_the_cycle_unless_it_is_believed(paper_account, bad_day):
    close, _ = new_york_prices()
    close.loc[bad_day, "S003"] /= 100
    if bad_day == "2024-02-02":
        paper_account.run("equal-weight", ct.Market(close), as_of="2024-02-01")
    before = paper_account.path.exists() and books_of(paper_account)

    with pytest.raises(ct.InputError, match="implausible: S003"):
        paper_account.run("equal-weight", ct.Market(close, screen=False), as_of=bad_day)

    assert (paper_account.path.exists() and books_of(paper_account)) == before
    assert paper_account.run("equal-weight", ct.Market(close, screen=False), as_of=bad_day, max_move=1).date == bad_day


def test_an_order_larger_than_the_equity_is_refused(paper_account):
    market = ct.Market(new_york_prices()[0])
    signal = ct.signals.FixedWeights(pd.DataFrame({"S000": [1.5], "S001": [-1.0]}, ["2024-02-01"]))
    with pytest.raises(ct.InputError, match=r"S000 is 1\.50 times the equity"):
        paper_account.run(signal, market, as_of="2024-02-01")
    assert len(paper_account.run(signal, market, as_of="2024-02-01", max_order=2).sent) == 2


def test_flatten_cancels_pays_its_fees_and_lets_a_later_run_enter(paper_account):
    market = ct.Market(new_york_prices()[0])
    for date in ("2024-02-01", "2024-02-02"):
        paper_account.run("contrarian", market, as_of=date)
    before = paper_account.status()
    gross = pd.Series(before["positions"]).abs() @ market.close.loc["2024-02-02", list(before["positions"])]

    paper_account.flatten()

    after = paper_account.status()
    assert before["open_orders"] and (after["positions"], after["open_orders"], after["holdings"]) == ({}, [], [])
    assert after["cash"] == pytest.approx(before["equity"] - 5e-4 * gross, rel=1e-12)
    assert after["total_return"] == pytest.approx(after["cash"] / 1e6 - 1)
    assert not paper_account.run(market=market, as_of="2024-02-02").sent
    assert not paper_account.flatten().sent
    assert paper_account.run(market=market, as_of="2024-02-05").sent


def test_bankruptcy_ends_the_account(paper_account):
    close, _ = new_york_prices()
    close.loc["2024-02-06":, "S000"] *= 2.4
    signal = ct.signals.FixedWeights(pd.DataFrame({"S000": [-1.0]}, ["2024-02-01"]))
    paper_account.run(signal, ct.Market(close), as_of="2024-02-01")

    assert "Bankrupt" in paper_account.run(signal, ct.Market(close), as_of="2024-02-09").notes[-1]
    assert paper_account.status()["equity"] < 0
    with pytest.raises(ct.InputError, match="bankrupt on 2024-02-09"):  # once the move has stood
        paper_account.run(signal, ct.Market(close), as_of="2024-02-12")


def test_one_long_run_keeps_the_checkpoints_that_many_short_ones_do(tmp_path, prices):
    market, kept = ct.Market(prices[0]), []
    for step in (5, 100):
        account = ct.PaperAccount(tmp_path / f"{step}.db")
        for date in market.dates[-101::step]:
            account.run("equal-weight", market, as_of=date)
        with closing(sqlite3.connect(account.path)) as database:
            kept.append(database.execute("SELECT book, day FROM checkpoints ORDER BY book, day").fetchall())
    assert kept[0] == kept[1] and 2 * 20 < len(kept[0]) < 2 * 35
