"""CSV files, plain or compressed, as cells of text."""

import bz2
import csv
import gzip
import io
import lzma
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from clustertrader.errors import InputError
from clustertrader.market.reading.limits import check_limit, check_unpacked, within_ticker_limit

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
HEAD_ROWS = 100
BLOCK_BYTES = 2**22
OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# Nearly any bytes pass for Windows-1252, but none of its languages has words such as these.
_GARBLED = re.compile(r"([^\0-\xa0])(?!\1)[^\0-\xa0]{3}|([^\0-\xff][@-\xff]){3}")


def _encoding_of(start: bytes) -> str:
    import charset_normalizer

    possible = [match.encoding for match in charset_normalizer.from_bytes(start, cp_isolation=ENCODINGS, threshold=9)]
    if not possible:
        raise UnicodeError
    return min(possible, key=ENCODINGS.index)  # its own ranking takes some short UTF-8 files for Windows-1252


class TextFile:
    """`head` holds the first rows with their line numbers; `body` reads the rest."""

    unit = "line"

    def __init__(self, path: Path, encoding: str | None) -> None:
        self.path = path
        self._line_count = self._count_lines()
        with self._open() as file:
            start = file.read(BLOCK_BYTES)
        if len(start) == BLOCK_BYTES:  # do not end inside a character, of one byte or two
            line_end = max(start.rfind(b"\n"), start.rfind(b"\r"))
            start = start[: line_end + line_end % 2] if line_end > 0 else start
        self._encoding = encoding or _encoding_of(start)
        lines = list(islice(io.TextIOWrapper(io.BytesIO(start), self._encoding), HEAD_ROWS))
        lines[:1] = [line.removeprefix("\N{BYTE ORDER MARK}") for line in lines[:1]]
        if not encoding and self._encoding == "cp1252" and _GARBLED.search("".join(lines)):
            raise UnicodeError
        self.separator = _separator(lines)
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=self.separator != " ")
        self.head = [(reader.line_num, row) for row in reader]

    @contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        with self.path.open("rb") as packed, self._unpacking(packed) as file:
            yield file

    def _unpacking(self, packed: IO[bytes]) -> IO[bytes]:
        suffix = self.path.suffix.lower()
        if suffix != ".zip":
            return OPENERS[suffix](packed) if suffix in OPENERS else packed
        archive = zipfile.ZipFile(packed)
        names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
        if len(names) != 1:
            raise InputError(f"{self.path} holds {len(names)} files. Unpack it and name the folder or one file.")
        check_unpacked(self.path, archive.getinfo(names[0]).file_size)
        return archive.open(names[0])

    def _count_lines(self) -> int:
        """Streams the file once, so that one past the limit is refused before it takes memory."""
        size = lines = 0
        with self.path.open("rb") as packed, self._unpacking(packed) as file:
            while block := file.read(BLOCK_BYTES):
                size += len(block)
                lines += int(np.count_nonzero(np.frombuffer(block, "uint8") == ord("\n"))) or block.count(b"\r")
                check_unpacked(self.path, size, packed=packed.tell())
        return lines

    def body(self, header_line: int, width: int, ticker_column: int | None) -> tuple[pd.DataFrame, dict[int, int]]:
        """The cells below the header by line, and how many there are on each line with too few or too many."""
        # Lines of the usual width are read fastest, and trailing separators may make that differ from the header's.
        widths = Counter(len(row) for line, row in self.head if line > header_line)
        usual = max([width, *(found for found, _ in widths.most_common(1))])
        check_limit(self.path, usual, "columns")
        check_limit(self.path, usual * self._line_count, "cells")
        schema = pa.schema((str(position), pa.string()) for position in range(usual))
        ragged: dict[int, list[str]] = {}
        batches = within_ticker_limit(self.path, self._batches(header_line, schema, ragged), ticker_column)
        cells = pa.Table.from_batches(list(batches), schema)
        lines = np.arange(cells.num_rows + len(ragged)) + header_line + 1
        if ragged:
            padded = [[cell or None for cell in (row + [""] * usual)[:usual]] for row in ragged.values()]
            extra = pa.table([list(column) for column in zip(*padded, strict=True)], schema=schema)
            places = np.array(list(ragged)) - header_line - 1
            order = np.argsort(np.concatenate([np.delete(np.arange(len(lines)), places), places]), kind="stable")
            cells = pa.concat_tables([cells, extra]).take(order)
        if header_line + len(lines) < self._line_count:
            self._refuse_open_quote(cells, lines)
        uneven = {line: len(row) for line, row in ragged.items() if len(row) < width or any(row[width:])}
        for surplus in cells.columns[width:]:
            filled = pc.utf8_trim_whitespace(surplus.fill_null("")).to_numpy() != ""
            uneven |= dict.fromkeys(lines[filled].tolist(), usual)
        return cells.select(range(width)).to_pandas(types_mapper=pd.ArrowDtype).set_axis(lines), uneven

    def _batches(self, header_line: int, schema: pa.Schema, ragged: dict[int, list[str]]) -> Iterator[pa.RecordBatch]:
        """The rows that fit `schema`. The others go into `ragged`, by line."""
        from pyarrow import csv as arrow

        def set_aside(row: Any) -> str:
            set_apart.append((done + row.number, row.text))
            return "skip"

        parsing = arrow.ParseOptions(delimiter=self.separator, newlines_in_values=True, ignore_empty_lines=False)
        parsing.invalid_row_handler = set_aside
        converting = arrow.ConvertOptions(column_types=schema, null_values=[""], strings_can_be_null=True)
        set_apart: list[tuple[int, str]] = []
        done = header_line
        for block in self._blocks(header_line, len(schema)):
            # Only a single thread reports the line of a ragged row.
            reading = arrow.ReadOptions(use_threads=False, column_names=schema.names, block_size=block.size + 1)
            table = arrow.read_csv(block, reading, parsing, converting)
            for line, text in set_apart:
                ragged[line] = next(csv.reader([text], delimiter=self.separator, skipinitialspace=True))
            done += table.num_rows + len(set_apart)
            set_apart.clear()
            yield from table.to_batches()

    def _blocks(self, header_line: int, width: int) -> Iterator[pa.Buffer]:
        """Whole rows in Arrow's own memory: its threads can hang the exit if they still hold a Python file."""
        size = BLOCK_BYTES * min(1 + width // 500, 16)  # each column of each block has a cost of its own
        with self._open() as file, io.TextIOWrapper(file, self._encoding) as text:
            for _ in range(header_line):
                text.readline()
            while block := text.read(size) + text.readline():
                lines, quotes = [block], block.count('"') if '"' in block else 0
                while quotes % 2 and len(lines) < HEAD_ROWS:  # a quoted cell may span lines
                    lines.append(text.readline())
                    quotes += lines[-1].count('"')
                copy = pa.BufferOutputStream()
                copy.write("".join(lines).encode())
                yield copy.getvalue()

    def _refuse_open_quote(self, cells: pa.Table, lines: np.ndarray) -> None:
        """A quote that is never closed swallows the following lines into one cell."""
        mark = re.escape(self.separator)
        whole_line = rf"\n([^\n{mark}]*{mark}){{{min(max(cells.num_columns - 1, 1), 20)}}}"
        for column in cells.columns:
            if pc.any(pc.match_substring(column, "\n")).as_py():
                unspoken = pc.replace_substring_regex(column, rf"{mark} \pL", "")  # small print has commas too
                row = pc.index(pc.match_substring_regex(unspoken, whole_line), True).as_py()
                if row >= 0:
                    raise InputError(f"{self.path}, line {lines[row]}: a quote opens here and is not closed.")


def _separator(lines: list[str]) -> str:
    """Commas come last, as they also mark decimals and occur in titles."""
    lines = [line for line in lines if line.strip()]
    widths = {
        separator: Counter(len(row) for row in csv.reader(lines, delimiter=separator) if len(row) > 1)
        for separator in "\t;|,"
    }
    for separator, found in widths.items():
        if found.total() > 0.6 * len(lines):
            return separator
    best = max(widths, key=lambda separator: max(widths[separator].values(), default=0))
    return best if widths[best] else " "
