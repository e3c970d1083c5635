"""A folder of files, each with some of the stocks or some of the days."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from clustertrader.errors import InputError
from clustertrader.market.reading.dates import day_in_name
from clustertrader.market.reading.grids import Grids, check_size, join
from clustertrader.market.reading.limits import check_limit
from clustertrader.market.reading.options import ReadOptions, log
from clustertrader.market.reading.price_table import read_table
from clustertrader.market.reading.table import SUFFIXES, NoTableError

_OTHER_FILES = re.compile(r"(?i)[.~].*|(readme|licen[cs]e|sectors|membership|factors|f-f_research).*")


def files_in(path: Path) -> list[Path] | None:
    """A folder's tables, or None for anything else."""
    try:
        found = sorted(path.expanduser().iterdir())
    except (OSError, ValueError, RuntimeError):  # opening it as a file names the cause
        return None
    return [p for p in found if p.suffix.lower() in SUFFIXES and p.is_file() and not _OTHER_FILES.fullmatch(p.name)]


def stem(path: Path) -> str:
    while path.suffix.lower() in SUFFIXES:
        path = path.with_suffix("")
    return path.name


def read_folder(folder: str, paths: list[Path], role: str, wanted: str, options: ReadOptions) -> Grids:
    """A file that is of another kind than most is skipped. A fault in one of their kind is refused."""
    check_limit(folder, len(paths), "files")
    check_limit(folder, sum(path.stat().st_size for path in paths), "bytes")
    parts: dict[Path, Grids] = {}
    skipped: dict[Path, InputError] = {}
    stems, days = {stem(path) for path in paths}, np.empty(0, "datetime64[D]")
    tickers: set[str] = set()
    for path in paths:
        try:
            part = read_table(path, stem(path), role, wanted, options, day_in_name(stem(path)))
        except InputError as error:
            if not isinstance(error, NoTableError) and _subject(path) not in stems:
                raise
            skipped[path] = error.with_traceback(None)  # which would keep its cells in memory
            continue
        if part.kind == "wide" and len(part.tickers) == 1:
            part = replace(part, kind="one instrument", tickers=np.array([stem(path)], object))
        parts[path] = part
        if not np.array_equal(days[-len(part.days) :], part.days):
            days = np.union1d(days, part.days)
        tickers.update(part.tickers)
        check_size(folder, days, len(tickers))

    skipped |= {path: InputError(f"{path} has other columns than the files beside it.") for path in _strays(parts)}
    kept = [part for path, part in parts.items() if path not in skipped]
    unfit = [error for error in skipped.values() if isinstance(error, NoTableError) and error.headers]
    usual, alike = {part.headers for part in kept}, Counter(error.headers for error in unfit)
    for fault in unfit:
        if fault.headers in usual or alike[fault.headers] > len(kept):
            raise fault
    for cause in skipped.values():
        log.warning("Skipped: %s", cause)
    if not kept:
        raise InputError(f"The folder {folder} holds no CSV, Parquet or Excel files of {role}.")
    return join(kept, folder, f"a folder of {len(kept)} files", wanted, options)


def _subject(path: Path) -> str | None:
    """AAPL, for AAPL_dividends.csv."""
    found = re.fullmatch(r"(.+)[-_ .][^\W\d_]{3,}", stem(path))
    return found[1] if found else None


def _strays(parts: dict[Path, Grids]) -> Iterator[Path]:
    """Files of prices that are notes on the others, such as alerts, trades or an account's value."""
    headers = {stem(path): part.headers for path, part in parts.items()}
    kinds = Counter(part.kind for part in parts.values())
    usual = max(kinds, key=lambda kind: (kinds[kind], kind == "one instrument"), default="")
    held = {ticker for part in parts.values() if part.kind == usual for ticker in part.tickers}
    for path, part in parts.items():
        repeats = part.kind == "wide" or (usual == "one instrument" and not held.isdisjoint(part.tickers))
        if headers.get(_subject(path) or "", part.headers) != part.headers or (part.kind != usual and repeats):
            yield path
