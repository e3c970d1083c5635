"""Index membership, given as spans, as the members on each date or as the changes."""

import re

import numpy as np
import pandas as pd

from clustertrader.errors import some
from clustertrader.market.gaps import runs_of
from clustertrader.market.reading.cells import MISSING, as_priced, distinct_texts, texts_of
from clustertrader.market.reading.dated_rows import date_rows, open_dated
from clustertrader.market.reading.dates import DATE, SERIAL, read_dates
from clustertrader.market.reading.options import ReadOptions, Source
from clustertrader.market.reading.stock_tables import open_by_ticker, refuse_unmatched, ticker_rows
from clustertrader.market.reading.table import Table

_FORMS = [("start", "ticker"), ("date", "added", "removed"), ("date", "ticker")]
_JOINS = re.compile(r"(?i)(add|join|incl|ent[er]).*|in|\+1?|1")
_LEAVES = re.compile(r"(?i)(rem|del|drop|ex(cl|it)|leave|left).*|out|-1?")
_YES, _NO = re.compile(r"(?i)1(\.0)?|true|y(es)?"), re.compile(r"(?i)0(\.0)?|false|no?|")


def read_membership(source: Source, tickers: pd.Index, options: ReadOptions) -> pd.DataFrame:
    """Spans of `ticker`, `start_date` and `end_date`, members without prices included. NaT is open-ended."""
    if isinstance(source, pd.DataFrame) and source.size and all(source.dtypes == "bool"):
        table, _, times = open_dated(source, "membership", options)
        flags = table.cells.iloc[:, source.index.nlevels :].to_numpy(bool)
        spans = _spans_of(pd.DataFrame(flags, times, as_priced(texts_of(source.columns), tickers)).sort_index())
    else:
        table = open_by_ticker(source, "membership", _FORMS, options)
        found = options.find_all(["date", "ticker", "start", "added", "removed"], table.names)
        if "date" in found and ("start" not in found or "ticker" not in found):
            spans = _dated_members(table, found, tickers, options)
        else:
            spans = _written_spans(table, tickers, options)
    if spans.empty:
        raise table.error("lists no members.")
    # An index may be a part of the priced stocks, or they of it.
    needed = max(min(len(tickers), spans["ticker"].nunique()) / 2, len(tickers) / 5)
    refuse_unmatched(table, spans["ticker"].to_numpy(object), tickers, needed, options)
    return spans


def _written_spans(table: Table, tickers: pd.Index, options: ReadOptions) -> pd.DataFrame:
    table, written, start = ticker_rows(table, "start", tickers, options)
    end = options.find("end", table.names)
    if end is None:
        raise table.error("has no end date column. Name it with `columns={'end': NAME}`; blank means still a member.")
    spans = zip(written, texts_of(table.column(start)), texts_of(table.column(end)), strict=True)
    is_span = [
        name in tickers or any(DATE.fullmatch(t) or SERIAL.fullmatch(t) for t in texts) for name, *texts in spans
    ]
    if not any(is_span):
        return pd.DataFrame()
    rows = slice(is_span.index(True), len(is_span) - is_span[::-1].index(True))  # without units above and notes below
    table, written = table.keep(rows), written[rows]
    table.refuse_uneven(table.widths() > 0)
    starts, ends = read_dates(table, [start, end], options).astype("datetime64[D]").T
    if (ends < starts).any():
        raise table.error("the membership ends before it starts.", int(np.argmax(ends < starts)))
    return pd.DataFrame({"ticker": written, "start_date": starts, "end_date": ends})


def _dated_members(table: Table, found: dict[str, int], tickers: pd.Index, options: ReadOptions) -> pd.DataFrame:
    """Each row has a date and one ticker or a list of them: all the members, or some that join or leave."""
    table, _, times = date_rows(table, options, daily=False)

    def listed(role: str, is_member: np.ndarray | bool) -> pd.DataFrame:
        codes, texts = distinct_texts(table.column(found[role]))
        lists = pd.Series([_names_in(text, tickers) for text in texts]).to_numpy()[codes]
        rows = pd.DataFrame({"day": times, "ticker": lists, "member": is_member}).explode("ticker").dropna()
        codes, names = pd.factorize(rows["ticker"])
        return rows.assign(ticker=as_priced(names.to_numpy(object), tickers)[codes])

    if "added" in found and "removed" in found:
        return _spans_of_changes(table, pd.concat([listed("removed", False), listed("added", True)]), tickers, options)
    if "ticker" not in found:
        raise table.error(f"has no ticker column, but: {table.listing()}. Name it with `columns={{'ticker': NAME}}`.")
    if (joins := _two_valued(table, "action", _JOINS, _LEAVES, options)) is not None:
        return _spans_of_changes(table, listed("ticker", joins).sort_values("member"), tickers, options)
    is_member = _two_valued(table, "member", _YES, _NO, options)
    flags = _by_day(listed("ticker", True if is_member is None else is_member))
    if len(flags) > 1 and flags.count().max() == 1:
        raise table.error("has each ticker on one date only, so it does not list the members by date. Give end dates.")
    return _spans_of(flags == 1)


def _two_valued(
    table: Table, role: str, yes: re.Pattern[str], no: re.Pattern[str], options: ReadOptions
) -> np.ndarray | None:
    """Which rows say `yes` in the column named for `role`, or else in one with both kinds of word and no other."""
    named = options.find(role, table.names)
    for column in range(len(table.names)) if named is None else [named]:
        codes, words = distinct_texts(table.column(column))
        says_yes, says_no = (np.array([bool(kind.fullmatch(word)) for word in words]) for kind in (yes, no))
        if (says_yes | says_no).all() and (column == named or (says_yes.any() and says_no.any())):
            return says_yes[codes]
        if column == named:
            row = int(np.argmin((says_yes | says_no)[codes]))
            raise table.error(f"'{words[codes[row]]}' does not say whether the stock is in or out.", row, column)
    return None


def _names_in(cell: str, tickers: pd.Index) -> list[str]:
    """Spaces part tickers only where they are not within them, as in "AAPL US Equity"."""
    names = [name.strip() for name in re.split(r"[,;|'\[\]]", cell)]
    if len(names) == 1 and cell not in tickers and any(len(word) > 1 and word in tickers for word in cell.split()[1:]):
        names = cell.split()
    return [name for name in names if name == "NA" or not re.match(MISSING, name)]


def _by_day(rows: pd.DataFrame) -> pd.DataFrame:
    """1 for a member, 0 for none and NaN where a day says nothing of the ticker."""
    rows = rows.drop_duplicates(["day", "ticker"], keep="last").astype({"member": float})
    return rows.pivot(index="day", columns="ticker", values="member")


def _spans_of_changes(table: Table, rows: pd.DataFrame, tickers: pd.Index, options: ReadOptions) -> pd.DataFrame:
    changes = _by_day(rows)
    at_first = changes.bfill().iloc[:1].set_axis(pd.DatetimeIndex([pd.NaT])) == 0  # they leave before they join
    unmentioned = tickers.difference(changes.columns)
    if at_first.any(axis=None) and len(unmentioned) and not options.allow_unmatched:
        raise table.error(
            f"lists changes but not the members at the start, so {some(unmentioned)} may be members throughout or "
            "never. Add the first members on the first date, or pass `allow_unmatched=True` to leave these out."
        )
    return _spans_of(pd.concat([at_first.astype(float), changes]).ffill() == 1)


def _spans_of(is_member: pd.DataFrame) -> pd.DataFrame:
    """From a True or False for each ascending date and each ticker."""
    stocks, starts, lengths = runs_of(is_member.to_numpy(bool))
    dates = np.append(is_member.index.to_numpy("datetime64[D]"), np.datetime64("NaT"))
    names = is_member.columns.to_numpy(object)[stocks]
    return pd.DataFrame({"ticker": names, "start_date": dates[starts], "end_date": dates[starts + lengths]})
