"""Tables as files that are safe to open in a spreadsheet."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import pandas as pd


def _as_text(cell: object) -> object:
    formula = isinstance(cell, str) and cell.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if formula else cell


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write the columns at full precision. Text that a spreadsheet would run gets a leading quote."""
    safe = frame.copy()
    for name in frame.select_dtypes(exclude=["number", "bool", "datetime"]):
        safe[name] = frame[name].astype(object).map(_as_text)
    safe.rename(columns=_as_text).to_csv(path, index=False)


def write_parquet(parts: Iterable[pd.DataFrame], path: Path, repetitive: list[str]) -> None:
    """Write one table from its parts, holding only one at a time. `repetitive` columns have few distinct values."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    tables = (pa.Table.from_pandas(part, preserve_index=False) for part in parts)
    first = next(tables)
    with pq.ParquetWriter(path, first.schema, use_dictionary=repetitive) as writer:
        for table in chain([first], tables):
            writer.write_table(table)
