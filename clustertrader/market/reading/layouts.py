"""Recognising how a price table is laid out: wide, long, one instrument, or fields by ticker."""

import re
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from clustertrader.market.reading.numbers import read_numbers
from clustertrader.market.reading.options import COLUMN_NAMES, ReadOptions, plain_name
from clustertrader.market.reading.table import Table

FIELDS = ("close", "open", "adjusted_close", "adjusted_open")
_FLATTENED = re.compile(r"(?i)(.+?)[._ ]((?:adj\w*[._ ]?)?(?:close|open)|adjusted|high|low|volume)")


@dataclass(frozen=True)
class Layout:
    """For each field, the columns that hold it by ticker. A long table has a ticker column instead."""

    fields: dict[str, list[tuple[str, int]]]
    ticker_column: int | None = None
    wide: bool = False


def find_layout(table: Table, date_column: int, instrument: str, options: ReadOptions) -> Layout:
    """`instrument` names the stock of a table that holds one without saying which."""
    columns = [i for i in range(len(table.headers)) if i != date_column and not _is_filler(table, i)]
    if not columns:
        raise table.error("there are dates but no prices.")
    if len(table.headers[0]) > 1:
        return _by_field(table, {i: table.headers[i][-2:] for i in columns}, options)
    names = table.names
    names[date_column] = ""
    found = _find_fields(names, options)
    if "close" in found or "adjusted_close" in found:
        fields = {field: [(instrument, column)] for field, column in found.items()}
        return Layout(fields, options.find("ticker", names))
    for role in options.columns.keys() & {"close", "adjusted_close"}:
        if options.find("ticker", names) is not None or len(columns) < 12:
            raise table.error(f"has no column '{options.columns[role]}'. It has: {', '.join(table.names)}.")
    flattened = {i: _FLATTENED.fullmatch(names[i]) for i in columns}
    if all(flattened.values()):
        return _by_field(table, {i: match.groups() for i, match in flattened.items() if match}, options)
    if len(columns) < 12 and _looks_like_bars(table, columns, options):
        raise table.error(
            f"the columns ({', '.join(names[i] for i in columns)}) look like one instrument's open, high, low "
            "and close, under names we do not know. Name them with --columns close=NAME,open=NAME."
        )
    return Layout({"close": [(names[i], i) for i in columns]}, wide=True)


def _find_fields(names: list[str], options: ReadOptions) -> dict[str, int]:
    known = {name for field in FIELDS for name in COLUMN_NAMES[field]}
    known |= {plain_name(name) for name in options.columns.values()}
    if known.isdisjoint(map(plain_name, names)):
        return {}
    found = {field: options.find(field, names) for field in FIELDS}
    if "close" in options.columns and "adjusted_close" not in options.columns:
        found["adjusted_close"] = found["adjusted_open"] = None  # the user's choice stands
    close = found["close"]
    # PRC, LAST and PRICE could be tickers: among many columns they are.
    if close is not None and len(names) > 30 and options.find("ticker", names) is None:
        found["close"] = close if "close" in plain_name(names[close]) or "close" in options.columns else None
    return {field: column for field, column in found.items() if column is not None}


def _is_filler(table: Table, column: int) -> bool:
    """An unnamed column that is empty or only numbers the rows."""
    name = "".join(table.headers[column])
    if name and not name.startswith("Unnamed: "):
        return False
    cells = table.column(column).dropna().astype(str).str.strip()
    if (cells == "").all() or cells.str.fullmatch(r"\d+").all():
        return True
    raise table.error("holds values but has no header.", column=column)


def _by_field(table: Table, labels: dict[int, tuple[str, ...]], options: ReadOptions) -> Layout:
    """Columns labelled by field and ticker, in either order."""
    for level in (0, 1):
        names = list(dict.fromkeys(label[level] for label in labels.values()))
        found = _find_fields(names, options)
        if "close" in found or "adjusted_close" in found:
            return Layout(
                {
                    field: [(label[1 - level], i) for i, label in labels.items() if label[level] == names[at]]
                    for field, at in found.items()
                }
            )
    raise table.error("neither header row names a close. Name it with --columns close=NAME.")


def _looks_like_bars(table: Table, columns: list[int], options: ReadOptions) -> bool:
    """Whether four columns behave as a high, a low and two prices that wander between them."""
    values = read_numbers(table.keep(table.cells.index[:250]), columns, options, strict=False)
    for four in combinations(range(len(columns)), 4):
        bars = values[:, four][np.isfinite(values[:, four]).all(axis=1)]
        if len(bars) < 5 or bars.min() <= 0:
            continue
        low, first, second, high = bars[:, np.argsort(bars.mean(axis=0))].T
        bounded = np.mean((high == bars.max(axis=1)) & (low == bars.min(axis=1))) > 0.95
        crossings = np.mean(np.diff(first > second))
        if bounded and crossings > 0.2 and np.median(high / low) < 1.15:
            return True
    return False
