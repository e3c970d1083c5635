"""Prices from a file, a folder of files or a DataFrame, cut to the days on which the market traded."""

import re
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from clustertrader.errors import InputError
from clustertrader.market.reading.adjustment import Prices
from clustertrader.market.reading.dates import check_daily
from clustertrader.market.reading.limits import check_limit
from clustertrader.market.reading.options import ReadOptions, Source, log
from clustertrader.market.reading.price_table import check_size, read_price_table
from clustertrader.market.reading.table import SUFFIXES, NoTableError

UNNAMED = "STOCK"
_OTHER_FILES = re.compile(r"(?i)[.~].*|(readme|licen[cs]e|sectors|membership|factors|f-f_research).*")


def read_prices(source: Source, options: ReadOptions, role: str = "prices") -> Prices:
    """`role` is "prices", "opens" or "index". The opens of an opens file come back as `close`."""
    is_path = isinstance(source, str | PathLike)
    name = str(source) if is_path else f"The {role} table"
    if isinstance(source, pd.Series) and source.name is None and source.index.nlevels == 1:
        source = source.rename(UNNAMED)
    if is_path and (paths := _files_in(Path(source))) is not None:
        prices, kind = _read_folder(name, paths, role, options), "a file per ticker"
    else:
        prices, layout = read_price_table(source, _stem(Path(source)) if is_path else UNNAMED, role, options)
        kind = layout.kind
    pa.default_memory_pool().release_unused()  # Arrow would keep several times the prices' size for later
    log.info("%s: its layout is %s.", name, kind)
    close = _trading_rows(prices.close)
    if close.empty:
        raise InputError(f"{name} holds no prices.")
    if len(close) < len(prices.close):
        log.info("%s: %d empty or weekend dates were left out.", name, len(prices.close) - len(close))
        check_daily(name, close.index.to_numpy("datetime64[D]"))
    opens = None if prices.open is None else prices.open.reindex_like(close)
    return Prices(close, opens if opens is not None and opens.notna().any(axis=None) else None)


def _files_in(path: Path) -> list[Path] | None:
    """A folder's price files, or None for anything else."""
    try:
        found = sorted(path.expanduser().iterdir())
    except (OSError, ValueError, RuntimeError):  # opening it as a file names the cause
        return None
    return [p for p in found if p.suffix.lower() in SUFFIXES and p.is_file() and not _OTHER_FILES.fullmatch(p.name)]


def _stem(path: Path) -> str:
    while path.suffix.lower() in SUFFIXES:
        path = path.with_suffix("")
    return path.name


def _read_folder(folder: str, paths: list[Path], role: str, options: ReadOptions) -> Prices:
    check_limit(folder, len(paths), "tickers")
    check_limit(folder, sum(path.stat().st_size for path in paths), "bytes")
    parts: list[Prices] = []
    origin: dict[str, Path] = {}
    days = np.empty(0, "datetime64[D]")
    for path in paths:
        try:
            prices, layout = read_price_table(path, _stem(path), role, options)
        except NoTableError as error:
            log.warning("Skipped: %s", error)
            continue
        if layout.kind == "wide":
            if len(layout.fields["close"]) > 1:
                raise InputError(f"{path} holds many tickers, but a folder takes one per file. Name the file itself.")
            prices = Prices(prices.close.set_axis([_stem(path)], axis=1), None)
        for ticker in prices.close.columns:
            if origin.setdefault(ticker, path) != path:
                raise InputError(f"{origin[ticker]} and {path} both hold {ticker}. Remove one.")
        days = np.union1d(days, prices.close.index.to_numpy("datetime64[D]"))
        check_size(folder, days, len(origin))
        parts.append(prices)
    if not parts:
        raise InputError(f"The folder {folder} holds no CSV, Parquet or Excel files of prices.")
    close = pd.concat([part.close for part in parts], axis=1, sort=True).sort_index(axis=1)
    opens = [part.open for part in parts if part.open is not None]
    return Prices(close, pd.concat(opens, axis=1, sort=True) if opens else None)


def _trading_rows(close: pd.DataFrame) -> pd.DataFrame:
    """Drop rows without any price, and weekends if most instruments are then absent or merely repeated."""
    values = close.to_numpy()
    priced = values == values
    counts = priced.sum(axis=1)
    keep = counts > 0
    weekend = keep & (close.index.day_of_week >= 5)
    if weekend.any():
        absent = weekend & (counts <= pd.Series(counts).rolling(7, center=True, min_periods=1).max().to_numpy() / 2)
        if absent.sum() > weekend.sum() / 2:
            keep &= ~absent
        moves = (priced & (values != np.roll(values, 1, axis=0))).sum(axis=1)
        on_weekends, on_weekdays = (moves[rows].sum() / max(counts[rows].sum(), 1) for rows in (weekend, ~weekend))
        if weekend.sum() >= 8 and on_weekdays > 0.5 and on_weekends <= on_weekdays / 2:
            keep &= ~weekend
    return close if keep.all() else close[keep]
