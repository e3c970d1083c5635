"""Finding the header of a dated table among titles, units and other rows about its columns."""

import re
from collections import Counter
from itertools import groupby

from clustertrader.market.reading.dates import DATE, MONTHLY, NUMERIC, SERIAL
from clustertrader.market.reading.options import ALSO_TICKERS, COLUMN_NAMES, PRICES, ReadOptions, plain_name
from clustertrader.market.reading.table import Header, Rows

NUMBER = re.compile(r"\W{0,3}\d[\d\s.,']*\W{0,2}")
_DECIMAL = re.compile(r"\W{0,3}[\d.,]*\d[.,]\d+\W{0,2}")
_UNIT = re.compile(r"(?i)\W*|[(\[].*[)\]]|(in )?(usd|eur|gb[px]|jpy|chf|cad|aud|shares|percent|units?)")
# What stands left of a row of tickers, best first.
_CORNERS = [name for name in COLUMN_NAMES["ticker"] if name != "name"] + [*COLUMN_NAMES["date"], "name", ""]
_NO_DATA = "has no rows of data with a date in each."


def date_column(rows: Rows, options: ReadOptions) -> tuple[int, re.Pattern[str]] | None:
    """Dates stand in one of the first columns, or in the last."""
    cells = [(i, row[i]) for row in rows for i in {*range(min(len(row), 12)), len(row) - 1}]
    best = None
    for pattern in (DATE, MONTHLY, NUMERIC, SERIAL):
        hits = Counter(column for column, cell in cells if pattern.fullmatch(cell))
        if pattern is NUMERIC:  # any number may be a date under that name
            named = {options.find("date", row[:12]) for row in rows}
            hits = Counter({column: hits[column] for column in hits.keys() & named})
        if hits:
            column = min(hits, key=lambda column: (-hits[column], column))
            if hits[column] >= len(rows) / 3:
                return column, pattern
            best = best or ((column, pattern) if pattern is DATE else None)
    return best


def find_header(rows: Rows, wanted: str, options: ReadOptions) -> Header | str:
    """One row of names, or two: the tickers and the fields, of which `wanted` is one."""
    found = date_column(rows, options)
    if found is None:
        return _NO_DATA
    column, pattern = found
    width = max(map(len, rows))
    padded = [row + [""] * (width - len(row)) for row in rows]
    dates, beside = [row[column] for row in padded], [row[:column] + row[column + 1 :] for row in padded]
    first = _first_data_row(dates, beside, pattern)
    if not first and not any(re.search(r"\d", cell) for cell in beside[0]):
        return _NO_DATA

    last = first - 1
    while last > 0 and _is_below_header(dates[last - 1 : last + 1], beside[last], beside[last - 1], options):
        last -= 1
    if last < 0 or _holds_prices(beside[last]):
        return Header([], 0)
    # What lies between the header and the first date is checked with the other undated rows.
    end = last + 1 if any(NUMBER.fullmatch(cell) for row in beside[last + 1 : first] for cell in row) else first
    upper, lower, alone = _header_rows(dates, beside, last, options)
    roles = [*PRICES, wanted]
    if upper >= 0 and _is_upper_header(dates[upper], beside[upper], beside[lower], roles, options):
        return Header([_unmerged(padded[upper], padded[lower], dates[lower]), rows[lower]], end)
    named = options.find_all(["ticker", *roles], rows[alone])
    ticker = named.pop("ticker", None)
    is_long = named and ticker is not None and not _DECIMAL.fullmatch(padded[first][ticker])
    return Header([rows[alone]], end, ticker if is_long else None)


def _first_data_row(dates: list[str], beside: Rows, pattern: re.Pattern[str]) -> int:
    """A title may hold a date too, but no numbers beside it."""
    by_kind = groupby(range(len(dates)), lambda i: bool(pattern.fullmatch(dates[i])))
    runs = [list(run) for is_dated, run in by_kind if is_dated]
    priced = (run for run in runs if any(NUMBER.fullmatch(cell) for i in run for cell in beside[i]))
    return next(priced, max(runs, key=len))[0]


def _header_rows(corners: list[str], beside: Rows, last: int, options: ReadOptions) -> tuple[int, int, int]:
    """Of the rows up to `last`: the upper and lower of a header of two rows, and the one that would serve alone."""
    valued = ["" if cell == corners[last] else cell for cell in beside[last]]  # not further date columns
    stack = [last]  # the rows that say something of every column
    while stack[-1] and _covers(beside[stack[-1] - 1], valued) and not _holds_prices(beside[stack[-1] - 1]):
        stack.append(stack[-1] - 1)
    fields = [i for i in stack if _names_prices(beside[i], options)]
    labels = [i for i in stack if i not in fields and not all(map(_UNIT.fullmatch, beside[i]))]
    ranks = {i: [*_CORNERS, plain_name(corners[i])].index(plain_name(corners[i])) for i in labels}
    # Merged cells leave gaps, so a row of them may lie above the stack.
    tickers = min(ranks, key=ranks.__getitem__, default=stack[-1] - 1)
    alone = last if last in fields or not labels else tickers
    if fields:
        return min(tickers, fields[0]), max(tickers, fields[0]), alone
    return alone - 1, alone, alone


def _unmerged(upper: list[str], lower: list[str], date_name: str) -> list[str]:
    """A merged cell has its text on the left only."""
    filled, above = [], ""
    for cell, below in zip(upper, lower, strict=True):
        above = cell or ("" if below == date_name != "" else above)
        filled.append(above if below else "")
    return filled


def _names_prices(cells: list[str], options: ReadOptions) -> bool:
    return any(plain_name(cells[i]) not in ALSO_TICKERS for i in options.find_all(PRICES, cells).values())


def _covers(above: list[str], cells: list[str]) -> bool:
    is_full = all(upper or not cell for cell, upper in zip(cells, above, strict=True))
    return is_full and not any(map(DATE.fullmatch, above))


def _holds_prices(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return sum(bool(_DECIMAL.fullmatch(cell)) for cell in filled) > len(filled) / 3


def _is_below_header(corners: list[str], cells: list[str], above: list[str], options: ReadOptions) -> bool:
    """A remark, a row of units, prices beside a broken date, or yfinance's row that holds only "Date"."""
    if not any(cells) or _holds_prices(cells):
        return True
    if not _covers(above, cells) or options.find_all(["date", "ticker"], corners[1:]):
        return False
    if all(NUMBER.fullmatch(cell) for cell in cells if cell):  # whole prices, or tickers such as 7203
        return options.find("date", corners[:1]) is not None and not options.find_all(PRICES, above)
    return all(map(_UNIT.fullmatch, cells))


def _is_upper_header(corner: str, upper: list[str], lower: list[str], roles: list[str], options: ReadOptions) -> bool:
    """Whether one of two rows names fields and the other tickers. A title names neither."""
    pairs = [(above, below) for above, below in zip(upper, lower, strict=True) if below]
    if not any(above for above, _ in pairs):
        return False
    upper, lower = map(list, zip(*pairs, strict=True))
    upper_fields, lower_fields = (options.find_all(roles, row) for row in (upper, lower))
    if any(lower.count(lower[column]) > 1 for column in lower_fields.values()):
        return True
    if not any(upper[:2]):
        return False
    if upper_fields:
        return lower_fields.keys() <= {"open", "low"}  # both are tickers
    names_a_ticker = not corner or options.find("ticker", [corner]) is not None
    return bool(lower_fields) and names_a_ticker and len(set(upper)) == 1
