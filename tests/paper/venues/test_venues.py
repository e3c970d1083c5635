"""A venue is one class and one registration."""

import pandas as pd
import pytest

from clustertrader.market.calendar import to_dates, to_day
from clustertrader.paper.venues import REMOTE_VENUES
from clustertrader.paper.venues.venue import Asset, Clock, OrderReport, VenueAccount, VenueBars, VenuePosition

pytest_plugins = ["tests.paper.fixtures"]

CLOSE = pd.DataFrame({"VOD.L": [10.0, 10, 12], "BP.L": [20.0, 20, 19]}, pd.bdate_range("2024-02-12", periods=3))


class Desktop:
    """Fills at once, at the last close of a London market."""

    title, calendar, caveat = "Desktop", "XLON", "Desktop fills at the last close."

    row, cash, held, reports = 1, 1000.0, {}, {}

    def __init__(self, url, data_url):
        self.notes = []

    def price(self, ticker):
        return float(CLOSE[ticker].iloc[self.row])

    def clock(self):
        now = CLOSE.index[self.row].tz_localize("UTC") + pd.Timedelta(hours=18)
        return Clock(now, False, to_day(now), to_day(now) + 1)

    def account(self):
        return VenueAccount("desk", self.cash, 1000.0, self.cash)

    def positions(self):
        return {ticker: VenuePosition(shares, self.price(ticker)) for ticker, shares in self.held.items()}

    def asset(self, ticker):
        return Asset(fractionable=False)

    def orders(self, wanted):
        return {order.id: self.reports.get(order.id) for order in wanted}

    def submit(self, order):
        price = self.price(order.ticker)
        Desktop.cash -= order.shares * price
        self.held[order.ticker] = self.held.get(order.ticker, 0) + order.shares
        self.reports[order.id] = OrderReport(order.id, "filled", order.shares, order.shares, price, self.clock().now)
        return self.reports[order.id]

    def cancel(self, order):
        raise AssertionError("no order stays open")

    def corporate_actions(self, first, last):
        return []

    def bars(self, tickers, first, last):
        close = CLOSE.loc[slice(*to_dates([first, last])), list(tickers)]
        return VenueBars(close, close, {})

    traded_prices = bars


def test_a_second_venue_trades_reports_and_flattens(paper_account, monkeypatch):
    monkeypatch.setitem(REMOTE_VENUES.built_in, "desktop", Desktop)

    paper_account.run("equal-weight", venue="desktop", tickers=list(CLOSE))
    assert Desktop.held == {"BP.L": 25, "VOD.L": 49}  # whole shares, and a little kept for gaps
    Desktop.row = 2
    paper_account.run()

    status = paper_account.status()
    assert (status["venue"], status["equity"]) == ("desktop", 1000 + 49 * 2 - 25)
    assert paper_account.record().returns["net"].iloc[-1] == pytest.approx(0.073)
    assert paper_account.flatten().finished and Desktop.cash == 1073
