"""Numbers as people write them: decimal commas, thousands separators, currency signs, #N/A."""

import re
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from clustertrader.errors import InputError
from clustertrader.market.reading.cells import MISSING, texts_of
from clustertrader.market.reading.options import ReadOptions
from clustertrader.market.reading.table import Table

_CURRENCY = r"[A-Z]{0,2}\p{Sc}|^[A-Z]{3}\b|\b[A-Z]{3}$|^(kr|Fr|Rs)\.?|(kr\.?|zł|Kč|円|元|p)$"
_OTHER_MARK = {".": ",", ",": "."}


def _number(decimal: str) -> str:
    """The pattern of a number with this decimal mark; groups of two are the Indian lakh and crore."""
    group = _OTHER_MARK[decimal]
    whole = rf"(\d+|[1-9]\d{{0,2}}([{group}]\d{{2,3}})*[{group}]\d{{3}})"
    return rf"^[-+]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+)?$|^[iI]nf$"


def read_numbers(
    table: Table, columns: list[int], options: ReadOptions, *, strict: bool = True, percent: bool = False
) -> np.ndarray:
    """The columns as floats, NaN where missing. One decimal mark holds for all of them.

    Without `strict`, what is not a number is NaN too, and 1.5M is 1,500,000. With `percent`, 1.5% is 0.015.
    """
    block = table.cells.iloc[:, columns]
    if all(kind.kind in "fiu" for kind in set(block.dtypes)):
        return block.to_numpy(dtype=float, na_value=np.nan)
    typed, chunks = {}, []
    for position, (_, column) in enumerate(block.items()):
        if not pd.api.types.is_string_dtype(column.dtype) or column.dtype == object:
            typed[position], column = _split_typed(column)
        chunks += pa.chunked_array(pa.array(column, from_pandas=True).cast(pa.string())).chunks
    cells = pa.chunked_array(chunks, pa.string())

    def refuse(mask: pa.ChunkedArray, cause: str) -> InputError:
        cell = pc.index(mask, True).as_py()
        column, row = divmod(cell, len(table.cells))
        return table.error(f"'{cells[cell].as_py().strip()[:40]}' {cause}", row, columns[column])

    # Where semicolons part the cells, 1.234 may well be a whole number.
    european = table.separator == ";"
    flat = _read_plain(cells) if options.decimal == "." or not (options.decimal or european) else None
    if flat is None:
        flat = _read_decorated(_trimmed(cells), options.decimal, european, percent, refuse if strict else None)
    values = flat.reshape(block.shape, order="F")
    if typed:
        values = values.copy()
        for position, numbers in typed.items():
            np.copyto(values[:, position], numbers, where=~np.isnan(numbers))
    return values


def decimal_mark(table: Table, columns: list[int]) -> Literal[".", ","] | None:
    """The mark that the first rows of these columns show, for reading others that may leave it open."""
    texts = table.texts(slice(50), columns[:10]).ravel()
    marks = {found[1] for text in texts if (found := re.search(r"([.,])(\d\d?|\d{4,})\D*$", text))}
    return "." if marks == {"."} else "," if marks == {","} else None


def _split_typed(column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """The numbers and the texts of a column that may mix them, as Excel's do."""
    numbers, texts = np.full(len(column), np.nan), np.full(len(column), None, object)
    cells = column.to_numpy(object)
    kinds = {
        kind for kind in set(map(type, cells)) if issubclass(kind, int | float | np.integer | np.floating | Decimal)
    }
    kinds.discard(bool)
    is_number = np.array([type(cell) in kinds for cell in cells])
    numbers[is_number], texts[~is_number] = cells[is_number], texts_of(cells[~is_number])
    return numbers, texts


def _floats(text: pa.ChunkedArray, missing: pa.ChunkedArray) -> np.ndarray:
    return pc.if_else(missing, None, text).cast(pa.float64()).to_numpy()


def _trimmed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.utf8_trim_whitespace(cells.fill_null(""))


def _read_plain(cells: pa.ChunkedArray) -> np.ndarray | None:
    """The quick way, for numbers as programs write them."""
    with suppress(pa.ArrowInvalid):
        return cells.cast(pa.float64()).to_numpy()
    with suppress(pa.ArrowInvalid):
        text = _trimmed(cells)
        return _floats(text, pc.match_substring_regex(text, MISSING))
    return None


def _read_decorated(
    raw: pa.ChunkedArray,
    decimal: str | None,
    european: bool,
    percent: bool,
    refuse: Callable[[pa.ChunkedArray, str], InputError] | None,
) -> np.ndarray:
    matches, replace = pc.match_substring_regex, pc.replace_substring_regex
    missing = matches(raw, rf'{MISSING}|^\p{{Sc}}\s*-*$|^-+\s*\p{{Sc}}$|^""$')
    text = raw
    if pc.any(matches(raw, r"[^-+\d.,]|.-$")).as_py():
        text = pc.replace_substring(pc.utf8_normalize(raw, "NFKC"), "\N{MINUS SIGN}", "-")
        text = replace(text, rf"{_CURRENCY}|[\s'\"\x{{2019}}{'%' * percent}]", "")
        text = replace(text, r"^\((.+)\)$|^(.+)-$", r"-\1\2")  # accountants' negatives
    scale = 1.0
    if not refuse and pc.any(matches(text, r"\d[KMB]$")).as_py():
        scale = 1000.0 ** sum(power * pc.ends_with(text, letter).to_numpy() for power, letter in enumerate("KMB", 1))
        text = replace(text, "[KMB]$", "")
    fits = {mark: matches(text, _number(mark)) for mark in ".,"}
    only = {mark: pc.and_not(fits[mark], fits[_OTHER_MARK[mark]]) for mark in ".,"}
    votes = {mark: pc.sum(only[mark]).as_py() for mark in ".,"}
    if refuse and not decimal and not any(votes.values()):
        # Every mark is followed by exactly three digits, so it may be of either kind.
        marked = pc.and_(fits["."], matches(text, "[.,]" if european else ","))
        grouped = not european and pc.any(matches(text, r"^\d{3}$")).as_py()  # as in 987 and 1,024
        if pc.any(marked).as_py() and not grouped:
            raise refuse(marked, "may hold a decimal mark or a thousands separator. Pass `decimal='.'` or ,")
    if not decimal and european and not any(votes.values()):  # as in volumes: the marks part thousands
        votes[","] = pc.any(matches(text, "[.]")).as_py()
    decimal = decimal or ("," if votes[","] > votes["."] else ".")
    wrong = pc.invert(pc.or_(missing, fits[decimal]))
    if refuse and pc.any(wrong).as_py():
        cell = pc.index(wrong, True).as_py()
        if only[_OTHER_MARK[decimal]][cell].as_py():
            raise refuse(wrong, f"does not use '{decimal}' as its decimal mark, as the rest do (`decimal=`).")
        if text[cell].as_py().endswith("%"):
            raise refuse(wrong, "is a percentage. Prices are needed, not returns.")
        raise refuse(wrong, "is not a number. Correct or empty the cell, or name the right columns with `columns=`.")
    text = pc.replace_substring(pc.replace_substring(text, _OTHER_MARK[decimal], ""), decimal, ".")
    values = scale * _floats(text, pc.invert(fits[decimal]))
    return np.where(pc.ends_with(raw, "%").to_numpy(), values / 100, values) if percent else values
