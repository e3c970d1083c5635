"""Made-up stocks on New York's real sessions, and a fake Alpaca that trades them.

PYTEST_DONT_REWRITE: tests import this module before pytest loads it as a plugin.
"""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import clustertrader as ct
from clustertrader.market.calendar import schedule_around, to_dates, to_day
from clustertrader.paper import wall_clock
from tests.paper.fake_alpaca import KEY, SECRET, FakeAlpaca
from tests.paper.openapi import Specs

TODAY = 30
"""The row of 2024-02-14, on which most tests open their account."""


def new_york_prices(stocks=12, sessions=70, seed=0):
    """Closes and opens from 2024-01-02."""
    days = schedule_around("XNYS", to_day("2024-01-02")).loc[to_day("2024-01-02") :].index[:sessions]
    random = np.random.default_rng(seed)
    close = random.uniform(10, 60, stocks) * np.cumprod(1 + random.normal(0, 0.01, (sessions, stocks)), axis=0)
    close = pd.DataFrame(close, to_dates(days), [f"S{number:03d}" for number in range(stocks)])
    return close, close.shift().fillna(close) * (1 + random.normal(0, 0.001, close.shape))


def fixed(venue, **weights_by_row):
    """A signal that asks for given weights: ``fixed(venue, row30={"S000": 0.5})``."""
    rows = {venue.close.index[int(row[3:])]: weights for row, weights in weights_by_row.items()}
    return ct.signals.FixedWeights(pd.DataFrame.from_dict(rows, orient="index"))


@cache
def _specs(folder):
    return Specs(folder)


@pytest.fixture
def alpaca_naps(monkeypatch):
    """The waits that were asked for. None is waited out."""
    naps = []
    monkeypatch.setattr(wall_clock, "pause", naps.append)
    return naps


@pytest.fixture
def alpaca_specs(request):
    """Alpaca's specs, or None where they are not at hand."""
    try:
        return _specs(request.getfixturevalue("shared") / "alpaca")
    except pytest.skip.Exception:
        return None


@pytest.fixture
def start_alpaca(alpaca_specs, monkeypatch, alpaca_naps):
    """Starts a fake and points the keys at it. Where the specs are at hand, all traffic must conform to them."""
    venues = []

    def start(stocks=12, cash=100_000.0, validate=True, prices=None):
        venue = FakeAlpaca(*prices or new_york_prices(stocks), cash, alpaca_specs if validate else None)
        venues.append(venue)
        venue.evening(TODAY)
        addresses = dict.fromkeys(["APCA_API_BASE_URL", "APCA_API_DATA_URL"], venue.url)
        for name, value in (addresses | {"APCA_API_KEY_ID": KEY, "APCA_API_SECRET_KEY": SECRET}).items():
            monkeypatch.setenv(name, value)
        return venue

    yield start
    for venue in venues:
        venue.stop()
        assert not venue.violations, venue.violations


@pytest.fixture
def venue(start_alpaca):
    return start_alpaca()


@pytest.fixture
def paper_account(tmp_path):
    return ct.PaperAccount(tmp_path / "paper.db")


def trade(account, venue, strategy=None, **options):
    return account.run(strategy, venue="alpaca", tickers=list(venue.close), **options)
