"""A folder of files, each with some of the stocks or some of the days."""

import re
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
    skipped: dict[Path, NoTableError] = {}
    days = np.empty(0, "datetime64[D]")
    tickers: set[str] = set()
    for path in paths:
        try:
            part = read_table(path, stem(path), role, wanted, options, day_in_name(stem(path)))
        except NoTableError as error:
            skipped[path] = error.with_traceback(None)  # which would keep its cells in memory
            continue
        if part.kind == "wide" and len(part.tickers) == 1:
            part = replace(part, kind="one instrument", tickers=np.array([stem(path)], object))
        parts[path], days = part, np.union1d(days, part.days)
        tickers.update(part.tickers)
        check_size(folder, days, len(tickers))

    headers = {part.headers for part in parts.values()}
    by_stem = {stem(path): part.headers for path, part in parts.items()}
    mostly_wide = sum(part.kind == "wide" for part in parts.values()) > len(parts) / 2
    strays = {}
    for path, part in parts.items():
        about = re.sub(r"[-_ .][^\W\d_]{3,}$", "", stem(path))  # AAPL_dividends is about AAPL
        if by_stem.get(about, part.headers) != part.headers or (part.kind == "wide" and not mostly_wide):
            strays[path] = f"{path} has other columns than the files beside it."
    for path, cause in (strays | {path: str(error) for path, error in skipped.items()}).items():
        if path in skipped and skipped[path].headers in headers:
            raise skipped[path]
        log.warning("Skipped: %s", cause)
    kept = [part for path, part in parts.items() if path not in strays]
    dated = [error for error in skipped.values() if error.headers]
    if any(sum(other.headers == error.headers for other in dated) > len(kept) for error in dated[:10]):
        raise dated[0]
    if not kept:
        raise InputError(f"The folder {folder} holds no CSV, Parquet or Excel files of {role}.")
    return join(kept, folder, f"a folder of {len(kept)} files", wanted, options)
