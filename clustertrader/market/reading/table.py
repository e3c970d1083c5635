"""A file or DataFrame as a table of raw cells under a header, with titles and empty rows gone."""

import lzma
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd
import pyarrow as pa

from clustertrader.errors import InputError
from clustertrader.market.reading.formats import HEAD_ROWS, Grid, read_parquet, read_text, read_workbook
from clustertrader.market.reading.options import MAX_TICKERS, ReadOptions, Source, check_limit

Rows = list[list[str]]
HeaderFinder = Callable[[Rows], tuple[list[int], int] | None]
"""Given a file's first non-empty rows: which of them form the header, and where the data starts."""

_DAMAGED = (OSError, EOFError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, pa.ArrowException)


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

    @property
    def names(self) -> list[str]:
        return [header[-1] for header in self.headers]

    def column(self, position: int) -> pd.Series:
        return self.cells.iloc[:, position]

    def keep(self, rows: object) -> "Table":
        return replace(self, cells=self.cells.loc[rows])

    def refuse_uneven(self, *, allow_short: bool = False) -> None:
        """A line of another width may have its cells under the wrong headers."""
        width = len(self.headers)
        for line, found in self.uneven.items():
            if line in self.cells.index and not (allow_short and found < width):
                raise InputError(f"{self.source}, line {line}: {found} cells, but the header has {width}.")

    def error(self, cause: str, row: int | None = None, column: int | None = None) -> InputError:
        place = "" if row is None else f", {self.unit} {self.cells.index[row]}"
        if column is not None:
            place += f", column '{' '.join(self.headers[column]).strip() or column + 1}'"
        return InputError(f"{self.source}{place}: {cause}")


def open_table(source: Source, role: str, find_header: HeaderFinder, options: ReadOptions) -> Table:
    """Read `source`. `role` says what it should hold, for messages."""
    if isinstance(source, pd.DataFrame | pd.Series):
        return _from_frame(pd.DataFrame(source), f"The {role} table")
    if not isinstance(source, str | Path) and not hasattr(source, "__fspath__"):
        raise InputError(f"The {role} must be a DataFrame or a path, not {type(source).__name__}.")
    path = Path(source).expanduser()
    if not path.is_file():
        raise InputError(f"The {role} file {path} {'is not a file' if path.exists() else 'does not exist'}.")
    try:
        if path.suffix.lower() in (".parquet", ".pq"):
            return _from_frame(read_parquet(path), str(path))
        if path.suffix.lower() in (".xlsx", ".xlsm", ".xls"):
            return _from_grid(read_workbook(path, options.sheet), str(path), role, find_header)
        return _from_grid(read_text(path), str(path), role, find_header)
    except _DAMAGED as error:
        raise InputError(f"{path} cannot be read: {str(error).splitlines()[0]}") from error


def _from_frame(frame: pd.DataFrame, source: str) -> Table:
    labels = [label if isinstance(label, tuple) else (label,) for label in frame.columns.tolist()]
    cells = frame.set_axis(range(len(labels)), axis=1)
    if not isinstance(frame.index, pd.RangeIndex):
        levels = frame.index.set_names([None] * frame.index.nlevels).to_frame(index=False)
        depth = frame.columns.nlevels
        labels = [("",) * (depth - 1) + (name or "",) for name in frame.index.names] + labels
        cells = pd.concat([levels, cells.reset_index(drop=True)], axis=1, ignore_index=True)
    headers = [tuple(str(part).strip() for part in label) for label in labels]
    return Table(source, headers, cells.set_axis(pd.RangeIndex(1, len(cells) + 1)))


def _from_grid(grid: Grid, source: str, role: str, find_header: HeaderFinder) -> Table:
    filled = [(line, [cell.strip() for cell in row]) for line, row in grid.head if any(map(str.strip, row))]
    if not filled:
        raise InputError(f"{source} is empty.")
    found = find_header([row for _, row in filled])
    if found is None:
        raise InputError(
            f"{source}: its first {HEAD_ROWS} rows hold no header with {role} beneath it. "
            f"It begins '{', '.join(filled[0][1])[:80]}'. Columns with other names need --columns."
        )
    header_rows, first = found
    rows = [filled[index][1] for index in header_rows]
    width = max(len(row) for row in rows)
    if len(rows) == 1:
        check_limit(source, sum(map(bool, rows[0][1:])), MAX_TICKERS, "tickers")
    headers = list(zip(*(row + [""] * (width - len(row)) for row in rows), strict=True))
    cells, uneven = grid.body(filled[first - 1][0], width)
    unit = "line" if grid.separator else "row"
    return Table(source, headers, cells, unit, grid.separator, uneven)
