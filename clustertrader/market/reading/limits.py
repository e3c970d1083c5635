"""The limits on size. Each is checked before the memory is spent."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa

from clustertrader.errors import InputError

LIMITS = {
    "tickers": 10_000,
    "files": 30_000,
    "years": 100,
    "bytes": 2 * 10**9,
    "columns": 100_001,  # yfinance saves up to nine fields per ticker
    "cells": 400_000_000,
    "dates times tickers": 100_000_000,
    "workbook bytes": 500 * 10**6,
    "workbook rows": 2**20,
    "workbook cells": 20_000_000,
}
# Prices pack to between a third and a thirtieth of their size.
MAX_PACKING = 200
ANY_PACKING_BYTES = 100 * 10**6


def check_limit(source: object, found: float, unit: str) -> None:
    if found > LIMITS[unit]:
        raise InputError(f"{source} has more than the limit of {LIMITS[unit]:,} {unit}.")


def check_unpacked(path: Path, unpacked: int, unit: str = "bytes", packed: int | None = None) -> None:
    """`packed` is how much of the file has been read, if not all."""
    check_limit(f"{path}, unpacked,", unpacked, unit)
    if unpacked > ANY_PACKING_BYTES and unpacked > MAX_PACKING * (packed or path.stat().st_size):
        raise InputError(f"{path} unpacks to more than the limit of {MAX_PACKING} times its size.")


def within_ticker_limit(
    source: object, batches: Iterable[pa.RecordBatch], column: int | None
) -> Iterator[pa.RecordBatch]:
    """Pass on the parts of a long table until its ticker `column` has shown too many names."""
    seen: set[object] = set()
    for batch in batches:
        if column is not None:
            seen.update(batch.column(column).unique()[: LIMITS["tickers"] + 1].to_pylist())
            check_limit(source, len(seen), "tickers")
        yield batch
