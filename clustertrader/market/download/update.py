"""Filling a folder, or bringing it up to date."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from clustertrader.errors import InputError, import_extra
from clustertrader.files import check_output_folder
from clustertrader.market.calendar import to_day
from clustertrader.market.download import tables as public
from clustertrader.market.download.folder import CONFIG, Folder
from clustertrader.market.download.histories import check_former_member, fetch_all, list_failures, updated
from clustertrader.market.download.retries import FetchError, PassingError
from clustertrader.market.download.yahoo import SYMBOL, now, yahoo_symbol
from clustertrader.market.reading import ReadOptions, read_membership
from clustertrader.market.reading.limits import check_limit

DEFAULT_START = "2005-01-01"
WORKSPACE = ".download"


@dataclass(frozen=True)
class Downloaded:
    config: Path
    """The run.toml, for ``backtest --config``."""
    failed: dict[str, str]
    """Ticker, as Yahoo spells it, to reason. Prices that were saved for it earlier are still there."""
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
    """Fetch adjusted opens and closes into `out`, and update whatever it already holds. `end` is included."""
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
        roles = ["sectors", "membership"] * (sp500 or "membership" in folder.roles) + ["factors"] * factors
        tables, notes = _fetch_tables(folder, roles)
        members, former = _members(tables, first, last)
        wanted = list(dict.fromkeys([*symbols, *folder.histories, *members]))
        check_limit("The download", len(wanted), "tickers")

        fetched, failures = fetch_all(wanted, first, resume)
        histories = dict(folder.histories)
        for symbol, history in fetched.items():
            try:
                if symbol in former and symbol not in histories and symbol not in symbols:
                    check_former_member(history, former[symbol], first)
                history = history.loc[:last]
                if history.empty:
                    raise FetchError("Yahoo's prices begin after `end=`")
                histories[symbol] = updated(histories[symbol], history) if symbol in histories else history
            except FetchError as error:
                failures[symbol] = error
        if len(failures) == len(wanted):
            raise InputError(f"No prices could be fetched, and nothing was changed.\n{list_failures(failures)}")
        notes += folder.save(histories, tables, first)
        if not any(isinstance(error, PassingError) for error in failures.values()):
            shutil.rmtree(resume, ignore_errors=True)
    failed = {symbol: str(error) for symbol, error in failures.items()}
    return Downloaded(path / CONFIG, failed, sorted(histories), notes)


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


def _fetch_tables(folder: Folder, roles: list[str]) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """A source that fails, or has lost rows, leaves the saved table in use."""
    tables, notes = {}, []
    for role in roles:
        folder.check_free(role)
        saved = _saved_table(folder.table_path(role), role)
        try:
            table = public.fetch_table(role)
            if saved is not None and role == "sectors":  # the source forgets a company once it leaves the index
                table = pd.concat([table, saved[~saved["ticker"].isin(table["ticker"])]])
            if saved is not None and len(table) < 0.98 * len(saved):
                raise FetchError(f"The {role} at {public.SOURCES[role]} have fewer rows than the saved ones.")
            tables[role] = table
        except FetchError as error:
            if saved is None and role != "factors":
                raise InputError(str(error)) from error
            notes.append(str(error) + " The saved table was kept." * (saved is not None))
            if saved is not None:
                tables[role] = saved
    return tables, notes


def _saved_table(path: Path, role: str) -> pd.DataFrame | None:
    if not path.exists():
        return None
    try:
        if role == "membership":
            return read_membership(path, pd.Index([]), ReadOptions())
        table = public.read_csv(path)
        return table[["ticker", "name", "sector"]] if role == "sectors" else pd.read_csv(path)
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"{path} is no longer as `download` saved it. Move it away to fetch it again.") from error


def _members(
    tables: dict[str, pd.DataFrame], first: pd.Timestamp, last: pd.Timestamp | None
) -> tuple[list[str], dict[str, pd.DataFrame]]:
    """Every ticker that was in the index during the period, and the spans of those that have left it."""
    if "membership" not in tables:
        return [], {}
    spans = tables["membership"]
    current = set(spans["ticker"][spans["end_date"].isna()])
    within = spans[~(spans["end_date"] <= first) & ~(spans["start_date"] > (last or pd.NaT))]
    former = {ticker: rows for ticker, rows in within.groupby("ticker") if ticker not in current}
    # A company that the sector source lists already may be one that the other has yet to add.
    newcomers = set(tables["sectors"]["ticker"]).difference(spans["ticker"]) if last is None else set()
    return sorted(filter(SYMBOL.fullmatch, {*within["ticker"], *newcomers})), former
