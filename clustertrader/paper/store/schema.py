"""The tables of an account file, and the way from each older format to the next."""

import json
import sqlite3
from typing import Any

import msgspec
import numpy as np

from clustertrader.execution.ledger_state import LedgerState, Settled
from clustertrader.execution.terms import TERMS_OF_0_1
from clustertrader.market.bars import HALT_LIMIT
from clustertrader.paper.store.checkpoint import Basis, BookState, Checkpoint

FORMAT_VERSION = 2
APPLICATION_ID = 0x43545250  # "CTRP"
STRATEGY, BENCHMARK = "strategy", "benchmark"
SEEN = "seen"
"""The key of the `SeenColumns`."""

_FORMAT_1 = f"""
PRAGMA application_id = {APPLICATION_ID};
CREATE TABLE state (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE decisions (day INTEGER PRIMARY KEY, weights TEXT NOT NULL, backtest_prices TEXT NOT NULL);
CREATE TABLE sessions (book TEXT, day INTEGER, equity REAL, cash REAL, fees REAL, borrow REAL, traded REAL,
                       PRIMARY KEY (book, day));
CREATE TABLE orders (id TEXT PRIMARY KEY, plan TEXT, day INTEGER, ticker TEXT, shares REAL, adds INTEGER,
                     status TEXT, live INTEGER, filled REAL, price REAL, venue_id TEXT, reason TEXT);
CREATE TABLE fills (day INTEGER, plan TEXT, ticker TEXT, shares REAL, price REAL, fee REAL);
CREATE TABLE splits (ticker TEXT, day INTEGER, ratio REAL, PRIMARY KEY (ticker, day));
CREATE INDEX orders_by_plan ON orders (plan);
CREATE INDEX live_orders ON orders (live) WHERE live = 1;
CREATE INDEX fills_by_day ON fills (day)
"""
_FORMAT_2 = """
PRAGMA user_version = 2;
ALTER TABLE sessions ADD deposits REAL NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD cash_rate REAL NOT NULL DEFAULT 0;
ALTER TABLE orders ADD reference REAL NOT NULL DEFAULT 0;
ALTER TABLE fills ADD kind TEXT NOT NULL DEFAULT 'trade';
CREATE TABLE benchmark_decisions (day INTEGER PRIMARY KEY, weights TEXT NOT NULL);
CREATE TABLE events (number INTEGER PRIMARY KEY, day INTEGER, event TEXT NOT NULL);
CREATE TABLE prices (field TEXT, day INTEGER, cells BLOB NOT NULL, PRIMARY KEY (field, day));
CREATE TABLE checkpoints (book TEXT, day INTEGER, cash REAL, credit REAL, plan TEXT, packed BLOB, final INTEGER,
                          PRIMARY KEY (book, day))
"""


class SeenColumns(msgspec.Struct):
    """The stocks along which prices and checkpoints are stored."""

    tickers: list[str] = []
    """In the order in which they were first seen."""
    scale: list[float] = []
    """As in `Basis`."""


def _execute(database: sqlite3.Connection, script: str) -> None:
    for statement in script.split(";"):  # `executescript` would commit
        database.execute(statement)


def create(database: sqlite3.Connection) -> None:
    _execute(database, f"{_FORMAT_1};{_FORMAT_2}")


def migrate_from_1(database: sqlite3.Connection) -> None:
    """Inside a transaction that it leaves open, so that a run that fails leaves the file as release 0.1.0 wrote it."""
    database.execute("BEGIN")
    _execute(database, _FORMAT_2)
    state = {key: json.loads(text) for key, text in database.execute("SELECT key, value FROM state")}
    if setup := state.get("setup"):
        setup["settings"] = TERMS_OF_0_1 | setup["settings"]
        setup["spec_is_whole"] = False
        daily = (1 + setup["settings"]["risk_free"]) ** (1 / setup.get("sessions_per_year", 252)) - 1
        database.execute("UPDATE sessions SET cash_rate = ?", (daily,))
    database.execute("UPDATE fills SET kind = 'delisting' WHERE plan = ''")
    books = {book: saved for book in (STRATEGY, BENCHMARK) if (saved := state.get(book))}
    tickers = sorted({ticker for saved in books.values() for ticker in saved["holdings"]})
    closes: dict[int, np.ndarray] = {saved["day"]: np.full(len(tickers), np.nan) for saved in books.values()}
    for book, saved in books.items():
        working = database.execute("SELECT ticker, plan, shares, filled FROM orders WHERE live = 1").fetchall()
        checkpoint = _checkpoint(saved, tickers, working if book == STRATEGY else [])
        database.execute("INSERT INTO checkpoints VALUES (?, ?, ?, ?, ?, ?, ?)", (book, *checkpoint))
        database.execute("DELETE FROM state WHERE key = ?", (book,))
        for ticker, holding in saved["holdings"].items():
            for day, close in holding["closes"]:
                closes.setdefault(day, np.full(len(tickers), np.nan))[tickers.index(ticker)] = close
    rows = [(day, row.astype("<f8").tobytes()) for day, row in closes.items()]
    database.executemany("INSERT INTO prices VALUES ('close', ?, ?)", rows)
    changed = {"setup": setup, SEEN: {"tickers": tickers, "scale": [1.0] * len(tickers)}}
    database.executemany("INSERT OR REPLACE INTO state VALUES (?, ?)", [(k, json.dumps(v)) for k, v in changed.items()])


def _checkpoint(saved: dict[str, Any], tickers: list[str], working: list[tuple[str, str, float, float]]) -> Checkpoint:
    absent = {"shares": 0.0, "pending": 0.0, "idle": HALT_LIMIT, "closes": [(0, 1.0)]}
    holdings = [saved["holdings"].get(ticker, absent) for ticker in tickers]
    shares, pending, idle = (np.array([each[key] for each in holdings], float) for key in ("shares", "pending", "idle"))
    prices, nothing = np.array([each["closes"][-1][1] for each in holdings], float), np.zeros(len(tickers))
    sizes = {ticker: (ordered, filled) for ticker, _, ordered, filled in working}
    ordered, filled = np.array([sizes.get(ticker, (0, 0)) for ticker in tickers], float).reshape(-1, 2).T
    ledger = LedgerState(saved["cash"], 0.0, shares, pending, Settled(*[nothing] * 3), prices, idle, prices, idle)
    basis = Basis(np.arange(len(tickers)), np.ones(len(tickers)), len(tickers))
    plan = working[0][1] if working else ""
    return Checkpoint.of(saved["day"], plan, BookState(ledger, ordered, filled), basis)._replace(final=True)
