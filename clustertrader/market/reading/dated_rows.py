"""Finding a table's date columns, and its dated rows among notes and totals."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from clustertrader.market.reading.cells import texts_of
from clustertrader.market.reading.dates import DATE, MONTHLY, NUMERIC, read_dates, session_times
from clustertrader.market.reading.headers import NUMBER, date_column, find_header
from clustertrader.market.reading.options import UNNAMED, ReadOptions, Source, log, plain_name
from clustertrader.market.reading.table import Header, Rows, Table, open_table

_SAMPLE_ROWS = 20


def open_dated(source: Source, role: str, options: ReadOptions) -> tuple[Table, int, np.ndarray]:
    """A table cut to its dated rows, the position of its date column, and each row's local time."""
    return date_rows(open_table(source, role, lambda rows: find_header(rows, "close", options), options), options)


def open_with_dates(source: Source, role: str, wanted: str, day: np.datetime64 | None, options: ReadOptions) -> Table:
    """A table of `wanted`. With a `day`, it may instead be a row per ticker without dates, and then gets that day."""

    def is_undated(names: list[str], rows: Rows) -> bool:
        """Only a spelt date counts, since tickers and values may look like serial numbers."""
        found = options.find_all(["date", "ticker"], names)
        has_dates = "date" in found or any(DATE.fullmatch(cell) for row in rows for cell in row[:3])
        return (len(names) == 2 or "ticker" in found) and not has_dates

    def header_of(rows: Rows) -> Header | str:
        if day is None:
            return find_header(rows, wanted, options)
        full = [i for i, row in enumerate(rows[:_SAMPLE_ROWS]) if len(row) >= len(rows[len(rows) // 2])] or [0]
        top = next((i for i in full if options.find_all(["date", "ticker"], rows[i]) and all(rows[i][:2])), full[0])
        names = rows[top]
        if not is_undated(names, rows[top:]):
            return find_header(rows, wanted, options)
        is_data = len(names) == 2 and names[0] and (NUMBER.fullmatch(names[1]) or names[1] == "inf")
        return Header([["ticker", wanted]], top) if is_data else Header([names], top + 1)

    table = open_table(source, role, header_of, options)
    if day is None or table.cells.empty or not is_undated(table.names, _sample(table)):
        return table
    is_named = options.find("ticker", table.names) is not None and table.names[1:] != [UNNAMED]
    headers = table.headers if is_named else [("ticker",), *table.headers[1:]]
    cells = table.cells.copy()
    cells[len(headers)] = pd.Timestamp(day)
    return replace(table, headers=[*headers, ("date",)], cells=cells, uneven={})


def split_by_dates(table: Table, options: ReadOptions) -> list[Table]:
    """The tables that stand side by side, each with its own dates, as Bloomberg and Google Sheets lay them out."""
    if table.cells.empty:
        return [table]
    kinds, names = table.cells.dtypes.tolist(), [plain_name(re.sub(r"\.\d+$", "", name)) for name in table.names]
    found = options.find_all(["date", "ticker", "close"], names)
    named = names[found["date"]] if "date" in found and names[found["date"]] not in ("day", "time") else None
    # Beside a ticker column or a lone close, further dates are facts about the row, such as an ex-dividend date.
    if len(table.headers[0]) == 1 and ("ticker" in found or ("close" in found and "date" in found)):
        return [table]
    maybe = [i for i, kind in enumerate(kinds) if kind.kind not in "fiu" or names[i] == named]
    dated = []
    for i, texts in zip(maybe, table.texts(slice(3), maybe).T, strict=True):
        if names[i] == named or any(DATE.fullmatch(text) and not NUMERIC.fullmatch(text) for text in texts):
            dated.append(i)
    cuts = [0, *(i + 1 for i in dated[:-1])] if dated[-1:] == [len(names) - 1] and dated[0] else [0, *dated[1:]]
    blocks = [range(start, stop) for start, stop in zip(cuts, [*cuts[1:], len(names)], strict=True) if stop > start + 1]
    if len(blocks) < 2:
        return [table]
    table.refuse_uneven(table.widths() > 0)
    return [
        replace(table, headers=table.headers[block.start : block.stop], cells=table.cells.iloc[:, block], uneven={})
        for block in blocks
    ]


def date_rows(table: Table, options: ReadOptions, *, daily: bool = True) -> tuple[Table, int, np.ndarray]:
    """As `open_dated`, for a table that is open. Rows that are not `daily` may hold words alone."""
    if table.cells.empty:
        raise table.unfit("there are no rows of data.")
    column = _locate_dates(table, options)
    times = read_dates(table, [column], options, daily=True)[:, 0]
    dated = ~np.isnat(times)
    if not dated.any():
        raise table.error("holds no dates. Name the date column with `columns={'date': NAME}`.", column=column)
    if daily and table.unit == "line" and dated.sum() > 1:
        last = np.flatnonzero(dated)[-1]
        others = np.delete(texts_of(table.cells.iloc[last]), column)
        dated[last] = not re.fullmatch(r"[^#\d]*\w \w\D*", "".join(others))  # a footer, as in "2024-11-13,Made by us"
    if not dated.all():
        _check_undated(table, column, dated, daily)
        table, times = table.keep(dated), times[dated]
    table.refuse_uneven(table.widths() > 0)
    return table, column, session_times(table, column, times)


def _check_undated(table: Table, column: int, dated: np.ndarray, daily: bool) -> None:
    """Anything may follow the data. Within it, only blank rows, remarks and the header again."""
    undated, last = np.flatnonzero(~dated), np.flatnonzero(dated)[-1]
    for row, texts in zip(undated.tolist(), table.texts(undated).tolist(), strict=True):
        filled = [text for text in texts if text]
        is_misspelt = re.fullmatch(r"\d+\W\w+\W+\d+", texts[column]) and not DATE.fullmatch(texts[column])
        is_data = (
            any(map(NUMBER.fullmatch, filled)) if daily else len(filled) > 1 and "ticker" not in map(plain_name, filled)
        )
        if row > last and filled and not is_misspelt:
            log.info("%s, %s %d: skipped as a footer.", table.source, table.unit, table.cells.index[row])
        elif is_data and texts != table.names and not texts[0].startswith("#"):
            raise table.error(f"'{texts[column]}' is not a date.", row, column)


def _sample(table: Table) -> Rows:
    return table.texts(slice(_SAMPLE_ROWS)).tolist()


def _locate_dates(table: Table, options: ReadOptions) -> int:
    named = options.find("date", table.names)
    if named is not None:
        # DAY and TIME are tickers too, and their prices may look like serial numbers.
        certain = "date" in options.columns or plain_name(table.names[named]) not in ("day", "time") or not named
        patterns = (DATE, MONTHLY, NUMERIC) if certain else (DATE,)
        sample = texts_of(table.column(named).iloc[:_SAMPLE_ROWS])
        if any(pattern.fullmatch(cell) for cell in sample for pattern in patterns):
            return named
    if table.column(0).dtype.kind == "M":
        return 0
    found = date_column(_sample(table), options)
    if found is None:
        raise table.unfit("no column holds dates. Each row should be a day, with its date.")
    return found[0]
