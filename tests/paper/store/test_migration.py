"""Accounts that release 0.1.0 wrote. statuses.json has what that release itself said of them, then and later."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import clustertrader as ct
from clustertrader.execution.terms import TERMS_OF_0_1
from tests.paper.fixtures import TODAY, new_york_prices
from tests.paper.own_signals import Picks

pytest_plugins = ["tests.paper.fixtures"]

RELEASED = Path(__file__).parent / "released"
STATUSES = json.loads((RELEASED / "statuses.json").read_text())
CLOSE, OPENS = new_york_prices(4)


def query(account, sql):
    with closing(sqlite3.connect(account.path)) as database:
        return database.execute(sql).fetchall()


def restore(account, name):
    with closing(sqlite3.connect(account.path)) as database:
        database.executescript((RELEASED / f"{name}.sql").read_text())


def assert_as_released(status, name):
    for key, value in STATUSES[name].items():
        assert status[key] == pytest.approx(value, rel=1e-9, abs=1e-9), key


def halted_market(scale=1.0):
    close = CLOSE * scale
    close.loc["2024-02-05":"2024-02-07", "S003"] = np.nan
    # Thin trading, which today's terms would charge for. `screen=False` keeps the halted stock out, as 0.1.0 did.
    return ct.Market(close, OPENS * scale, fields={"traded_value": close * 100}, calendar="XNYS", screen=False)


def test_a_local_account_opens_unchanged_and_goes_on_as_it_would_have(paper_account):
    restore(paper_account, "local")
    before, fills = paper_account.path.read_bytes(), query(paper_account, "SELECT * FROM fills")
    assert_as_released(paper_account.status(), "local")
    assert paper_account.record().result.risk_free == pytest.approx(0.03)
    with pytest.raises(ct.InputError, match="cannot go back"):
        paper_account.run(market=halted_market(), as_of="2024-02-01")
    assert paper_account.path.read_bytes() == before

    paper_account.run("contrarian", halted_market(), as_of="2024-02-08")

    assert_as_released(paper_account.status(), "local on 2024-02-08")
    assert query(paper_account, "PRAGMA user_version") == [(2,)]
    assert [row[:6] for row in query(paper_account, "SELECT * FROM fills")[: len(fills)]] == fills
    assert paper_account.record().result.settings.items() >= (TERMS_OF_0_1 | {"risk_free": 0.03}).items()
    with pytest.raises(ct.InputError, match=r"has impact=0\.0, not 0\.5"):
        paper_account.run(market=halted_market(), as_of="2024-02-09", impact=0.5)


def test_a_split_during_the_upgrade_loses_nothing(paper_account):
    restore(paper_account, "local")
    paper_account.run(market=halted_market(0.5), as_of="2024-02-08")
    assert paper_account.status()["equity"] == pytest.approx(STATUSES["local on 2024-02-08"]["equity"])


def test_a_split_that_was_unadjusted_at_the_upgrade_is_made_good(paper_account):
    restore(paper_account, "local")
    close = CLOSE.copy()
    close.loc[:"2024-02-05", "S000"] /= 2  # the last session's close was already the split one
    close.loc["2024-02-07"] = np.where(close.columns == "S000", np.nan, close.loc["2024-02-07"])  # so nothing fills
    paper_account.run(market=ct.Market(close, calendar="XNYS"), as_of="2024-02-07")
    assert paper_account.status()["positions"]["S000"] == pytest.approx(2 * STATUSES["local"]["positions"]["S000"])


def test_a_migrated_account_can_be_flattened_at_once(paper_account):
    restore(paper_account, "local")
    assert list(paper_account.flatten().stuck) == list(paper_account.status()["positions"]) == ["S003"]
    paper_account.run(market=halted_market(), as_of="2024-02-09")
    assert paper_account.status()["positions"] == {}


def test_a_parameter_that_was_dropped_is_asked_for_once_and_then_kept(paper_account):
    restore(paper_account, "tuple")
    market = ct.Market(CLOSE)
    with pytest.raises(ct.InputError, match="did not store names"):
        paper_account.run(market=market, as_of="2024-02-05")
    with pytest.raises(ct.InputError, match="trades Picks"):
        paper_account.run(Picks(("S001", "S002"), size=0.3), market, as_of="2024-02-05")

    paper_account.run(Picks(("S001", "S002")), market, as_of="2024-02-05")
    paper_account.run(market=market, as_of="2024-02-06")

    result = ct.backtest(Picks(("S001", "S002")), market, start="2024-02-01", end="2024-02-06", **TERMS_OF_0_1)
    assert paper_account.status()["equity"] == pytest.approx(result.equity.iloc[-1], rel=1e-12)
    with pytest.raises(ct.InputError, match="trades Picks"):
        paper_account.run(Picks(("S001", "S003")), market, as_of="2024-02-07")


def test_an_alpaca_account_goes_on_as_it_would_have(paper_account, start_alpaca):
    restore(paper_account, "alpaca")
    venue = start_alpaca(stocks=4)
    for name, ticker, shares in query(paper_account, "SELECT id, ticker, shares FROM orders"):
        order = {"symbol": ticker, "qty": repr(shares), "side": "buy", "type": "market", "time_in_force": "day"}
        venue.place(order | {"client_order_id": name})
    venue.evening(TODAY + 1)
    assert_as_released(paper_account.status(), "alpaca")

    venue.evening(TODAY + 2)
    assert paper_account.run(wait=0).sent == []
    assert_as_released(paper_account.status(), "alpaca on 2024-02-16")
    assert query(paper_account, "PRAGMA user_version") == [(2,)]


def from_sql(account, rows):
    with closing(sqlite3.connect(account.path)) as database:
        database.executescript((RELEASED / "format_1_tables.sql").read_text() + (RELEASED / rows).read_text())


def test_a_format_1_local_account_goes_on(paper_account):
    from_sql(paper_account, "format_1_local.sql")
    assert paper_account.status()["equity"] == 1000

    # A has split in two since: its 10 shares are 20, and so are the 10 on order, which fill at 10.
    close = pd.DataFrame({"A": [10.0, 10, 10, 11], "B": 20.0}, pd.date_range("2024-02-05", periods=4))
    cycle = paper_account.run(market=ct.Market(close), as_of="2024-02-08")

    status = paper_account.status()
    assert not cycle.decided
    assert (status["positions"], status["cash"], status["orders"]) == ({"A": 40, "B": 25}, 100, 2)
    assert paper_account.record().returns["net"].tolist() == pytest.approx([0, 0, 0.04])


def test_a_format_1_alpaca_account_goes_on(paper_account, venue):
    from_sql(paper_account, "format_1_alpaca.sql")
    order = {"symbol": "S000", "qty": "10", "side": "buy", "type": "market", "time_in_force": "day"}
    venue.place(order | {"client_order_id": "ct-0123456789-2024-02-14-S000-1"})
    venue.morning(TODAY + 1)

    assert [order.id for order in paper_account.run().sent] == ["ct-0123456789-2024-02-14-S001-1"]
    assert paper_account.status()["positions"] == venue.held() == {"S000": 10, "S001": 5}
