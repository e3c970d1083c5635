"""Keys and orders go only to the paper service, or to this machine."""

import pytest
import requests

import clustertrader as ct
from clustertrader.paper.venues.addresses import DATA_HOST, PAPER_HOST, checked_url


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
