"""The SQLite file of a paper account. A cycle reads only its latest rows, however many it has."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import filelock
import msgspec
import numpy as np

from clustertrader.errors import InputError
from clustertrader.execution.journal import Session
from clustertrader.market.calendar import to_text
from clustertrader.paper.guards import NotNow
from clustertrader.paper.records import UNSENT, Fill, Order, Split
from clustertrader.paper.rows import by_ticker

FORMAT_VERSION = 1
APPLICATION_ID = 0x43545250  # "CTRP"
LOCK_SECONDS = 2.0
STRATEGY, BENCHMARK = "strategy", "benchmark"

_SCHEMA = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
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
CREATE INDEX fills_by_day ON fills (day);
"""
Kind = TypeVar("Kind")


class AccountFile:
    """Changes count only once they are committed. With `scratch` they never are."""

    def __init__(self, path: Path, scratch: bool) -> None:
        self.path, self.scratch = path, scratch
        self._on_disk = path.exists() and path.stat().st_size > 0
        self._db = sqlite3.connect(path if self._on_disk else ":memory:")
        if not self._on_disk:
            self._db.executescript(_SCHEMA)
        self._db.execute("PRAGMA cache_spill = OFF")

    def check_format(self) -> None:
        if self._one("PRAGMA application_id") != APPLICATION_ID:
            raise InputError(f"{self.path} is not a clustertrader account.")
        version = self._one("PRAGMA user_version")
        if version > FORMAT_VERSION:
            raise InputError(f"{self.path} has format {version}, which needs a newer clustertrader.")

    def commit(self) -> None:
        if self.scratch:
            return
        self._db.commit()
        if not self._on_disk:  # a first run that fails leaves no file
            draft = self.path.with_name(f"{self.path.name}.new")
            draft.unlink(missing_ok=True)
            with closing(sqlite3.connect(draft)) as copy:
                self._db.backup(copy)
            draft.replace(self.path)
            self._db.close()
            self._db, self._on_disk = sqlite3.connect(self.path), True

    def close(self) -> None:
        self._db.close()

    def _one(self, query: str, *values: Any) -> Any:
        row = self._db.execute(query, values).fetchone()
        return None if row is None else row[0]

    def _put(self, table: str, rows: Iterable[tuple[Any, ...]]) -> None:
        if rows := list(rows):
            self._db.executemany(f"INSERT OR REPLACE INTO {table} VALUES ({','.join('?' * len(rows[0]))})", rows)

    def read(self, key: str, kind: type[Kind]) -> Kind | None:
        text = self._one("SELECT value FROM state WHERE key = ?", key)
        return None if text in (None, "null") else msgspec.json.decode(text, type=kind)

    def write(self, key: str, value: Any) -> None:
        self._put("state", [(key, _json(value))])

    def last_day(self, book: str = STRATEGY) -> int | None:
        return self._one("SELECT max(day) FROM sessions WHERE book = ?", book)

    def add_sessions(self, book: str, sessions: Iterable[Session]) -> None:
        self._put("sessions", ((book, *session[:6]) for session in sessions))

    def sessions(self, book: str, since: int = -(10**6)) -> list[Session]:
        query = "SELECT day, equity, cash, fees, borrow, traded FROM sessions WHERE book = ? AND day >= ? ORDER BY day"
        return [Session(*row) for row in self._db.execute(query, (book, since))]

    def add_decision(self, day: int, weights: dict[str, float], traded: Iterable[str]) -> None:
        self._put("decisions", [(day, _json(weights), _json(dict.fromkeys([*weights, *traded])))])
        self.write("targets", weights)

    def last_decision_day(self) -> int | None:
        return self._one("SELECT max(day) FROM decisions")

    def last_decision(self) -> dict[str, float]:
        return dict(msgspec.json.decode(self._one("SELECT weights FROM decisions ORDER BY day DESC LIMIT 1") or "{}"))

    def first_day(self) -> int | None:
        return self._one("SELECT min(day) FROM sessions WHERE book = ?", STRATEGY)

    def note_backtest_prices(self, tickers: Sequence[str], prices: np.ndarray) -> None:
        """A backtest fills the latest decision at the first price that each stock has after it."""
        for day, text in self._db.execute("SELECT day, backtest_prices FROM decisions ORDER BY day DESC LIMIT 1"):
            known, new = msgspec.json.decode(text), by_ticker(tickers, np.nan_to_num(prices))
            filled = {ticker: price or new.get(ticker) for ticker, price in known.items()}
            if filled != known:
                self._db.execute("UPDATE decisions SET backtest_prices = ? WHERE day = ?", (_json(filled), day))

    def backtest_prices(self) -> dict[str, dict[str, float | None]]:
        """By plan and ticker."""
        rows = self._db.execute("SELECT day, backtest_prices FROM decisions")
        return {to_text(day): msgspec.json.decode(text) for day, text in rows}

    def put_orders(self, orders: Iterable[Order]) -> None:
        self._put("orders", orders)

    def live_orders(self) -> list[Order]:
        return [Order(*row) for row in self._db.execute("SELECT * FROM orders WHERE live = 1")]

    def orders_of(self, plan: str) -> list[Order]:
        return [Order(*row) for row in self._db.execute("SELECT * FROM orders WHERE plan = ?", (plan,))]

    def orders_sent(self) -> int:
        return int(self._one("SELECT count(*) FROM orders WHERE status != ?", UNSENT))

    def add_fills(self, fills: Iterable[Fill]) -> None:
        self._put("fills", fills)

    def fills(self, since: int = -(10**6)) -> list[Fill]:
        return [Fill(*row) for row in self._db.execute("SELECT * FROM fills WHERE day >= ?", (since,))]

    def add_split(self, split: Split) -> None:
        self._put("splits", [split])

    def splits(self) -> list[Split]:
        return [Split(*row) for row in self._db.execute("SELECT * FROM splits")]


def _json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


@contextmanager
def open_account(
    path: Path, *, create: bool = False, scratch: bool = False, lock: bool = True
) -> Iterator[AccountFile]:
    """Hold the account against other runs. The system frees the lock if the process dies."""
    path = path.expanduser().resolve()
    if path.is_dir():
        raise InputError(f"{path} is a folder, not an account file.")
    if not create and not path.exists():
        raise InputError(f"There is no account at {path}. Open one with `clustertrader paper run SPEC`.")
    with ExitStack() as stack:
        try:
            if lock and (path.exists() or not scratch):
                stack.enter_context(filelock.FileLock(f"{path}.lock", timeout=LOCK_SECONDS))
        except filelock.Timeout:
            raise NotNow(f"Another run is using {path}. Wait for it to end.") from None
        except OSError as error:
            raise InputError(f"Cannot use {path}: {error.strerror or error}.") from error
        try:
            file = stack.enter_context(closing(AccountFile(path, scratch)))
            file.check_format()
            yield file
        except (sqlite3.DatabaseError, msgspec.DecodeError) as error:
            raise InputError(f"{path} is not a usable account file: {error}.") from error
