"""Dates in any common spelling, as local calendar days; and finding the dated rows of a file."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from clustertrader.market.reading.numbers import MISSING
from clustertrader.market.reading.options import ReadOptions, Source
from clustertrader.market.reading.table import Rows, Table, open_table

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"""\d{{1,4}}[-/.\u5e74]\ ?\d{{1,2}}[-/.\u6708]\ ?\d{{1,4}}
    | \d{{1,2}}(?:st|nd|rd|th|\.)?[-/\ ]?{_MONTH}[-/,\ ]*\d{{2,4}}
    | {_MONTH}[-/\ ]\d{{1,2}}(?:st|nd|rd|th)?[-/,\ ]+\d{{2,4}}
    | \d{{4}}[-/\ ]{_MONTH}[-/\ ]\d{{1,2}}
    | (?:19|20)\d\d[01]\d[0-3]\d(?!\d)""",
    re.IGNORECASE | re.VERBOSE,
)
_CELL = re.compile(rf"(?:[a-z]{{3,9}},?\ )?({_DATE.pattern})[\u65e5.]?(?:[T,\ ]+(\d\d?:\d\d).*)?", _DATE.flags)
_SERIAL = re.compile(r"[1-6]\d{4}(?:\.0)?|\d{9,10}|\d{12,13}")  # Excel days; Unix seconds or milliseconds
_MONTHLY = re.compile(rf"(?:19|20)\d\d[-/]?[01]\d|{_MONTH}[-\ ]\d{{2,4}}", re.IGNORECASE)


def _date_column(rows: Rows) -> tuple[int, re.Pattern[str]] | None:
    for pattern in (_CELL, _MONTHLY, _SERIAL):
        hits = Counter(i for row in rows for i, cell in enumerate(row[:12]) if pattern.fullmatch(cell))
        if hits and max(hits.values()) >= len(rows) / 4:
            return min(hits, key=lambda column: (-hits[column], column)), pattern
    return None


def _find_header(rows: Rows, options: ReadOptions) -> tuple[list[int], int] | None:
    found = _date_column(rows)
    if found is None:
        return None
    column, pattern = found
    dated = [len(row) > max(column, 1) and bool(pattern.fullmatch(row[column])) for row in rows]
    first = next((i for i in range(1, len(rows)) if dated[i] and not dated[i - 1]), None)
    if first is None or (dated[0] and dated[1]):
        return None
    # yfinance writes a row of fields and a row of tickers, then a row that holds only "Date".
    last = first - 2 if first > 2 and not any(rows[first - 1][1:]) else first - 1
    pair = rows[max(last - 1, 0) : last + 1]
    if len(pair) == 2 and len(pair[0]) == len(pair[1]) and all(pair[0][1:2]):
        has_fields = [options.find("close", row[1:]) is not None for row in pair]
        if has_fields[0] != has_fields[1] and (last < first - 1 or all(pair[0][1:])):
            return [last - 1, last], first
    if sum(bool(re.fullmatch(r"-?\d+[.,]\d+", cell)) for cell in rows[first - 1]) > len(rows[first - 1]) / 3:
        return None  # prices beside a broken date, not a header
    return [first - 1], first


def open_dated(source: Source, role: str, options: ReadOptions) -> tuple[Table, int, pd.DatetimeIndex]:
    """A table cut to its dated rows, the position of its date column, and each row's local time."""
    table = open_table(source, f"dated {role}", lambda rows: _find_header(rows, options), options)
    if table.cells.empty:
        raise table.error("there are no rows of data.")
    column = _locate_dates(table, options)
    times = read_dates(table, [column], options, lenient=True)[:, 0]
    undated = np.flatnonzero(np.isnat(times))
    if len(undated) == len(times):
        raise table.error("holds no dates. Name the date column with --columns date=NAME.", column=column)
    if len(undated):
        last_dated = np.flatnonzero(~np.isnat(times))[-1]
        inside = table.cells.iloc[undated[undated < last_dated]]
        for row, cells in zip(undated.tolist(), inside.itertuples(index=False), strict=False):
            texts = ["" if pd.isna(cell) else str(cell).strip() for cell in cells]
            if any(texts) and texts != table.names and not texts[0].startswith("#"):
                raise table.error(f"'{texts[column]}' is not a date.", row, column)
        table, times = table.keep(~np.isnat(times)), times[~np.isnat(times)]
    table.refuse_uneven()
    return table, column, pd.DatetimeIndex(times)


def _locate_dates(table: Table, options: ReadOptions) -> int:
    named = options.find("date", table.names)
    # DAY and TIME are tickers too.
    if named is not None and ("date" in options.columns or table.column(named).dtype.kind != "f"):
        sample = [str(cell).strip() for cell in table.column(named).iloc[:20]]
        if any(pattern.fullmatch(cell) for cell in sample for pattern in (_CELL, _MONTHLY, _SERIAL)):
            return named
    if table.column(0).dtype.kind == "M":
        return 0
    rows = [[str(cell).strip() for cell in row] for row in table.cells.iloc[:20, :12].to_numpy(object)]
    found = _date_column(rows)
    if found is None:
        raise table.error("no column holds dates. Each row should be a day, with its date.")
    return found[0]


def read_dates(table: Table, columns: list[int], options: ReadOptions, *, lenient: bool = False) -> np.ndarray:
    """Local times, NaT where blank. With `lenient`, text that is not shaped like a date is NaT too."""
    parts = [table.column(column) for column in columns]
    if all(part.dtype.kind == "M" for part in parts):
        local = [pd.DatetimeIndex(part).tz_localize(None).as_unit("us") for part in parts]
        return np.column_stack(local)
    codes, uniques = pd.factorize(pd.concat(parts) if len(parts) > 1 else parts[0], use_na_sentinel=False)
    texts = ["" if pd.isna(cell) else str(cell).strip() for cell in uniques.tolist()]

    def refuse(unique: int, cause: str) -> Exception:
        column, row = divmod(int(np.argmax(codes == unique)), len(table.cells))
        return table.error(f"'{texts[unique]}' {cause}", row, columns[column])

    matches = [_CELL.fullmatch(text) for text in texts]
    if not any(matches):
        times = _read_serials(texts)
        monthly = [i for i, text in enumerate(texts) if _MONTHLY.fullmatch(text)]
        if monthly:
            raise refuse(monthly[0], "is a month: the rows are monthly, and daily rows are needed.")
    else:
        written = [match[1] if match else "" for match in matches]
        readings = {order: _read_days(written, order) for order in ("mdy", "dmy")}
        failures = {order: int(days.isna().sum()) for order, days in readings.items()}
        order: str = options.date_order or ("dmy" if failures["dmy"] < failures["mdy"] else "mdy")
        swapped = np.flatnonzero((readings["mdy"] != readings["dmy"]) & readings["mdy"].notna())
        if not options.date_order and failures["mdy"] == failures["dmy"] and len(swapped):
            firsts = [name for name, days in readings.items() if set(days.dropna().day) == {1}]
            if not (lenient and firsts and len(texts) > 12):  # monthly rows: refused later, as such
                raise refuse(swapped[0], "could be day first or month first. Pass --date-order dmy or mdy.")
            order = firsts[0]
        clock = pd.to_timedelta([f"{m[2]}:00" if m and m[2] else "0" for m in matches])
        times = (readings[order] + clock).to_numpy("datetime64[us]")
    for unique in np.flatnonzero(np.isnat(times)).tolist():
        garbled = re.fullmatch(r"[\d\W]{6,}", texts[unique]) and re.match(r"\d", texts[unique])
        if matches[unique] or garbled or not (lenient or re.match(MISSING, texts[unique])):
            raise refuse(unique, "is not a date, or not in the order of the others (--date-order).")
    return times[codes].reshape(len(columns), -1).T


def _read_serials(texts: list[str]) -> np.ndarray:
    numbers = np.array([float(text) if _SERIAL.fullmatch(text) else np.nan for text in texts])
    excel_seconds = (numbers - 25569) * 86400  # 25569 is 1970-01-01
    seconds = np.select([numbers < 1e5, numbers < 1e11], [excel_seconds, numbers], numbers / 1000)
    return pd.to_datetime(seconds, unit="s").to_numpy("datetime64[us]")


def _read_days(written: list[str], order: str) -> pd.DatetimeIndex:
    """Strict about `order`: pandas on its own would swap day and month wherever that makes a date."""
    text = pd.Index(written, dtype=object).str.replace(r"[-/.\u5e74\u6708] ?(?=\d)", "-", regex=True)
    days = pd.Series(pd.NaT, index=range(len(text)), dtype="datetime64[us]")
    day_and_month = "%d-%m" if order == "dmy" else "%m-%d"
    formats = {
        r"\d{4}-\d+-\d+": "%Y-%m-%d",
        r"\d{8}": "%Y%m%d",
        r"\d\d?-\d+-\d{4}": f"{day_and_month}-%Y",
        r"\d\d?-\d+-\d\d": f"{day_and_month}-%y",
        r".*[a-zA-Z].*": "mixed",
    }
    for shape, spelling in formats.items():
        rows = np.asarray(text.str.fullmatch(shape), dtype=bool)
        if rows.any():
            cells = np.array(written)[rows] if spelling == "mixed" else text[rows]
            parsed = pd.to_datetime(cells, format=spelling, errors="coerce", dayfirst=spelling == "mixed")
            days[rows] = parsed.as_unit("us")
    return pd.DatetimeIndex(days)


def session_days(times: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """The trading day of each time stamp."""
    days = times.normalize()
    if (times != days).all():
        weekdays = np.bincount(days.dayofweek, minlength=7)
        # Midnight seen from a zone further west: the week seems to run from Sunday to Thursday.
        if weekdays[6] and not weekdays[4] and times.hour.min() >= 11:
            return days + pd.Timedelta(days=1)
    return days
