"""Finding the header, the date column and the dated rows among titles, units, notes and totals."""

import re
from collections import Counter
from itertools import groupby

import numpy as np

from clustertrader.market.reading.cells import texts_of
from clustertrader.market.reading.dates import DATE, MONTHLY, SERIAL, read_dates
from clustertrader.market.reading.layouts import FIELDS
from clustertrader.market.reading.options import ReadOptions, Source, log, plain_name
from clustertrader.market.reading.table import Header, Rows, Table, open_table

_NUMBER = re.compile(r"\W{0,3}\d[\d\s.,']*\W{0,2}")
_DECIMAL = re.compile(r"\W{0,3}[\d.,]*\d[.,]\d+\W{0,2}")
_UNIT = re.compile(r"(?i)\W*|[(\[].*[)\]]|(in )?(usd|eur|gb[px]|jpy|chf|cad|aud|shares|percent|units?)")
_SAMPLE_ROWS = 20


def open_dated(source: Source, role: str, options: ReadOptions) -> tuple[Table, int, np.ndarray]:
    """A table cut to its dated rows, the position of its date column, and each row's local time."""
    table = open_table(source, role, lambda rows: _find_header(rows, options), options)
    if table.cells.empty:
        raise table.error("there are no rows of data.")
    column = _locate_dates(table, options)
    times = read_dates(table, [column], options, daily=True)[:, 0]
    dated = ~np.isnat(times)
    if not dated.any():
        raise table.error("holds no dates. Name the date column with `columns={'date': NAME}`.", column=column)
    if table.unit == "line" and dated.sum() > 1:
        last = np.flatnonzero(dated)[-1]
        others = np.delete(texts_of(table.cells.iloc[last]), column)
        dated[last] = not re.fullmatch(r"[^#\d]*\w \w\D*", "".join(others))  # a footer, as in "2024-11-13,Made by us"
    if not dated.all():
        _check_undated(table, column, dated)
        table, times = table.keep(dated), times[dated]
    table.refuse_uneven(table.widths() > 0)
    return table, column, times


def _check_undated(table: Table, column: int, dated: np.ndarray) -> None:
    """Anything may follow the data. Within it, only blank rows, remarks and the header again."""
    undated, last = np.flatnonzero(~dated), np.flatnonzero(dated)[-1]
    for row, cells in zip(undated.tolist(), table.cells.iloc[undated].to_numpy(object), strict=True):
        texts = texts_of(cells).tolist()
        filled = [text for text in texts if text]
        is_misspelt = re.fullmatch(r"\d+\W\w+\W+\d+", texts[column]) and not DATE.fullmatch(texts[column])
        if row > last and filled and not is_misspelt:
            log.info("%s, %s %d: skipped as a footer.", table.source, table.unit, table.cells.index[row])
        elif any(map(_NUMBER.fullmatch, filled)) and texts != table.names and not texts[0].startswith("#"):
            raise table.error(f"'{texts[column]}' is not a date.", row, column)


def _date_column(rows: Rows) -> tuple[int, re.Pattern[str]] | None:
    """Dates stand in one of the first columns, or in the last."""
    cells = [(i, row[i]) for row in rows for i in {*range(min(len(row), 12)), len(row) - 1}]
    best = None
    for pattern in (DATE, MONTHLY, SERIAL):
        hits = Counter(column for column, cell in cells if pattern.fullmatch(cell))
        if hits:
            column = min(hits, key=lambda column: (-hits[column], column))
            if hits[column] >= len(rows) / 3:
                return column, pattern
            best = best or ((column, pattern) if pattern is DATE else None)
    return best


def _find_header(rows: Rows, options: ReadOptions) -> Header | str:
    found = _date_column(rows)
    if found is None:
        return "has no rows of data with a date in each."
    column, pattern = found
    width = max(map(len, rows))
    padded = [row + [""] * (width - len(row)) for row in rows]
    beside = [row[:column] + row[column + 1 :] for row in padded]
    dates = [row[column] for row in padded]
    # A title may hold a date too, but no numbers beside it.
    runs = [list(run) for dated, run in groupby(range(len(rows)), lambda i: bool(pattern.fullmatch(dates[i]))) if dated]
    priced = [run for run in runs if any(_NUMBER.fullmatch(cell) for i in run for cell in beside[i])]
    first = (priced or [max(runs, key=len)])[0][0]
    if not first and not any(re.search(r"\d", cell) for cell in beside[0]):
        return "has no rows of data with a date in each."

    last = first - 1
    while last > 0 and _is_below_header(dates[last - 1 : last + 1], beside[last], beside[last - 1], options):
        last -= 1
    if last < 0 or _holds_prices(beside[last]):
        return Header([], 0)
    # What lies between the header and the first date is checked with the other undated rows.
    end = last + 1 if any(_NUMBER.fullmatch(cell) for row in beside[last + 1 : first] for cell in row) else first
    if last and _is_upper_header(dates[last - 1], beside[last - 1], beside[last], options):
        upper, above = [], ""
        for cell, below in zip(padded[last - 1], padded[last], strict=True):
            above = cell or above  # a merged cell has its text on the left
            upper.append(above if below else "")
        return Header([upper, rows[last]], end)
    roles = options.find_all(["ticker", *FIELDS], rows[last])
    ticker = roles.pop("ticker", None)
    is_long = roles and ticker is not None and not _DECIMAL.fullmatch(padded[first][ticker])
    return Header([rows[last]], end, ticker if is_long else None)


def _holds_prices(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return sum(bool(_DECIMAL.fullmatch(cell)) for cell in filled) > len(filled) / 3


def _is_below_header(corners: list[str], cells: list[str], above: list[str], options: ReadOptions) -> bool:
    """A remark, a row of units, prices beside a broken date, or yfinance's row that holds only "Date"."""
    if not any(cells) or _holds_prices(cells):
        return True
    is_covered = all(upper or not cell for cell, upper in zip(cells, above, strict=True))
    if not is_covered or options.find_all(["date", "ticker"], corners[1:]):
        return False
    if all(_NUMBER.fullmatch(cell) for cell in cells if cell):  # whole prices, or tickers such as 7203
        return options.find("date", corners[:1]) is not None and not options.find_all(FIELDS, above)
    return all(map(_UNIT.fullmatch, cells))


def _is_upper_header(corner: str, upper: list[str], lower: list[str], options: ReadOptions) -> bool:
    """Whether one of two rows names fields and the other tickers. A title names neither."""
    pairs = [(above, below) for above, below in zip(upper, lower, strict=True) if below]
    if not pairs or not any(above for above, _ in pairs[:2]):
        return False
    upper, lower = map(list, zip(*pairs, strict=True))
    upper_fields, lower_fields = (options.find_all(FIELDS, row) for row in (upper, lower))
    if lower_fields and len(set(lower)) < len(lower):
        return True
    if upper_fields:
        return lower_fields.keys() <= {"open"}  # OPEN is a ticker
    names_a_ticker = not corner or options.find("ticker", [corner]) is not None
    return bool(lower_fields) and names_a_ticker and len(set(upper)) == 1


def _locate_dates(table: Table, options: ReadOptions) -> int:
    named = options.find("date", table.names)
    if named is not None:
        # DAY and TIME are tickers too, and their prices may look like serial numbers.
        certain = "date" in options.columns or plain_name(table.names[named]) not in ("day", "time")
        patterns = (DATE, MONTHLY, SERIAL) if certain else (DATE,)
        sample = texts_of(table.column(named).iloc[:_SAMPLE_ROWS])
        if any(pattern.fullmatch(cell) for cell in sample for pattern in patterns):
            return named
    if table.column(0).dtype.kind == "M":
        return 0
    found = _date_column([texts_of(row).tolist() for row in table.cells.iloc[:_SAMPLE_ROWS].to_numpy(object)])
    if found is None:
        raise table.error("no column holds dates. Each row should be a day, with its date.")
    return found[0]
