"""How long one paper-trading day takes for 500 stocks, on a new account and on an old one.

    python benchmarks/paper_day.py [--stocks 500] [--years 3]

The local venue is timed whole, from reading the prices to the commit. The old account is really run, once a
session, which takes minutes. For Alpaca an in-process stand-in answers at once, so the figure is all but the network:
parsing bars, deciding, and journalling every order. Its old account borrows the local one's rows.
Imports and the exchange's calendar are loaded before the clock starts; the last line includes them.
"""

import argparse
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from bisect import bisect_left
from contextlib import closing
from pathlib import Path
from unittest import mock

import clustertrader as ct
from clustertrader.market.calendar import schedule_around, to_dates, to_day
from clustertrader.paper.venues.alpaca_api import AlpacaApi

SPEC = "statarb"
HISTORY = 190


class InstantAlpaca:
    """Answers in place of the HTTP layer, and fills every order at the last close."""

    def __init__(self, close, held):
        self.held, self.prices, self.now = held, close.iloc[-1].to_dict(), f"{close.index[-1]:%Y-%m-%d}T23:00:00Z"
        self.stamps = stamps = close.index[-HISTORY:].strftime("%Y-%m-%dT05:00:00Z").tolist()
        self.bars = {
            symbol: [
                dict.fromkeys(["o", "h", "l", "c", "vw"], c) | {"t": t, "v": 1e8}
                for t, c in zip(stamps, column[-HISTORY:], strict=True)
            ]
            for symbol, column in close.items()
        }

    def __call__(self, method, path, values=None, **where):
        if method == "post":
            symbol, size = values["symbol"], float(values["qty"])
            self.held[symbol] = round(self.held.get(symbol, 0) + (size if values["side"] == "buy" else -size), 9)
            return values | {"id": "1", "status": "filled", "filled_qty": size, "filled_avg_price": self.prices[symbol]}
        if path == "/stocks/bars":
            first = bisect_left(self.stamps, values["start"])
            return {"bars": {symbol: self.bars[symbol][first:] for symbol in values["symbols"].split(",")}}
        if path == "/positions":
            held = self.held.items()
            return [
                {"symbol": name, "qty": size, "side": "long" if size > 0 else "short"} for name, size in held if size
            ]
        flags = dict.fromkeys(["tradable", "shortable", "easy_to_borrow", "fractionable"], True)
        return {
            "/clock": {"timestamp": self.now, "is_open": False, "next_open": self.now},
            "/account": {"id": "1", "cash": "1e6", "equity": "1e6", "buying_power": "4e6"},
            "/assets": [{"symbol": symbol} | flags for symbol in self.bars],
            "/corporate-actions": {"corporate_actions": {}},
        }[path]


def timed(label, account, **options):
    began = time.perf_counter()
    cycle = account.run(SPEC, **options)
    seconds = time.perf_counter() - began
    size = account.path.stat().st_size / 1e6
    print(f"{label:<28}{seconds:6.2f} s {len(cycle.sent):5d} orders {size:7.1f} MB")


def age(account, like):
    """Give an Alpaca account the orders, fills and decisions of an old one."""
    with closing(sqlite3.connect(account.path)) as database, database:
        database.execute("ATTACH ? AS old", (str(like.path),))
        day = database.execute("SELECT min(day) FROM sessions").fetchone()[0]
        for table in ("orders", "fills", "decisions", "sessions"):
            database.execute(f"INSERT INTO {table} SELECT * FROM old.{table} WHERE day < ?", (day,))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stocks", type=int, default=500)
    parser.add_argument("--years", type=float, default=3)
    arguments = parser.parse_args()
    made = ct.synthetic_market(arguments.stocks, arguments.years + HISTORY / 252)
    sessions = schedule_around("XNYS", to_day("2025-06-30")).loc[: to_day("2025-06-30")].index
    close = made.close.ffill().bfill().set_axis(to_dates(sessions[-len(made.days) :]))
    market, dates = ct.Market(close, calendar="XNYS"), close.index
    folder = Path(tempfile.mkdtemp())
    try:
        close.to_parquet(folder / "close.parquet")
        data = {"prices": folder / "close.parquet", "calendar": "XNYS"}
        new, old = ct.PaperAccount(folder / "new.db"), ct.PaperAccount(folder / "old.db")
        for date in dates[HISTORY:-1]:
            old.run(SPEC, market, as_of=date)
        print(f"{SPEC}, {arguments.stocks} stocks; the old account has run {len(dates) - HISTORY - 1} sessions")
        timed("local, new account", new, data=data, as_of=dates[-1])
        shutil.copy(old.path, folder / "copy.db")
        timed("local, old account", old, data=data, as_of=dates[-1])
        for label, row in (("a week", -6), ("its whole life", HISTORY + 1)):
            revised, restated = close.copy(), ct.PaperAccount(shutil.copy(folder / "copy.db", folder / "revised.db"))
            revised.iloc[row, 0] *= 1.1
            revised.to_parquet(folder / "revised.parquet")
            timed(f"restating {label}", restated, data=data | {"prices": folder / "revised.parquet"}, as_of=dates[-1])

        keys = {"APCA_API_KEY_ID": "none", "APCA_API_SECRET_KEY": "none"}
        options = {"venue": "alpaca", "tickers": list(close), "url": "http://127.0.0.1:1"}
        for label in ("new", "old"):
            account, held = ct.PaperAccount(folder / f"alpaca-{label}.db"), {}
            with mock.patch.dict(os.environ, keys):
                with mock.patch.object(AlpacaApi, "_once", InstantAlpaca(close[:-1], held)):
                    account.run(SPEC, **options)
                if label == "old":
                    age(account, like=old)
                with mock.patch.object(AlpacaApi, "_once", InstantAlpaca(close, held)):
                    timed(f"alpaca, {label} account", account, **options)

        command = ["paper", "run", "--account", folder / "copy.db", "--prices", data["prices"], "--as-of", "2025-06-30"]
        began = time.perf_counter()
        subprocess.run([sys.executable, "-m", "clustertrader", *command], check=True, capture_output=True)
        print(f"{'local, old, whole command':<28}{time.perf_counter() - began:6.2f} s")
    finally:
        shutil.rmtree(folder)


if __name__ == "__main__":
    main()
