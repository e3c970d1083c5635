"""A file or DataFrame as a table of raw cells under a header, with the titles above it gone."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from clustertrader.errors import InputError
from clustertrader.market.reading.cells import text_of, texts_of
from clustertrader.market.reading.limits import check_limit
from clustertrader.market.reading.options import ReadOptions, Source
from clustertrader.market.reading.text_files import OPENERS, TextFile
from clustertrader.market.reading.typed_files import Workbook, read_parquet

PARQUET = (".parquet", ".pq")
EXCEL = (".xlsx", ".xlsm", ".xls")
SUFFIXES = {".csv", ".tsv", ".txt", ".zip", *OPENERS, *PARQUET, *EXCEL}

Rows = list[list[str]]


class Header(NamedTuple):
    rows: Rows
    end: int
    """Where the data starts, among a file's first non-empty rows."""
    ticker_column: int | None = None


class NoTableError(InputError):
    """The file holds nothing like the table that was asked for. `headers` are those of the table that it does hold."""

    def __init__(self, message: str, headers: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.headers = headers


@dataclass(frozen=True)
class Table:
    """Cells by position. The index of `cells` is the line, or row, that messages name."""

    source: str
    headers: list[tuple[str, ...]]
    cells: pd.DataFrame
    unit: str = "row"
    separator: str = ""
    uneven: dict[int, int] = field(default_factory=dict)
    """The lines with fewer or more cells than the header, and how many they have."""

    @cached_property
    def names(self) -> list[str]:
        return [header[-1] for header in self.headers]

    def column(self, position: int) -> pd.Series:
        return self.cells.iloc[:, position]

    def texts(self, rows: np.ndarray | slice, columns: list[int] | slice = slice(None)) -> np.ndarray:
        """Some cells as text, rows by columns."""
        cells = self.cells.iloc[rows, columns].to_numpy(object)
        return texts_of(cells.ravel()).reshape(cells.shape)

    def keep(self, rows: np.ndarray | slice) -> "Table":
        return replace(self, cells=self.cells.iloc[rows])

    def widths(self) -> np.ndarray:
        """For each row, how many cells it has beyond, or short of, the last named column."""
        if not self.uneven:
            return np.zeros(len(self.cells), int)
        named = max(position for position, header in enumerate(self.headers) if any(header) or not position) + 1
        found = pd.Series(self.uneven).reindex(self.cells.index, fill_value=named).to_numpy()
        return np.where((named <= found) & (found < len(self.headers)), 0, found - named)

    def refuse_uneven(self, suspect: np.ndarray) -> None:
        """A line of another width may have its cells under the wrong headers."""
        if suspect.any():
            row = int(np.argmax(suspect))
            found = self.uneven[self.cells.index[row]]
            raise self.error(f"{found} cells, but the header has {len(self.headers)}.", row)

    def error(self, cause: str, row: int | None = None, column: int | None = None) -> InputError:
        place = "" if row is None else f", {self.unit} {self.cells.index[row]}"
        if column is not None:
            place += f", column '{' '.join(self.headers[column]).strip() or column + 1}'"
        return InputError(f"{self.source}{place}: {cause}")

    def unfit(self, cause: str) -> NoTableError:
        return NoTableError(f"{self.source}: {cause}", tuple(self.names))

    def listing(self) -> str:
        names = [name for name in self.names if name]
        return ", ".join(names[:15]) + ", ..." * (len(names) > 15)


def open_table(source: Source, role: str, find_header: Callable[[Rows], Header | str], options: ReadOptions) -> Table:
    """Read `source`. `find_header` gets a file's first non-empty rows, and may answer with what they lack."""
    if isinstance(source, pd.DataFrame | pd.Series):
        return _from_frame(pd.DataFrame(source), f"The {role} table")
    if not isinstance(source, str | PathLike):
        raise InputError(f"The {role} must be a DataFrame or a path, not {type(source).__name__}.")
    try:
        path = Path(source).expanduser()
        if not path.is_file():
            raise InputError(f"The {role} file {path} {'is not a file' if path.exists() else 'does not exist'}.")
        check_limit(path, path.stat().st_size, "bytes")
        if path.suffix.lower() in PARQUET:
            return _from_frame(read_parquet(path, options), str(path))
        file = Workbook(path, role, options.sheet) if path.suffix.lower() in EXCEL else TextFile(path, options.encoding)
        return _from_file(file, find_header)
    except InputError:
        raise
    except UnicodeError:
        raise InputError(
            f"{source} is not {options.encoding or 'UTF-8, UTF-16 or Windows-1252'} text. "
            "Save it as UTF-8, or name its encoding, as in `encoding='gbk'`, cp932 or cp1251."
        ) from None
    except Exception as error:  # the decoders of six formats raise nearly every type on a damaged file
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0][:200] or type(error).__name__
        raise InputError(f"{source} cannot be read: {cause}") from error


def _from_frame(frame: pd.DataFrame, source: str) -> Table:
    depth = frame.columns.nlevels
    labels = frame.columns.tolist() if depth > 1 else [(label,) for label in frame.columns.get_level_values(0).tolist()]
    cells = frame.set_axis(range(len(labels)), axis=1)
    if not isinstance(frame.index, pd.RangeIndex) or frame.index.name is not None:
        levels = frame.index.set_names([None] * frame.index.nlevels).to_frame(index=False)
        labels = [("",) * (depth - 1) + (name,) for name in frame.index.names] + labels
        cells = pd.concat([levels, cells.reset_index(drop=True)], axis=1, ignore_index=True)
    headers = [tuple(map(text_of, label)) for label in labels]
    return Table(source, headers, cells.set_axis(pd.RangeIndex(1, len(cells) + 1)))


def _from_file(file: TextFile | Workbook, find_header: Callable[[Rows], Header | str]) -> Table:
    head = [(line, [text_of(cell) for cell in row]) for line, row in file.head]
    filled = [(line, row) for line, row in head if any(row)]
    if not filled:
        raise NoTableError(f"{file.path} is empty.")
    header = find_header([row for _, row in filled])
    if isinstance(header, str):
        raise NoTableError(f"{file.path} {header} It begins '{', '.join(filled[0][1])[:80]}'.")
    if not header.rows:
        raise InputError(f"{file.path}, {file.unit} {filled[0][0]}: the data has no header. Add a row of column names.")
    width = max(len(row) for row in header.rows)
    if isinstance(file, Workbook):  # rows end at their last cell, so values without a header would go unseen
        width = max(width, *(len(row) for _, row in filled))
    headers = list(zip(*(row + [""] * (width - len(row)) for row in header.rows), strict=True))
    check_limit(file.path, max(len(set(row) - {""}) for row in header.rows) - 1, "tickers")
    cells, uneven = file.body(filled[header.end - 1][0] if header.end else 0, width, header.ticker_column)
    return Table(str(file.path), headers, cells, file.unit, file.separator, uneven)
