"""The SQLite file of a paper account."""

import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
import pandas as pd

from clustertrader.errors import InputError
from clustertrader.execution.journal import Session
from clustertrader.market.calendar import to_text
from clustertrader.paper.store import schema
from clustertrader.paper.store.checkpoint import RECENT_CHECKPOINT_DAYS, Checkpoint
from clustertrader.paper.store.events import Deposit, Event
from clustertrader.paper.store.schema import BENCHMARK, SEEN, STRATEGY, SeenColumns
from clustertrader.paper.store.trades import UNSENT, Fill, Order, Split
from clustertrader.paper.ticker_arrays import by_ticker

EVER = -(10**6)
"""A day before any other."""
_DECISIONS = {STRATEGY: "decisions", BENCHMARK: "benchmark_decisions"}
Kind = TypeVar("Kind")


class AccountFile:
    """Changes count only once they are committed. With `scratch` they never are."""

    def __init__(self, path: Path, scratch: bool, blank: bool = False) -> None:
        """A `blank` one ignores what is at `path`. It serves a simulation whose equity alone is wanted."""
        self.path, self.scratch, self.blank = path, scratch or blank, blank
        self._on_disk = not blank and path.exists() and path.stat().st_size > 0
        self._db = sqlite3.connect(path if self._on_disk else ":memory:")
        if not self._on_disk:
            schema.create(self._db)
        self._db.execute("PRAGMA cache_spill = OFF")

    def check_format(self) -> None:
        if self._one("PRAGMA application_id") != schema.APPLICATION_ID:
            raise InputError(f"{self.path} is not a clustertrader account.")
        version = self._one("PRAGMA user_version")
        if version > schema.FORMAT_VERSION:
            raise InputError(f"{self.path} has format {version}, which needs a newer clustertrader.")
        if version == 1:
            if self.scratch:  # only to look at it, which must work on a read-only disk too
                with closing(self._db) as on_disk:
                    self._db = sqlite3.connect(":memory:")
                    on_disk.backup(self._db)
            schema.migrate_from_1(self._db)

    def commit(self) -> None:
        if self.scratch:
            return
        self._db.commit()
        if not self._on_disk:  # a first run that fails leaves no file
            draft = self.path.with_name(f"{self.path.name}.new")
            # SQLite would play a deleted account's journal into the new one.
            for leftover in (draft, Path(f"{draft}-journal"), Path(f"{self.path}-journal")):
                leftover.unlink(missing_ok=True)
            try:
                with closing(sqlite3.connect(draft)) as copy:
                    self._db.backup(copy)
                draft.replace(self.path)
            finally:
                draft.unlink(missing_ok=True)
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

    def memory(self, book: str = STRATEGY) -> dict[str, Any] | None:
        """The signal's last decision. Without one, the book enters afresh."""
        return self.read(f"{book} memory", dict)

    def set_memory(self, memory: dict[str, Any] | None, book: str = STRATEGY) -> None:
        self.write(f"{book} memory", memory)

    def targets(self) -> dict[str, float]:
        return self.read("targets", dict) or {}

    def set_targets(self, weights: Mapping[str, float]) -> None:
        self.write("targets", weights)

    def seen_columns(self) -> SeenColumns:
        return self.read(SEEN, SeenColumns) or SeenColumns()

    def last_day(self, book: str = STRATEGY) -> int | None:
        return self._one("SELECT max(day) FROM sessions WHERE book = ?", book)

    def add_sessions(self, book: str, sessions: Iterable[Session]) -> None:
        self._put("sessions", ((book, *session[:8]) for session in sessions))

    def sessions(self, book: str, since: int = EVER) -> list[Session]:
        query = "SELECT * FROM sessions WHERE book = ? AND day >= ? ORDER BY day"
        return [Session(*row[1:]) for row in self._db.execute(query, (book, since))]

    def add_decision(self, day: int, weights: dict[str, float], traded: Iterable[str]) -> None:
        self._put("decisions", [(day, _json(weights), _json(dict.fromkeys([*weights, *traded])))])
        self.set_targets(weights)

    def last_decision_day(self) -> int | None:
        return self._one("SELECT max(day) FROM decisions")

    def decision_days(self) -> list[int]:
        return [day for (day,) in self._db.execute("SELECT day FROM decisions")]

    def last_decision(self) -> dict[str, float]:
        return dict(msgspec.json.decode(self._one("SELECT weights FROM decisions ORDER BY day DESC LIMIT 1") or "{}"))

    def add_benchmark_decision(self, day: int, weights: dict[str, float]) -> None:
        self._put("benchmark_decisions", [(day, _json(weights))])

    def decisions(self, book: str, since: int = EVER) -> dict[int, dict[str, float]]:
        rows = self._db.execute(f"SELECT day, weights FROM {_DECISIONS[book]} WHERE day >= ?", (since,))
        return {day: msgspec.json.decode(text) for day, text in rows}

    def first_day(self, book: str = STRATEGY) -> int | None:
        return self._one("SELECT min(day) FROM sessions WHERE book = ?", book)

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

    def fills(self, since: int = EVER) -> list[Fill]:
        return [Fill(*row) for row in self._db.execute("SELECT * FROM fills WHERE day >= ?", (since,))]

    def fill_table(self) -> pd.DataFrame:
        """All of them, under the names of `Fill`."""
        table = pd.DataFrame(
            self._db.execute("SELECT * FROM fills ORDER BY day, rowid").fetchall(), columns=Fill._fields
        )
        return table.astype({"shares": float, "price": float, "fee": float})

    def add_split(self, split: Split) -> None:
        self._put("splits", [split])

    def splits(self) -> list[Split]:
        return [Split(*row) for row in self._db.execute("SELECT * FROM splits")]

    def add_event(self, day: int, event: Event) -> None:
        """It came after the close of `day`."""
        self._put("events", [(None, day, _json(event))])

    def events(self, since: int = EVER) -> list[tuple[int, Event]]:
        rows = self._db.execute("SELECT day, event FROM events WHERE day >= ? ORDER BY number", (since,))
        return [(day, msgspec.json.decode(text, type=Event)) for day, text in rows]

    def deposits(self, since: int = EVER) -> dict[int, float]:
        """By the day after whose close they were made."""
        totals: dict[int, float] = {}
        for day, event in self.events(since):
            if isinstance(event, Deposit):
                totals[day] = totals.get(day, 0.0) + event.amount
        return totals

    def put_prices(self, field: str, days: Iterable[int], rows: Iterable[np.ndarray]) -> None:
        self._put("prices", ((field, day, row.astype("<f8").tobytes()) for day, row in zip(days, rows, strict=True)))

    def prices(self, field: str) -> dict[int, np.ndarray]:
        """By day. A row ends at the last ticker that the account had seen when it was written."""
        rows = self._db.execute("SELECT day, cells FROM prices WHERE field = ? ORDER BY day", (field,))
        return {day: np.frombuffer(cells, "<f8") for day, cells in rows}

    def price_fields(self) -> list[str]:
        return [field for (field,) in self._db.execute("SELECT DISTINCT field FROM prices")]

    def drop_prices(self, since: int) -> None:
        self._db.execute("DELETE FROM prices WHERE day >= ?", (since,))

    def add_checkpoints(self, book: str, checkpoints: Sequence[Checkpoint]) -> None:
        self._put("checkpoints", ((book, *checkpoint) for checkpoint in checkpoints))
        self._db.execute(
            "DELETE FROM checkpoints WHERE book = :book AND day < :last - :span "
            "AND day NOT IN (SELECT min(day) FROM checkpoints WHERE book = :book GROUP BY day / :span)",
            {"book": book, "last": checkpoints[-1].day, "span": RECENT_CHECKPOINT_DAYS},
        )

    def checkpoint(self, book: str, before: int = -EVER) -> Checkpoint | None:
        """The latest before that day, or else the one that is final. None to start from the opening."""
        query = "SELECT * FROM checkpoints WHERE book = ? AND (day < ? OR final) ORDER BY day DESC LIMIT 1"
        row = self._db.execute(query, (book, before)).fetchone()
        return None if row is None else Checkpoint(*row[1:])

    def rewind(self, book: str, day: int) -> None:
        """Forget what a simulated book did after `day`. Its decisions and the events stay, to be replayed."""
        for table in ("sessions", "checkpoints"):
            self._db.execute(f"DELETE FROM {table} WHERE book = ? AND day > ?", (book, day))
        for table in ("orders", "fills") if book == STRATEGY else ():
            self._db.execute(f"DELETE FROM {table} WHERE day > ?", (day,))

    def rename_in_signals(self, names: Mapping[str, str]) -> None:
        """In what goes by the market's tickers: the decisions, the memories and the prices seen."""
        for book, table in _DECISIONS.items():
            rows = [(_json(_renamed(weights, names)), day) for day, weights in self.decisions(book).items()]
            self._db.executemany(f"UPDATE {table} SET weights = ? WHERE day = ?", rows)
            if memory := self.memory(book):
                self.set_memory(_renamed_memory(memory, names), book)
        seen = self.seen_columns()
        self.write(SEEN, SeenColumns([names.get(ticker, ticker) for ticker in seen.tickers], seen.scale))

    def rename_in_targets(self, names: Mapping[str, str]) -> None:
        self.set_targets(_renamed(self.targets(), names))

    def rename_everywhere(self, names: Mapping[str, str]) -> None:
        """But for the fills, which keep the name of their day."""
        self.rename_in_signals(names)
        self.rename_in_targets(names)
        query = "UPDATE orders SET ticker = (SELECT value FROM json_each(:names) WHERE key = ticker)"
        self._db.execute(f"{query} WHERE ticker IN (SELECT key FROM json_each(:names))", {"names": _json(names)})


def _renamed(weights: Mapping[str, float], names: Mapping[str, str]) -> dict[str, float]:
    totals: dict[str, float] = {}
    for ticker, weight in weights.items():
        name = names.get(ticker, ticker)
        totals[name] = totals.get(name, 0.0) + weight
    return totals


def _renamed_memory(memory: dict[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    changed: dict[str, Any] = {key: _renamed(memory[key], names) for key in ("weights", "book") if key in memory}
    if "members" in memory:
        changed["members"] = [_renamed_memory(member, names) for member in memory["members"]]
    return memory | changed


def _json(value: Any) -> str:
    return msgspec.json.encode(value).decode()
