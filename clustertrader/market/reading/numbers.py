"""Numbers as people write them: decimal commas, thousands separators, currency signs, #N/A."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from clustertrader.market.reading.options import ReadOptions
from clustertrader.market.reading.table import Table

MISSING = "(?i)^(#.*|n/?a|n[.]a[.]|<na>|na[nt]|null|none|missing|[-.\N{EN DASH}\N{EM DASH}]*)$"
_DECORATION = r"[A-Z]{0,2}\p{Sc}|[\s\p{Zs}'\"\x{2019}\x{5186}]|^[A-Z]{3}\b|\b[A-Z]{3}$"
_OTHER_MARK = {".": ",", ",": "."}


def _number(decimal: str) -> str:
    """The pattern of a number with this decimal mark; groups of two are the Indian lakh and crore."""
    group = _OTHER_MARK[decimal]
    whole = rf"(\d*|[1-9]\d{{0,2}}([{group}]\d{{2,3}})*[{group}]\d{{3}})"
    return rf"^[-+]?{whole}([{decimal}]\d*)?([eE][-+]?\d+)?$"


def read_numbers(table: Table, columns: list[int], options: ReadOptions, *, strict: bool = True) -> np.ndarray:
    """The columns as floats, NaN where missing. One decimal mark holds for the whole table.

    Without `strict`, what is not a number is NaN too.
    """
    block = table.cells.iloc[:, columns]
    if all(kind.kind in "fiu" for kind in set(block.dtypes)):
        return block.to_numpy(dtype=float, na_value=np.nan)
    values = np.full(block.shape, np.nan, order="F")
    texts = []
    for position, (_, column) in enumerate(block.items()):
        if column.dtype.kind in "fiu" or column.dtype == object:  # Excel mixes numbers and text
            typed = column.map(lambda cell: isinstance(cell, int | float) and not isinstance(cell, bool))
            values[:, position] = column.where(typed).to_numpy(dtype=float, na_value=np.nan)
            column = column.where(~typed)
        texts += pa.chunked_array(pa.array(column.astype(pd.ArrowDtype(pa.string())))).chunks
    text = pa.chunked_array(texts, pa.string()).fill_null("")
    parsed = _parse(table, columns, text, options, strict).reshape(block.shape, order="F")
    return np.where(np.isnan(values), parsed, values)


def _floats(text: pa.ChunkedArray, missing: pa.ChunkedArray) -> np.ndarray:
    return pc.if_else(missing, None, text).cast(pa.float64()).to_numpy()


def _parse(table: Table, columns: list[int], raw: pa.ChunkedArray, options: ReadOptions, strict: bool) -> np.ndarray:
    if options.decimal == "." or (options.decimal is None and table.separator != ";"):
        with suppress(pa.ArrowInvalid):
            return _floats(raw, pc.equal(raw, ""))

    def refuse(mask: pa.ChunkedArray, cause: str) -> Exception:
        cell = pc.index(mask, True).as_py()
        column, row = divmod(cell, len(table.cells))
        return table.error(f"'{raw[cell]}' {cause}", row, columns[column])

    text = pc.replace_substring_regex(pc.utf8_trim_whitespace(raw), _DECORATION, "")
    text = pc.replace_substring(text, "\N{MINUS SIGN}", "-")
    missing = pc.match_substring_regex(pc.utf8_trim_whitespace(raw), MISSING)
    missing = pc.or_(missing, pc.match_substring_regex(raw, r"^\s*\p{Sc}\s*-*\s*$"))
    digits = pc.match_substring_regex(text, r"^[^eE]*\d")
    fits = {mark: pc.and_(digits, pc.match_substring_regex(text, _number(mark))) for mark in ".,"}
    only = {mark: pc.and_not(fits[mark], fits[_OTHER_MARK[mark]]) for mark in ".,"}
    votes = {mark: pc.sum(only[mark]).as_py() or 0 for mark in ".,"}
    decimal: str = options.decimal or str(max(votes, key=lambda mark: votes[mark]))
    if not options.decimal and not any(votes.values()):
        # Every mark is followed by exactly three digits, so it may be either kind.
        marked = pc.and_(fits["."], pc.match_substring_regex(text, "[.,]"))
        has_comma = pc.any(pc.and_(marked, pc.match_substring(text, ","))).as_py()
        small_whole = pc.any(pc.match_substring_regex(text, r"^\d{1,3}$")).as_py()
        grouped = has_comma and small_whole and table.separator != ";"  # as in 987 and 1,024
        if strict and pc.any(marked).as_py() and (has_comma or table.separator == ";") and not grouped:
            raise refuse(marked, "may hold a decimal mark or a thousands separator. Pass --decimal . or ,")
    wrong = pc.invert(pc.or_(missing, fits[decimal]))
    if strict and pc.any(wrong).as_py():
        cell = pc.index(wrong, True).as_py()
        if only[_OTHER_MARK[decimal]][cell].as_py():
            raise refuse(wrong, f"does not use '{decimal}' as its decimal mark, as the rest do (--decimal).")
        if text[cell].as_py().endswith("%"):
            raise refuse(wrong, "is a percentage. Prices are needed, not returns.")
        raise refuse(wrong, "is not a number. If the column is not a price, name the columns with --columns.")
    text = pc.replace_substring(pc.replace_substring(text, _OTHER_MARK[decimal], ""), decimal, ".")
    return _floats(text, pc.invert(fits[decimal]))
