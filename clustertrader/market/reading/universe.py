"""Tables about the stocks themselves: lists of tickers, sectors and index membership."""

import os
import re
from collections import Counter
from collections.abc import Mapping

import numpy as np
import pandas as pd

from clustertrader.errors import InputError
from clustertrader.market.reading.cells import MISSING, as_priced, texts_of
from clustertrader.market.reading.dated_rows import open_dated
from clustertrader.market.reading.dates import DATE, SERIAL, read_dates, session_days
from clustertrader.market.reading.options import ReadOptions, Source
from clustertrader.market.reading.table import SUFFIXES, Header, Rows, Table, open_table


def _open(
    source: Source, role: str, needed: str, tickers: pd.Index, options: ReadOptions
) -> tuple[Table, np.ndarray, int]:
    """The rows that have a ticker, their tickers as the prices spell them, and the `needed` column."""
    advice = f"Name them with `columns={{'ticker': NAME, '{needed}': NAME}}`."

    def find_header(rows: Rows) -> Header | str:
        found = [options.find_all([needed, "ticker"], row) for row in rows]
        # A title may hold one of the words too, so a row with both goes first.
        headers = sorted((-len(roles), i) for i, roles in enumerate(found) if needed in roles and len(rows[i]) > 1)
        if not headers:
            return f"has no header with a ticker and a {needed} column. {advice}"
        return Header([rows[headers[0][1]]], headers[0][1] + 1)

    table = open_table(source, role, find_header, options)
    found = options.find_all(["ticker", "name", needed], table.names)
    ticker = found.get("ticker")
    is_unnamed = table.names[:1] in ([""], ["index"], ["Unnamed: 0"])
    if is_unnamed and ticker in (None, found.get("name")):  # a pandas index, which may only number the rows
        ticker = 0 if ticker is None or tickers.isin(as_priced(texts_of(table.column(0)), tickers)).any() else ticker
    if ticker is None or needed not in found:
        raise table.error(f"needs a ticker and a {needed} column, but has: {table.listing()}. {advice}")
    written = texts_of(table.column(ticker))
    rows = (written != "") & (texts_of(table.column(found[needed])) != table.names[found[needed]])
    return table.keep(rows), as_priced(written[rows], tickers), found[needed]


def _refuse_unmatched(
    table: Table, written: np.ndarray, tickers: pd.Index, needed: float, options: ReadOptions
) -> None:
    unmatched = tickers.difference(written)
    if len(tickers) - len(unmatched) < needed and not options.allow_unmatched:
        others = [name for name in written if name not in tickers] or written
        raise table.error(
            f"matches only {len(tickers) - len(unmatched)} of the {len(tickers)} tickers that have prices. "
            f"It has {', '.join(others[:3]) or 'none'}; the prices have {', '.join(unmatched[:3])}. "
            "Correct the tickers, or pass `allow_unmatched=True`."
        )


def read_sectors(source: Source | Mapping[str, str], tickers: pd.Index, options: ReadOptions) -> pd.DataFrame:
    """`sector` and `name` for each of `tickers`. Those the table lacks are in the sector "Unknown"."""
    if isinstance(source, Mapping | pd.Series):
        source = pd.DataFrame(list(source.items()), columns=["ticker", "sector"], dtype=object)
    table, written, sector = _open(source, "sectors", "sector", tickers, options)
    priced = tickers.get_indexer(written) >= 0
    table.refuse_uneven(priced & (table.widths() > 0))
    sectors = texts_of(table.column(sector))
    known = np.array([not re.match(MISSING, text) for text in sectors], bool)
    # "Health Care" and "healthcare" are one sector, under its commonest spelling.
    counts = Counter(sectors[known])
    keys = {text: re.sub(r"[\s.]", "", text.casefold()) for text in counts}
    spelling = {keys[text]: text for text in sorted(counts, key=lambda text: (counts[text], text.istitle()))}
    name = options.find("name", table.names)
    names = texts_of(table.column(name)) if name is not None else np.full(len(written), "")
    about: dict[str, tuple[str, str]] = {}
    for row in np.flatnonzero(priced & known).tolist():
        ticker, found = written[row], (spelling[keys[sectors[row]]], str(names[row]))
        earlier = about.setdefault(ticker, found)
        if options.duplicates == "last":
            about[ticker] = found
        elif earlier[0] != found[0] and options.duplicates == "error":
            cause = f"{ticker} is in two sectors, {earlier[0]} and {found[0]}."
            raise table.error(f"{cause} Remove one, or pass `duplicates='first'` or last.", row)
    _refuse_unmatched(table, written[known], tickers, len(tickers) / 2, options)
    rows = [about.get(ticker, ("Unknown", "")) for ticker in tickers]
    return pd.DataFrame(rows, tickers, ["sector", "name"], dtype=object)


def read_membership(source: Source, tickers: pd.Index, options: ReadOptions) -> pd.DataFrame:
    """Spans of `ticker`, `start_date` and `end_date`, members without prices included. NaT is open-ended."""
    if isinstance(source, pd.DataFrame) and len(source.columns) and all(source.dtypes == "bool"):
        source = _spans_of(source, options)
    table, written, start = _open(source, "membership", "start", tickers, options)
    end = options.find("end", table.names)
    if end is None:
        raise table.error("has no end date column. Name it with `columns={'end': NAME}`; blank means still a member.")
    spans = zip(written, texts_of(table.column(start)), texts_of(table.column(end)), strict=True)
    is_span = [
        name in tickers or any(DATE.fullmatch(t) or SERIAL.fullmatch(t) for t in texts) for name, *texts in spans
    ]
    if not any(is_span):
        raise table.error("lists no members.")
    rows = slice(is_span.index(True), len(is_span) - is_span[::-1].index(True))  # without units above and notes below
    table, written = table.keep(rows), written[rows]
    table.refuse_uneven(table.widths() > 0)
    times = read_dates(table, [start, end], options)
    starts, ends = times.astype("datetime64[D]").T
    if (ends < starts).any():
        raise table.error("the membership ends before it starts.", int(np.argmax(ends < starts)))
    # An index may be a part of the priced stocks, or they of it.
    needed = max(min(len(tickers), len(set(written))) / 2, len(tickers) / 5)
    _refuse_unmatched(table, written, tickers, needed, options)
    return pd.DataFrame({"ticker": written, "start_date": starts, "end_date": ends})


def _spans_of(is_member: pd.DataFrame, options: ReadOptions) -> pd.DataFrame:
    """From a True or False for each date and ticker."""
    table, _, times = open_dated(is_member, "membership", options)
    order = np.argsort(times)
    flags = table.cells.iloc[order, is_member.index.nlevels :].to_numpy("int8")
    changes = np.diff(flags, axis=0, prepend=np.int8(0), append=np.int8(0)).T
    dates = np.append(session_days(times)[order], np.datetime64("NaT"))
    stocks, starts = np.nonzero(changes > 0)
    ends = np.nonzero(changes < 0)[1]
    return pd.DataFrame({"ticker": is_member.columns[stocks], "start": dates[starts], "end": dates[ends]})


def read_ticker_list(given: str) -> list[str]:
    """From "A,B,C", a text file of such lines, or a table with a ticker column."""
    path = os.path.expanduser(given)
    suffix = os.path.splitext(path)[1]
    if not os.path.isfile(path) and suffix.lower() not in SUFFIXES:
        return given.replace(",", " ").split()
    headings = {"ticker", "tickers", "symbol", "symbols"}  # CODE and TIC, among others, are tickers

    def find_header(rows: Rows) -> Header:
        for end, row in enumerate(rows, 1):
            if headings.intersection(map(str.lower, row)):
                return Header([row], end)
        return Header([[""] * max(map(len, rows))], 0)

    table = open_table(path, "tickers", find_header, ReadOptions())
    column = ReadOptions().find("ticker", table.names)
    table.refuse_uneven(table.widths() > 0)
    rows = [texts_of(row) for row in table.cells.to_numpy(object)]
    cells = [row[column] if column is not None else " ".join(row) for row in rows]
    tickers = [name for cell in cells for name in cell.partition("#")[0].replace(",", " ").split()]
    if not tickers:
        raise InputError(f"{path} lists no tickers.")
    return tickers
