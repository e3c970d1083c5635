"""Tables about the stocks themselves: sectors and index membership."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from clustertrader.errors import InputError
from clustertrader.market.reading.dates import read_dates
from clustertrader.market.reading.numbers import MISSING
from clustertrader.market.reading.options import ReadOptions, Source
from clustertrader.market.reading.table import Rows, Table, open_table


def ticker_key(ticker: str) -> str:
    """What spellings of one ticker share: BRK.B and brk-b, or 0700 and a spreadsheet's 700."""
    return re.sub(r"[./ ]", "-", ticker.strip().upper()).lstrip("0")


def _open(source: Source, role: str, needed: str, options: ReadOptions) -> tuple[Table, int, int]:
    """The table's rows that have a ticker, with the positions of the ticker and the `needed` column."""

    def find_header(rows: Rows) -> tuple[list[int], int] | None:
        for index, row in enumerate(rows):
            if options.find(needed, row) is not None and len(row) > 1:
                return [index], index + 1
        return None

    table = open_table(source, role, find_header, options)
    ticker, column = options.find("ticker", table.names), options.find(needed, table.names)
    if (
        table.names[:1] == [""]
        and table.column(0).dtype.kind not in "iu"
        and options.find("name", table.names) == ticker
    ):
        ticker = 0  # an unnamed index
    if ticker is None or column is None:
        raise table.error(
            f"needs a ticker and a {needed} column, but has: {', '.join(table.names)}. "
            f"Name them with --columns ticker=NAME,{needed}=NAME."
        )
    table = table.keep((_texts(table, ticker) != "") & (_texts(table, column) != table.names[column]))
    return table, ticker, column


def _texts(table: Table, column: int) -> np.ndarray:
    cells = table.column(column).tolist()
    return np.array(["" if pd.isna(cell) else str(cell).strip() for cell in cells], dtype=object)


def _as_priced(written: np.ndarray, tickers: pd.Index) -> np.ndarray:
    """Each written ticker in the prices' spelling, where the prices have it."""
    exact, also_written = set(tickers), set(written)
    by_key = {ticker_key(ticker): ticker for ticker in tickers if ticker not in also_written}
    return np.array([name if name in exact else by_key.get(ticker_key(name), name) for name in written], object)


def _check_matches(table: Table, share: float, written: np.ndarray, tickers: pd.Index, options: ReadOptions) -> None:
    if share < 0.5 and not options.allow_unmatched:
        unmatched = tickers.difference(written)
        raise table.error(
            f"matches only {len(tickers) - len(unmatched)} of the {len(tickers)} tickers that have prices. "
            f"It has {', '.join(written[:3]) or 'none'}; the prices have {', '.join(unmatched[:3])}. "
            "Correct the tickers, or pass --allow-unmatched."
        )


def read_sectors(source: Source | Mapping[str, str], tickers: pd.Index, options: ReadOptions) -> pd.DataFrame:
    """`sector` and `name` for each of `tickers`. Those the table lacks are in the sector "Unknown"."""
    if isinstance(source, Mapping | pd.Series):
        source = pd.Series(source, dtype=object).rename_axis("ticker").reset_index(name="sector")
    table, ticker, sector = _open(source, "sectors", "sector", options)
    written = _as_priced(_texts(table, ticker), tickers)
    priced = np.isin(written, tickers)
    table.keep(priced).refuse_uneven(allow_short=True)
    name = options.find("name", table.names)
    sectors = pd.Series(_texts(table, sector), dtype=object)
    # "Energy" and "energy " are one sector.
    sectors = sectors.groupby(sectors.str.casefold()).transform("first")
    rows = pd.DataFrame({"ticker": written, "sector": sectors, "name": "" if name is None else _texts(table, name)})
    rows = rows[priced & ~sectors.str.match(MISSING).to_numpy(bool)].drop_duplicates(["ticker", "sector"])
    repeated = rows[rows.duplicated("ticker")]
    if len(repeated) and options.duplicates == "error":
        cause = f"{repeated['ticker'].iloc[0]} is in two sectors. Remove one, or pass --duplicates first or last."
        raise table.error(cause, repeated.index[0])
    rows = rows.drop_duplicates("ticker", keep="first" if options.duplicates == "first" else "last")
    _check_matches(
        table, len(rows) / len(tickers), rows["ticker"].to_numpy() if len(rows) else written, tickers, options
    )
    return rows.set_index("ticker").reindex(tickers).fillna({"sector": "Unknown", "name": ""})


def read_membership(source: Source, tickers: pd.Index, options: ReadOptions) -> pd.DataFrame:
    """Spans of `ticker`, `start_date` and `end_date`, members without prices included. NaT is open-ended."""
    if isinstance(source, pd.DataFrame) and len(source.columns) and all(source.dtypes == "bool"):
        source = _spans_of(source)
    table, ticker, start = _open(source, "membership", "start", options)
    end = options.find("end", table.names)
    if end is None:
        raise table.error("has no end date column. Name it with --columns end=NAME; blank means still a member.")
    written = _as_priced(_texts(table, ticker), tickers)
    is_note = ~np.isin(written, tickers) & ~pd.Series(_texts(table, start), dtype=object).str.contains(
        r"\d\W?\w+\W?\d"
    ).to_numpy(bool)
    table, written = table.keep(~is_note), written[~is_note]
    if not len(written):
        raise InputError(f"{table.source} lists no members.")
    table.refuse_uneven(allow_short=True)
    starts, ends = read_dates(table, [start, end], options).astype("datetime64[D]").T
    if (ends < starts).any():
        raise table.error("the membership ends before it starts.", int(np.argmax(ends < starts)))
    matched = len(tickers.intersection(written))
    _check_matches(table, matched / min(len(tickers), len(set(written))), written, tickers, options)
    return pd.DataFrame({"ticker": written, "start_date": starts, "end_date": ends})


def _spans_of(is_member: pd.DataFrame) -> pd.DataFrame:
    """From a True or False for each date and ticker."""
    is_member = is_member.sort_index()
    changes = np.diff(is_member.to_numpy(int), axis=0, prepend=0, append=0).T
    dates = pd.DatetimeIndex(is_member.index).tz_localize(None).append(pd.DatetimeIndex([pd.NaT]))
    stocks, starts = np.nonzero(changes > 0)
    ends = np.nonzero(changes < 0)[1]
    return pd.DataFrame({"ticker": is_member.columns[stocks], "start": dates[starts], "end": dates[ends]})
