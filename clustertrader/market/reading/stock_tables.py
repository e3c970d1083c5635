"""Tables about the stocks themselves: lists of tickers and sectors."""

import os
import re
from collections import Counter
from collections.abc import Mapping

import numpy as np
import pandas as pd

from clustertrader.errors import InputError
from clustertrader.market.reading.cells import MISSING, as_priced, texts_of
from clustertrader.market.reading.options import ReadOptions, Source
from clustertrader.market.reading.table import SUFFIXES, Header, Rows, Table, open_table


def _advice(needed: str) -> str:
    return f"Name them with `columns={{'ticker': NAME, '{needed}': NAME}}`."


def open_by_ticker(source: Source, role: str, forms: list[tuple[str, ...]], options: ReadOptions) -> Table:
    """The table under the first row that names all the roles of one form, or else the first role of the first."""
    needed = forms[0][0]

    def find_header(rows: Rows) -> Header | str:
        found = [set(options.find_all([name for form in forms for name in form], row)) for row in rows]
        # A title may hold one of the words too, so a row with all goes first.
        headers = [i for i, roles in enumerate(found) if any(map(roles.issuperset, forms))]
        headers += [i for i, roles in enumerate(found) if needed in roles and len(rows[i]) > 1]
        if not headers:
            return f"has no header with a ticker and a {needed} column. {_advice(needed)}"
        return Header([rows[headers[0]]], headers[0] + 1)

    return open_table(source, role, find_header, options)


def ticker_rows(table: Table, needed: str, tickers: pd.Index, options: ReadOptions) -> tuple[Table, np.ndarray, int]:
    """The rows that have a ticker, their tickers as the prices spell them, and the `needed` column."""
    found = options.find_all(["ticker", "name", "identifier", needed], table.names)
    ticker = found.get("ticker")
    is_unnamed = table.names[:1] in ([""], ["index"], ["Unnamed: 0"])
    if is_unnamed and ticker in (None, found.get("name")):  # a pandas index, which may only number the rows
        ticker = 0 if ticker is None or tickers.isin(as_priced(texts_of(table.column(0)), tickers)).any() else ticker
    if ticker is None or needed not in found:
        raise table.error(f"needs a ticker and a {needed} column, but has: {table.listing()}. {_advice(needed)}")
    written = texts_of(table.column(ticker))
    if "identifier" in found:  # the prices go by it where a ticker has changed hands
        identifiers = texts_of(table.column(found["identifier"]))
        written = np.where(tickers.get_indexer(identifiers) >= 0, identifiers, written)
    rows = (written != "") & (texts_of(table.column(found[needed])) != table.names[found[needed]])
    return table.keep(rows), as_priced(written[rows], tickers), found[needed]


def refuse_unmatched(table: Table, written: np.ndarray, tickers: pd.Index, needed: float, options: ReadOptions) -> None:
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
    table = open_by_ticker(source, "sectors", [("sector", "ticker")], options)
    table, written, sector = ticker_rows(table, "sector", tickers, options)
    # Funds' lists of holdings drop the mark before a share class, as in BRKB.
    unmarked = {re.sub(r"(?<=\w\w)[-. /](?=[A-Z]$)", "", ticker): ticker for ticker in tickers.difference(written)}
    written = np.array([name if name in tickers else unmarked.get(name, name) for name in written], object)
    priced = tickers.get_indexer(written) >= 0
    table.refuse_uneven(priced & (table.widths() > 0))
    sectors = texts_of(table.column(sector))
    known = np.array([not re.match(MISSING, text) for text in sectors], bool)
    if len(known) and not known.any() and not options.allow_unmatched:
        raise table.error(f"the {table.names[sector]} column is empty.")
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
    refuse_unmatched(table, written[known], tickers, len(tickers) / 2, options)
    rows = [about.get(ticker, ("Unknown", "")) for ticker in tickers]
    return pd.DataFrame(rows, tickers, ["sector", "name"], dtype=object)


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
    cells = [row[column] if column is not None else " ".join(row) for row in table.texts(slice(None))]
    tickers = [name for cell in cells for name in cell.partition("#")[0].replace(",", " ").split()]
    if not tickers:
        raise InputError(f"{path} lists no tickers.")
    return tickers
