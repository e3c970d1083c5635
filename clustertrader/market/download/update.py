"""Filling a folder, or bringing it up to date."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import timedelta
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from clustertrader.errors import InputError, import_extra
from clustertrader.files import check_output_folder
from clustertrader.market.calendar import to_day
from clustertrader.market.download import tables as public
from clustertrader.market.download.folder import CONFIG, FIELDS, Folder
from clustertrader.market.download.refresh import Refresh
from clustertrader.market.download.retries import FetchError, PassingError
from clustertrader.market.download.sp500 import KEPT, IndexTables, read_saved_sectors, sp500_tables
from clustertrader.market.download.yahoo import SYMBOL, now, yahoo_symbol

DEFAULT_START = "2005-01-01"
WORKSPACE = ".download"


@dataclass(frozen=True)
class Downloaded:
    config: Path
    """The run.toml, for ``backtest --config``."""
    failed: dict[str, str]
    """Ticker, as Yahoo spells it, to reason. Its prices are absent, incomplete or as saved earlier."""
    tickers: list[str] = field(default_factory=list)
    """All that the folder now has prices for."""
    notes: list[str] = field(default_factory=list)


def download(
    tickers: Sequence[str] | None = None,
    out: str | PathLike[str] = "data",
    *,
    sp500: bool = False,
    start: Any = None,
    end: Any = None,
    factors: bool = True,
) -> Downloaded:
    """Fetch daily bars from Yahoo into the folder `out`, and update whatever it already holds.

    `sp500` adds the index's present and former members, with their sectors and spans, and `factors` the daily
    Fama-French factors. `end` is included. For example::

        done = download(["AAPL", "BRK.B"], "data", start="2015-01-01")
        print(done.config, done.failed)

    Examples
    --------
    >>> download(["AAPL", "MSFT"], out="data")  # doctest: +SKIP
    """
    symbols = _symbols(tickers)
    first, last = (None if date is None else pd.Timestamp(to_day(date), unit="D") for date in (start, end))
    if first is not None and first > (last or now().tz_localize(None)):
        raise InputError(f"`start=` {first:%Y-%m-%d} is after {'`end=`' if last else 'today'}.")
    import_extra("yfinance", "download")
    path = Path(out).expanduser()
    with _workspace(path) as resume:
        folder = Folder(path)
        if not (symbols or sp500 or folder.histories):
            raise InputError("Name some tickers, or pass `sp500=True`.")
        # Saved history is never shortened, at either end.
        first = min(filter(None, (first, folder.start)), default=pd.Timestamp(DEFAULT_START))
        last = max([last, *(history.index[-1] for history in folder.histories.values())]) if last else None
        if last and last < first:
            raise InputError(f"`end=` is before {DEFAULT_START}, the default start. Pass `start=` too.")
        wants_index = sp500 or "membership" in folder.roles
        for role in [*FIELDS, *["sectors", "membership"] * wants_index, *["factors"] * factors]:
            folder.check_free(role)
        index = sp500_tables(path, max_age=timedelta(0)) if wants_index else None
        tables, notes = (_index_tables(folder, index), list(index.notes)) if index else ({}, [])
        if factors:
            try:
                tables["factors"] = _factors(folder)
            except FetchError as error:
                notes.append(str(error) + KEPT * folder.table_path("factors").exists())
        refresh = Refresh(folder, symbols, index, first, last)
        refresh.run(resume)
        notes += refresh.notes + folder.save(refresh.histories, tables, first, refresh.currencies)
        if not any(isinstance(error, PassingError) for error in refresh.failures.values()):
            shutil.rmtree(resume, ignore_errors=True)
    failed = {symbol: str(error) for symbol, error in refresh.failures.items()}
    return Downloaded(path / CONFIG, failed, sorted(refresh.histories), notes)


def _symbols(tickers: Sequence[str] | None) -> list[str]:
    names = tickers.replace(",", " ").split() if isinstance(tickers, str) else [] if tickers is None else tickers
    symbols = [yahoo_symbol(str(name)) for name in names]
    for symbol in symbols:
        if not SYMBOL.fullmatch(symbol):
            raise InputError(f"'{symbol}' is not a ticker.")
    return symbols


@contextmanager
def _workspace(folder: Path) -> Iterator[Path]:
    """Keep other downloads out of `folder`, and yield the place for what has arrived but is not yet saved."""
    check_output_folder(folder)
    is_new, resume = not folder.exists(), folder / WORKSPACE
    lock = FileLock(folder / f"{WORKSPACE}.lock", timeout=0)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout as error:
        raise InputError(f"Another download is writing to {folder}.") from error
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from error
    try:
        yield resume
    finally:
        lock.release()
        if is_new and all(path.suffix == ".lock" for path in folder.iterdir()):
            with suppress(OSError):
                Path(lock.lock_file).unlink(missing_ok=True)
                folder.rmdir()


def _index_tables(folder: Folder, index: IndexTables) -> dict[str, pd.DataFrame]:
    """Saved sectors stay for the tickers that the source lacks, such as the user's own."""
    sectors, path = index.sectors, folder.table_path("sectors")
    if path.exists():
        try:
            saved = read_saved_sectors(path)
        except (OSError, ValueError) as error:
            raise InputError(f"{path} is no longer as `download` saved it. Move it away to fetch it again.") from error
        sectors = pd.concat([sectors, saved[~saved["ticker"].isin(sectors["ticker"])]])
    return {"sectors": sectors, "membership": index.membership}


def _factors(folder: Folder) -> pd.DataFrame:
    table, path = public.fetch_factors(), folder.table_path("factors")
    public.check_not_shrunk("factors", len(table), path.read_bytes().count(b"\n") - 1 if path.exists() else 0)
    return table
