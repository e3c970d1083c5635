"""Excel and Parquet files, whose cells come with types."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from clustertrader.errors import InputError
from clustertrader.market.reading.cells import text_of
from clustertrader.market.reading.limits import check_limit, check_unpacked, within_ticker_limit
from clustertrader.market.reading.options import ReadOptions, plain_name
from clustertrader.market.reading.text_files import HEAD_ROWS


def read_parquet(path: Path, options: ReadOptions) -> pd.DataFrame:
    import pyarrow.parquet as pq

    with pq.ParquetFile(path) as file:
        about, schema = file.metadata, file.schema_arrow
        check_limit(path, about.num_columns, "columns")
        # Two header rows are saved as "('Close', 'AAPL')". The dates and row numbers take a column each.
        check_limit(path, sum(not name.startswith("(") for name in schema.names) - 2, "tickers")
        check_limit(path, about.num_rows * about.num_columns, "cells")
        check_unpacked(path, sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups)))
        ticker = options.find("ticker", schema.names)
        if ticker is None or pa.types.is_floating(schema.types[ticker]):
            frame = file.read().to_pandas()
        else:
            batches = within_ticker_limit(path, file.iter_batches(), ticker)
            frame = pa.Table.from_batches(batches, schema).to_pandas()
    pa.default_memory_pool().release_unused()
    return frame


class Workbook:
    """One sheet, with the same attributes as a `TextFile`."""

    unit, separator = "row", ""

    def __init__(self, path: Path, role: str, sheet: str | None) -> None:
        import openpyxl

        self.path = path
        if path.suffix.lower() == ".xls":
            raise InputError(f"{path} is in Excel's old format. Save it as .xlsx or CSV.")
        with zipfile.ZipFile(path) as archive:
            check_unpacked(path, sum(member.file_size for member in archive.infolist()), "workbook bytes")
        with (
            warnings.catch_warnings(action="ignore"),  # about styles and extensions, which we do not read
            closing(openpyxl.load_workbook(path, read_only=True, data_only=True, keep_links=False)) as book,
        ):
            self._rows = dict(self._filled_rows(self._choose_sheet(book, role, sheet)))
        self.head = [(line, [text_of(cell) for cell in row]) for line, row in islice(self._rows.items(), HEAD_ROWS)]

    def _filled_rows(self, sheet: Any) -> Iterator[tuple[int, tuple[Any, ...]]]:
        sheet.reset_dimensions()  # some writers record a wrong size
        cells = 0
        for line, row in enumerate(sheet.values, 1):
            cells += len(row)
            check_limit(self.path, line, "workbook rows")
            check_limit(self.path, cells, "workbook cells")
            if row.count(None) < len(row):
                yield line, row

    def _choose_sheet(self, book: Any, role: str, name: str | None) -> Any:
        sheets = {plain_name(sheet.title): sheet for sheet in book.worksheets}
        # One workbook may hold every table, each on a sheet named for it.
        for wanted in (name or role,) if role == "prices" else (role, name):
            if wanted and plain_name(wanted) in sheets:
                return sheets[plain_name(wanted)]
        tables = [
            sheet
            for sheet in book.worksheets
            if sum(len(row) - row.count(None) > 1 for _, row in islice(self._filled_rows(sheet), HEAD_ROWS)) > 1
        ]
        if len(tables) > 1:
            titles = ", ".join(sheet.title for sheet in tables)
            raise InputError(f"{self.path} has several sheets with tables ({titles}). Choose one with `sheet=`.")
        return (tables or book.worksheets)[0]

    def body(self, header_line: int, width: int, ticker_column: int | None) -> tuple[pd.DataFrame, dict[int, int]]:
        lines = [line for line in self._rows if line > header_line]
        check_limit(self.path, len(lines) * width, "workbook cells")
        padding = (None,) * width
        rows = [(self._rows[line] + padding)[:width] for line in lines]
        return pd.DataFrame(rows, lines, range(width), dtype=object), {}
