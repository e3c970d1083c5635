"""The S&P 500's members, sectors and renames, without any prices."""

import time
from collections.abc import Callable, Sized
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from os import PathLike
from pathlib import Path
from typing import TypeVar

import pandas as pd

from clustertrader.errors import InputError
from clustertrader.files import atomic_output
from clustertrader.market.download import tables
from clustertrader.market.download.companies import Companies, read_early_spans, read_listings
from clustertrader.market.download.retries import FetchError
from clustertrader.market.download.yahoo import SYMBOL
from clustertrader.market.reading import ReadOptions, read_membership

COPIES = ".sp500"
KEPT = " The saved table was kept."
Rows = TypeVar("Rows", bound=Sized)


@dataclass(frozen=True)
class IndexTables:
    """Each company is under its latest ticker, as Yahoo spells it."""

    membership: pd.DataFrame
    """`ticker`, `start_date`, `end_date`. A company whose ticker is now another's is named like "DELL (to 2013)"."""
    sectors: pd.DataFrame
    """`ticker`, `name`, `sector`, for former members too."""
    renames: pd.DataFrame
    """`old`, `new`, `date`, oldest first. A date may be some days off, and `old` may since have been reused."""
    notes: list[str]

    def members(self, first: pd.Timestamp, last: pd.Timestamp | None = None) -> list[str]:
        """The tickers that were in the index at any time from `first` to `last`."""
        spans = self.membership
        within = spans[~(spans["end_date"] <= first) & ~(spans["start_date"] > (last or pd.NaT))]
        return sorted(filter(SYMBOL.fullmatch, set(within["ticker"])))


def sp500_tables(folder: str | PathLike[str], max_age: timedelta = timedelta(hours=6)) -> IndexTables:
    """Fetch the S&P 500's membership, sectors and renames. Yahoo is not asked, and yfinance is not needed.

    Copies of the sources are kept in `folder`. They are used while younger than `max_age`, and, with a note, when a
    source is down. With neither a source nor a copy, `InputError` is raised. For example::

        index = sp500_tables("data")
        today = index.members(pd.Timestamp.now())
    """
    path = Path(folder).expanduser()
    notes: list[str] = []
    try:
        listings = _fetched_or_saved("members", read_listings, path, max_age, notes)
        early = _fetched_or_saved("early members", read_early_spans, path, max_age, notes)
    except FetchError as error:
        # A folder from 0.1.0 has no copies, only the tables made from them.
        with suppress(InputError, OSError, ValueError):
            spans = read_membership(path / "membership.csv", pd.Index([]), ReadOptions())
            no_renames = pd.DataFrame(columns=["old", "new", "date"]).astype({"date": "datetime64[us]"})
            return IndexTables(spans, read_saved_sectors(path / "sectors.csv"), no_renames, [f"{error}{KEPT}"])
        raise InputError(str(error)) from error
    companies = Companies(listings, early)
    return IndexTables(companies.spans(), companies.sectors(), companies.renames(), notes)


def read_saved_sectors(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype=str, keep_default_na=False, usecols=["ticker", "name", "sector"])


def _fetched_or_saved(
    source: str, read: Callable[[bytes], Rows], folder: Path, max_age: timedelta, notes: list[str]
) -> Rows:
    copy, saved = folder / COPIES / f"{source.replace(' ', '-')}.csv", None
    with suppress(OSError, ValueError):
        saved = read(copy.read_bytes())
        if 0 <= time.time() - copy.stat().st_mtime < max_age.total_seconds():
            return saved
    try:
        content = tables.fetch(source)
        try:
            rows = read(content)
        except ValueError as error:
            raise tables.unknown_form(source, error) from error
        tables.check_not_shrunk(source, len(rows), len(saved or ()))
    except FetchError as error:
        if saved is None:
            raise
        notes.append(f"{error}{KEPT}")
        return saved
    with atomic_output(copy.parent) as stage:
        (stage / copy.name).write_bytes(content)
    return rows
