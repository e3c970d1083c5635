"""The pure rules: addresses, the clock, and rounds of orders."""

import numpy as np
import pandas as pd
import pytest
import requests
from hypothesis import given
from hypothesis import strategies as st

import clustertrader as ct
from clustertrader.market.calendar import to_text
from clustertrader.paper.guards import last_finished_session
from clustertrader.paper.remote.order_sizing import Book, in_whole_shares, next_round
from clustertrader.paper.venues.addresses import DATA_HOST, PAPER_HOST, checked_url
from clustertrader.paper.watch import next_wake


@pytest.mark.parametrize(
    ("url", "used"),
    [
        ("https://paper-api.alpaca.markets/v2/", "https://paper-api.alpaca.markets"),
        ("http://127.0.0.1:8080", "http://127.0.0.1:8080"),
        ("http://localhost:8080/", "http://127.0.0.1:8080"),
        ("http://[::1]:8080", "http://[::1]:8080"),
    ],
)
def test_the_paper_host_and_loopback_are_accepted(url, used):
    assert checked_url(url, PAPER_HOST) == used


@pytest.mark.parametrize(
    "url",
    [
        "https://api.alpaca.markets",
        f"https://{DATA_HOST}",
        "http://paper-api.alpaca.markets",
        "https://paper-api.alpaca.markets:8443",
        "https://paper-api.alpaca.markets.example.com",
        "https://paper-api.alpaca.markets@api.alpaca.markets",
        "https://api.alpaca.markets\\@127.0.0.1",
        "https://api.alpaca.markets/paper-api.alpaca.markets",
        "http://127.0.0.1.example.com",
        "http://localhost.example.com",
        "http://192.0.2.1",
        "http://0.0.0.0",
        "http://127.0.0.1:port",
        "paper-api.alpaca.markets",
    ],
)
def test_any_other_address_is_refused(url):
    with pytest.raises(ct.InputError, match="refused"):
        checked_url(url, PAPER_HOST)


@pytest.mark.parametrize("variable", ["APCA_API_BASE_URL", "APCA_API_DATA_URL"])
def test_the_live_host_is_refused_before_any_request(cli, monkeypatch, variable):
    monkeypatch.setattr(requests.Session, "send", lambda *_, **__: pytest.fail("a request was made"))
    for name, value in (("ALPACA_API_KEY", "a"), ("ALPACA_SECRET_KEY", "b"), (variable, "https://api.alpaca.markets")):
        monkeypatch.setenv(name, value)
    run = ["paper", "run", "equal-weight", "--account", "a.db", "--venue", "alpaca", "--tickers", "A"]
    assert "address is refused" in cli(*run, status=2)
    with pytest.raises(ct.InputError, match="address is refused"):
        ct.AlpacaBroker(account="a.db")


def new_york(time):
    return pd.Timestamp(time, tz="America/New_York").tz_convert("UTC")


@pytest.mark.parametrize(
    ("now", "finished", "wake", "wake_with_open_orders"),
    [
        ("2024-03-28 16:19", "2024-03-27", "2024-03-28 16:20", "2024-03-28 16:20"),
        ("2024-03-28 16:20", "2024-03-28", "2024-04-01 16:20", "2024-04-01 09:31"),  # Good Friday ends the month
        ("2024-11-27 18:00", "2024-11-27", "2024-11-29 13:20", "2024-11-29 09:31"),  # a holiday, then an early close
        ("2024-11-29 11:00", "2024-11-27", "2024-11-29 13:20", "2024-11-29 11:10"),
    ],
)
def test_the_clock_follows_the_exchange(now, finished, wake, wake_with_open_orders):
    assert to_text(last_finished_session("XNYS", new_york(now))) == finished
    assert next_wake("XNYS", new_york(now), True) == new_york(wake)
    assert next_wake("XNYS", new_york(now), False) == new_york(wake_with_open_orders)


@given(st.integers(0, 10**6))
def test_rounding_moves_no_holding_by_a_share_nor_a_side_by_a_price(seed):
    random = np.random.default_rng(seed)
    sizes, prices, whole = random.normal(0, 3, 200), random.uniform(5, 300, 200), random.random(200) < 0.5
    rounded = in_whole_shares(sizes, prices, whole)
    assert np.abs(rounded - sizes).max() < 1 and not (rounded % 1)[whole | (sizes < 0)].any()
    for side in (sizes > 0, sizes < 0):
        assert -1e-6 <= (np.abs(sizes) - np.abs(rounded))[side] @ prices[side] < 300


@given(st.integers(0, 10**6), st.floats(0, 3e5))
def test_a_round_never_crosses_zero_overspends_or_shorts_what_it_may_not(seed, power):
    random, stocks = np.random.default_rng(seed), 60
    prices, held = random.uniform(5, 100, stocks), np.trunc(random.normal(0, 30, stocks))
    values = random.normal(0, 2000, stocks)
    lowest = np.where(random.random(stocks) < 0.3, np.minimum(held, 0), -np.inf)
    busy, whole = random.random((2, stocks)) < 0.1
    book = Book(held, prices, prices, lowest, np.full(stocks, np.inf), whole, busy)

    step = next_round((values - values.mean()) / prices, book, 1.0, 1e5, power, reducing=False)

    after = held + step.reductions + step.additions
    assert (after * held >= 0).all() and (after >= lowest).all() and (after == held)[busy].all()
    assert not (step.reductions * step.additions).any() and not (after[after < 0] % 1).any()
    assert np.abs(step.additions) @ (prices * np.where(step.additions < 0, 1.03, 1)) <= power + 1e-6
    assert abs(step.goal @ prices) <= 0.001 * np.abs(step.goal) @ prices + 100
