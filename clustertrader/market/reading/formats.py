"""Text, Excel and Parquet files as raw cells, within the limits on size."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from clustertrader.errors import InputError
from clustertrader.market.reading import options as limits
from clustertrader.market.reading.options import check_limit

HEAD_ROWS = 60
HEAD_BYTES = 2**22
MAX_COLUMNS = 10 * limits.MAX_TICKERS + 1  # yfinance saves up to nine fields per ticker
OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


@dataclass(frozen=True)
class Grid:
    """A file's first rows with their line numbers, and a way to read the rest."""

    head: list[tuple[int, list[str]]]
    body: Callable[[int, int], tuple[pd.DataFrame, dict[int, int]]]
    """From the header's last line and width, to the cells below and the width of each uneven line."""
    separator: str = ""


def read_parquet(path: Path) -> pd.DataFrame:
    import pyarrow.parquet as pq

    check_limit(str(path), path.stat().st_size, limits.MAX_BYTES, "bytes")
    with pq.ParquetFile(path) as file:
        about = file.metadata
        check_limit(str(path), about.num_columns, MAX_COLUMNS, "columns")
        check_limit(str(path), about.num_rows * about.num_columns, limits.MAX_CELLS, "cells")
        unpacked = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
        check_limit(str(path), unpacked, limits.MAX_BYTES, "bytes when unpacked")
        return file.read(use_pandas_metadata=True).to_pandas()


def read_workbook(path: Path, sheet: str | None) -> Grid:
    import openpyxl

    if path.suffix.lower() == ".xls":
        raise InputError(f"{path} is in Excel's old format. Save it as .xlsx or CSV.")
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    check_limit(str(path), unpacked, limits.MAX_WORKBOOK_BYTES, "bytes when unpacked")
    try:
        book = openpyxl.load_workbook(path, read_only=True, data_only=True)
    except (KeyError, SyntaxError) as error:
        raise InputError(f"{path} is not an Excel workbook: {error}.") from error
    try:
        rows, width = [], 0
        for row in _choose_sheet(book, path, sheet).values:
            rows.append(row)
            width = max(width, len(row))
            check_limit(str(path), len(rows) * width, limits.MAX_WORKBOOK_CELLS, "cells")
    finally:
        book.close()

    def body(header_line: int, width: int) -> tuple[pd.DataFrame, dict[int, int]]:
        lines = range(header_line + 1, len(rows) + 1)
        frame = pd.DataFrame(rows[header_line:], index=lines, dtype=object)
        return frame.reindex(columns=range(width)), {}

    head = [["" if cell is None else str(cell) for cell in row] for row in rows[:HEAD_ROWS]]
    return Grid(list(enumerate(head, 1)), body)


def _choose_sheet(book: Any, path: Path, name: str | None) -> Any:
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some writers record a wrong size
    if name in book.sheetnames:
        return book[name]
    tables = [
        sheet
        for sheet in book.worksheets
        if sum(sum(cell is not None for cell in row) > 1 for row in islice(sheet.values, HEAD_ROWS)) > 1
    ]
    if len(tables) > 1:
        titles = ", ".join(sheet.title for sheet in tables)
        raise InputError(f"{path} has several sheets with tables ({titles}). Choose one with --sheet.")
    return (tables or book.worksheets)[0]


def _open_bytes(path: Path) -> IO[bytes]:
    if path.suffix.lower() != ".zip":
        return OPENERS.get(path.suffix.lower(), open)(path, "rb")
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
        if len(names) != 1:
            raise InputError(f"{path} holds {len(names)} files. Unpack it and name the folder or one file.")
        return archive.open(names[0])


def _count_lines(path: Path) -> int:
    """Streams the file once, so that one past the limit is refused before it takes memory."""
    check_limit(str(path), path.stat().st_size, limits.MAX_BYTES, "bytes")
    size = lines = 0
    with _open_bytes(path) as file:
        while block := file.read(HEAD_BYTES):
            size += len(block)
            lines += block.count(b"\n") or block.count(b"\r")
            check_limit(str(path), size, limits.MAX_BYTES, "bytes when unpacked")
    return lines


def _separator(lines: list[str]) -> str:
    """The one that gives most lines the same width. Commas lose ties, as they may be decimal marks."""

    def agreeing(separator: str) -> int:
        widths = Counter(len(row) for row in csv.reader(lines, delimiter=separator) if len(row) > 1)
        return max(widths.values(), default=0)

    best = max("\t;|,", key=agreeing)
    return best if agreeing(best) else " "


def read_text(path: Path) -> Grid:
    import charset_normalizer

    line_count = _count_lines(path)
    with _open_bytes(path) as file:
        start = file.read(HEAD_BYTES)
    if len(start) == HEAD_BYTES:
        start = start[: start.rfind(b"\n") // 2 * 2]  # do not end inside a character
    match = charset_normalizer.from_bytes(start, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=9).best()
    if match is None:
        raise InputError(f"{path} is not text that we can read. Save it as CSV in UTF-8.")
    lines = list(islice(io.StringIO(str(match), newline=None), HEAD_ROWS))
    try:
        separator = _separator(lines)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
        head = [(reader.line_num, row) for row in reader]
    except csv.Error as error:
        raise InputError(f"{path} is not a CSV file: {error}.") from error

    def body(header_line: int, width: int) -> tuple[pd.DataFrame, dict[int, int]]:
        check_limit(str(path), width, MAX_COLUMNS, "columns")
        check_limit(str(path), width * line_count, limits.MAX_CELLS, "cells")
        return _read_cells(path, match.encoding, separator, header_line, width)

    return Grid(head, body, separator)


def _read_cells(
    path: Path, encoding: str, separator: str, header_line: int, width: int
) -> tuple[pd.DataFrame, dict[int, int]]:
    from pyarrow import csv as arrow_csv

    ragged: dict[int, list[str]] = {}

    def set_aside(row: Any) -> str:
        ragged[row.number] = next(csv.reader([row.text], delimiter=separator, skipinitialspace=True))
        return "skip"

    names = [str(position) for position in range(width)]
    with _open_bytes(path) as file:
        cells = arrow_csv.read_csv(
            file,
            # Only a single thread reports the line of a ragged row.
            arrow_csv.ReadOptions(
                use_threads=False,
                block_size=4 * HEAD_BYTES,
                skip_rows=header_line,
                column_names=names,
                encoding=encoding,
            ),
            arrow_csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    lines = np.arange(cells.num_rows + len(ragged)) + header_line + 1
    if ragged:
        padded = [(row + [""] * width)[:width] for row in ragged.values()]
        extra = pa.table([list(column) for column in zip(*padded, strict=True)], schema=cells.schema)
        order = np.argsort(np.concatenate([np.setdiff1d(lines, list(ragged)), list(ragged)]))
        cells = pa.concat_tables([cells, extra]).take(order)
    uneven = {line: len(row) for line, row in ragged.items() if len(row) < width or any(row[width:])}
    return cells.to_pandas(types_mapper=pd.ArrowDtype).set_axis(lines), uneven
