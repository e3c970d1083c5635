"""Single cells as text, and the spellings of one ticker."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

MISSING = "(?i)^(#.*|n/?a|n[.]a[.]|<na>|na[nt]|null|none|missing|[-.\N{EN DASH}\N{EM DASH}]*)$"


def text_of(cell: object) -> str:
    """A cell as it was typed: a spreadsheet makes a number of the ticker 7203 and a flag of TRUE."""
    if isinstance(cell, str):
        return (cell if cell.isascii() else unicodedata.normalize("NFKC", cell)).strip().strip('"\0')
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return "" if pd.api.types.is_scalar(cell) and pd.isna(cell) else str(cell)


def texts_of(cells: pd.Series | pd.Index | np.ndarray) -> np.ndarray:
    if not isinstance(cells, np.ndarray) and cells.dtype == pd.ArrowDtype(pa.string()):
        # Most of a file's cells need no cleaning, and a loop over them all would be slow.
        column = pa.array(cells.array).fill_null("")
        texts, unclean = np.array(column, object), np.array(pc.match_substring_regex(column, r"^\W|\W$|[^ -~]"))
        texts[unclean] = texts_of(texts[unclean])
        return texts
    return np.array([text_of(cell) for cell in cells.tolist()], dtype=object)


def distinct_texts(cells: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """For each cell a position among the distinct texts, and those texts in order of appearance."""
    try:
        codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    except TypeError:  # lists or dicts in the cells
        return pd.factorize(texts_of(cells))
    return codes, texts_of(distinct)


def ticker_key(ticker: str) -> str:
    """What spellings of one ticker share: BRK.B and brk-b, or 0700 and a spreadsheet's 700."""
    return re.sub(r"[./_ ]", "-", ticker.strip().upper()).lstrip("0").rstrip("-")


def as_priced(written: Sequence[str] | np.ndarray, tickers: pd.Index) -> np.ndarray:
    """Each written ticker in the prices' spelling, where the prices have it."""
    exact = set(tickers)
    by_key = {ticker_key(ticker): ticker for ticker in sorted(exact.difference(written))}
    return np.array([name if name in exact else by_key.get(ticker_key(name), name) for name in written], object)
