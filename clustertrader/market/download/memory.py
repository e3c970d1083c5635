"""What earlier downloads found wrong with tickers, and since when."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import date
from pathlib import Path

import msgspec

from clustertrader.files import atomic_output
from clustertrader.market.download.retries import FetchError, PassingError

FILE = ".failures.json"
RECHECK_DAYS = 30
"""For so long, an answer that is unlikely to change is not asked for again."""


class Failure(msgspec.Struct, frozen=True):
    reason: str
    since: date
    prices_from: date
    is_dead: bool
    is_passing: bool


class FailureMemory:
    """Losing the file costs only time."""

    def __init__(self, folder: Path, today: date, prices_from: date) -> None:
        self._path, self._today, self._prices_from = folder / FILE, today, prices_from
        self._known: dict[str, Failure] = {}
        with suppress(OSError, msgspec.MsgspecError):
            self._known = msgspec.json.decode(self._path.read_bytes(), type=dict[str, Failure])
        self._known = {
            symbol: failure
            for symbol, failure in self._known.items()
            if failure.prices_from == prices_from and 0 <= self.days_failing(symbol) < RECHECK_DAYS
        }

    def days_failing(self, symbol: str) -> int:
        return (self._today - self._known[symbol].since).days if symbol in self._known else 0

    def dead(self) -> dict[str, str]:
        return {symbol: failure.reason for symbol, failure in self._known.items() if failure.is_dead}

    def has_seen(self, symbol: str, reason: str) -> bool:
        return symbol in self._known and self._known[symbol].reason == reason

    def record(self, errors: Mapping[str, FetchError], dead: Collection[str], recovered: Collection[str] = ()) -> None:
        known = {symbol: failure for symbol, failure in self._known.items() if symbol not in recovered}
        for symbol, error in errors.items():
            before, is_passing = self._known.get(symbol), isinstance(error, PassingError)
            goes_on = before and (before.reason == str(error) or (before.is_passing and is_passing))
            since = before.since if before and goes_on else self._today
            known[symbol] = Failure(str(error), since, self._prices_from, symbol in dead, is_passing)
        if known != self._known:
            with atomic_output(self._path.parent) as stage:
                (stage / FILE).write_bytes(msgspec.json.encode(known))
        self._known = known
