"""Fetching many tickers at a pace that Yahoo bears, so that a broken run resumes."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd

from clustertrader.errors import InputError
from clustertrader.files import atomic_output
from clustertrader.market.download import yahoo
from clustertrader.market.download.merging import updated
from clustertrader.market.download.retries import FetchError, PassingError
from clustertrader.progress import with_progress

GIVE_UP_AFTER = 3
"""So many tickers in a row, each out of retries, mean that Yahoo is closed to us for now."""
UNPACED, PACE_SECONDS = 100, 0.4
"""After so many tickers, each waits its turn. Users who hurry report a rate limit at about 950."""
REST_SECONDS = (60, 120, 240)
"""A long run that meets the limit all the same waits for it to lift."""
SECOND_LOOK_SECONDS = (2, 8)
FRUITLESS = 25
"""After so many second looks in a row that bring nothing, the gaps are taken to be in Yahoo's own records."""


class Fetcher:
    """Collects `histories` and `failures`. Each history is kept in the folder `resume` as soon as it arrives."""

    def __init__(self, start: pd.Timestamp, resume: Path) -> None:
        self.histories: dict[str, pd.DataFrame] = {}
        self.failures: dict[str, FetchError] = {}
        self._start, self._resume = start, resume
        self._asked, self._next_turn = 0, 0.0

    def fetch_all(self, symbols: Sequence[str]) -> None:
        streak: list[str] = []
        for done, symbol in enumerate(with_progress(symbols, "Downloading", len(symbols)), 1):
            if (kept := _still_current(self._path(symbol))) is not None:
                self.histories[symbol] = kept
                continue
            streak = [] if self._is_answered(symbol) else [*streak, symbol]
            if len(streak) == GIVE_UP_AFTER and self._asked > UNPACED:
                for seconds in REST_SECONDS:
                    time.sleep(seconds)
                    if not (streak := [name for name in streak if not self._is_answered(name)]):
                        break
            if len(streak) == GIVE_UP_AFTER and done < len(symbols):
                raise InputError(
                    f"Yahoo is not answering, so {len(symbols) - done} tickers were not tried and nothing saved was "
                    f"changed. Run the same command later to resume. {list_failures(self.failures)}"
                )

    def fill_gaps(self, find_incomplete: Callable[[], Sequence[str]]) -> None:
        """Ask again for the histories that lack sessions, and keep every day that any answer had."""
        fruitless = 0
        for seconds in SECOND_LOOK_SECONDS:
            if fruitless == FRUITLESS or not (symbols := find_incomplete()):
                return
            time.sleep(seconds)
            for symbol in symbols:
                before = self.histories[symbol]
                try:
                    self._keep(symbol, updated(before, self._fetch(symbol)))
                except PassingError:
                    return
                except FetchError:
                    pass  # the first answer stands
                fruitless = 0 if len(self.histories[symbol]) > len(before) else fruitless + 1
                if fruitless == FRUITLESS:
                    break

    def forget(self, symbols: Iterable[str]) -> None:
        """Make a resumed run ask for these again."""
        for symbol in symbols:
            self._path(symbol).unlink(missing_ok=True)

    def _is_answered(self, symbol: str) -> bool:
        self.failures.pop(symbol, None)
        try:
            self._keep(symbol, self._fetch(symbol))
        except FetchError as error:
            self.failures[symbol] = error
        return not isinstance(self.failures.get(symbol), PassingError)

    def _fetch(self, symbol: str) -> pd.DataFrame:
        self._asked += 1
        if self._asked > UNPACED:
            time.sleep(max(self._next_turn - time.monotonic(), 0))
        self._next_turn = time.monotonic() + PACE_SECONDS
        return yahoo.fetch_history(symbol, self._start)

    def _keep(self, symbol: str, history: pd.DataFrame) -> None:
        self.histories[symbol] = history
        with atomic_output(self._resume) as stage:
            history.to_parquet(stage / self._path(symbol).name)

    def _path(self, symbol: str) -> Path:
        return self._resume / f"{self._start:%Y%m%d}-{symbol.encode().hex()}.parquet"


def list_failures(failures: Mapping[str, object]) -> str:
    by_reason: dict[str, list[str]] = {}
    for symbol, reason in failures.items():
        by_reason.setdefault(str(reason).rstrip("."), []).append(symbol)
    return "\n".join(f"Failed: {', '.join(symbols)}: {reason}." for reason, symbols in by_reason.items())


def _still_current(path: Path) -> pd.DataFrame | None:
    with suppress(OSError, ValueError, KeyError):
        history = pd.read_parquet(path)[yahoo.COLUMNS]
        if yahoo.now().timestamp() < history.attrs["current"]:
            return history
    return None
