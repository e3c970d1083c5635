"""One round of asking Yahoo: which tickers to ask for, and what becomes of each answer."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from clustertrader.errors import InputError, some
from clustertrader.market.bars import HALT_LIMIT
from clustertrader.market.calendar import to_day
from clustertrader.market.download import yahoo
from clustertrader.market.download.folder import Folder
from clustertrader.market.download.histories import Fetcher, list_failures
from clustertrader.market.download.memory import RECHECK_DAYS, FailureMemory
from clustertrader.market.download.merging import check_former_member, check_one_currency, updated
from clustertrader.market.download.retries import FetchError, PassingError
from clustertrader.market.download.sessions import find_gaps
from clustertrader.market.download.sp500 import IndexTables
from clustertrader.market.reading.limits import check_limit

PATIENCE_DAYS = 7
"""For so long a failing ticker may keep the folder from moving on."""


class Refresh:
    """After `run`, `histories` is what the folder should hold, and `failures` what is wrong with it."""

    def __init__(
        self,
        folder: Folder,
        named: Sequence[str],
        index: IndexTables | None,
        first: pd.Timestamp,
        last: pd.Timestamp | None,
    ) -> None:
        self.histories = dict(folder.histories)
        self.failures: dict[str, FetchError] = {}
        self.currencies = dict(folder.currencies)
        self.notes: list[str] = []
        self._folder, self._named, self._first, self._last = folder, named, first, last
        self._today = yahoo.now().tz_localize(None).normalize()
        self._memory = FailureMemory(folder.path, self._today.date(), first.date())
        self._members = index.members(first, last) if index else []
        self._current = set(index.members(self._today) if index else ())
        spans = index.membership.sort_values("start_date", na_position="first").to_numpy() if index else []
        self._former = {ticker: (start, end) for ticker, start, end in spans if ticker not in self._current}

    def run(self, resume: Path) -> None:
        wanted = list(dict.fromkeys([*self._named, *self._folder.histories, *self._members]))
        check_limit("The download", len(wanted), "tickers")
        dead = {name: why for name, why in self._memory.dead().items() if name in wanted and self._may_be_dead(name)}
        fetcher = Fetcher(self._first, resume)
        try:
            fetcher.fetch_all([symbol for symbol in wanted if symbol not in dead])
        finally:
            gone = self._dead_among(fetcher.failures)
            self._memory.record(gone, dead=gone)

        def with_new_gaps() -> list[str]:
            gaps = self._gaps(self._accepted(fetcher.histories)[0])
            return [symbol for symbol, gap in gaps.items() if not self._memory.has_seen(symbol, gap)]

        fetcher.fill_gaps(with_new_gaps)
        accepted, refused = self._accepted(fetcher.histories)
        self.failures = fetcher.failures | refused
        if not accepted:
            failures = list_failures(dead | self.failures)
            raise InputError(f"No prices could be fetched, and nothing was changed.\n{failures}")
        self.currencies |= {name: found for name, history in accepted.items() if (found := history.attrs["currency"])}
        self.notes += check_one_currency(self.currencies, self._folder.histories)
        gone = self._dead_among(fetcher.failures if self._last else self.failures)  # a later `end` may suit
        self.failures |= {symbol: FetchError(gap) for symbol, gap in self._gaps(accepted).items()}
        fetcher.forget(self.failures)
        self._memory.record(self.failures, dead=gone, recovered=accepted.keys() - self.failures.keys())
        self.histories |= accepted
        self._avoid_false_delistings()
        self.failures |= {symbol: FetchError(reason) for symbol, reason in dead.items()}
        if dead:
            self.notes.append(
                f"Tickers that Yahoo lacked in the last {RECHECK_DAYS} days were not asked for again: "
                f"{some(sorted(dead))}. Name one to try it now."
            )

    def _may_be_dead(self, symbol: str) -> bool:
        """One "not found" proves little about a stock that is named, in the index or lately priced."""
        saved = self._folder.histories.get(symbol)
        is_recent = saved is not None and (self._today - saved.index[-1]).days < RECHECK_DAYS
        return not (symbol in self._named or symbol in self._current or is_recent)

    def _dead_among(self, failures: dict[str, FetchError]) -> dict[str, FetchError]:
        lasting = {symbol: error for symbol, error in failures.items() if not isinstance(error, PassingError)}
        return {symbol: error for symbol, error in lasting.items() if self._may_be_dead(symbol)}

    def _accepted(self, fetched: dict[str, pd.DataFrame]) -> tuple[dict[str, pd.DataFrame], dict[str, FetchError]]:
        """The answers joined to what is saved, and those that cannot be."""
        accepted, refused, saved = {}, {}, self._folder.histories
        for symbol, history in fetched.items():
            try:
                if symbol in self._former and symbol not in saved and symbol not in self._named:
                    check_former_member(history, max(self._first, self._former[symbol][0]))
                history = history.loc[: self._last]
                if history.empty:
                    raise FetchError("Yahoo's prices begin after `end=`")
                accepted[symbol] = updated(saved[symbol], history) if symbol in saved else history
            except FetchError as error:
                refused[symbol] = error
        return accepted, refused

    def _gaps(self, histories: dict[str, pd.DataFrame]) -> dict[str, str]:
        needed_until = {}
        for symbol, history in histories.items():
            limits = [history.attrs["due"], self._last]
            if symbol in self._former and symbol not in self._named:  # it may well have been delisted
                limits += [self._former[symbol][1], history.index[-1]]
            needed_until[symbol] = min(to_day(limit) for limit in limits if limit is not None)
        return find_gaps(histories, needed_until)

    def _avoid_false_delistings(self) -> None:
        """A backtest takes prices that stop for a delisting. So the others wait for a stock that is likely alive."""
        saved = self._folder.histories
        sessions = np.unique(np.concatenate([history.index.to_numpy() for history in self.histories.values()]))
        saved_until = max((history.index[-1] for history in saved.values()), default=None)

        def sessions_behind(symbol: str, day: object) -> int:
            ended = self.histories[symbol].index[-1]
            return int(np.count_nonzero((sessions > ended) & (sessions <= day)))

        awaited = []
        for symbol, error in self.failures.items():
            if symbol not in self.histories or self._memory.days_failing(symbol) >= PATIENCE_DAYS:
                continue
            behind = sessions_behind(symbol, sessions[-1])
            looks_delisted = symbol in self._current and behind >= HALT_LIMIT
            is_needed = symbol not in self._former or not self._former[symbol][1] <= self.histories[symbol].index[-1]
            if looks_delisted and symbol not in saved:
                del self.histories[symbol]
                self.failures[symbol] = FetchError(f"{error}, though it is still in the index, so it was left out")
            elif looks_delisted or (behind and is_needed and isinstance(error, PassingError)):
                awaited += [symbol] * (sessions_behind(symbol, saved_until) < HALT_LIMIT)
        if awaited:
            cut = {symbol: history.loc[:saved_until] for symbol, history in self.histories.items()}
            self.histories = {symbol: history for symbol, history in cut.items() if len(history)}
            self.notes.append(
                f"The prices still end on {saved_until:%Y-%m-%d}, or {some(sorted(awaited))} would look delisted. "
                f"Run the same command again. A ticker is waited for up to {PATIENCE_DAYS} days."
            )
