"""The S&P 500's history by company, under the ticker that each has today.

Index tables list a ticker as it was on the day, while vendors keep a history under the latest one. A `Listing` is a
row of the daily-updated table, whose SEC filer numbers tell a renamed company from a reused ticker.
"""

import io
import re
from dataclasses import dataclass

import pandas as pd

from clustertrader.market.download.yahoo import yahoo_symbol

OPEN = pd.Timestamp("2200-01-01")
"""The end of a span that has not ended."""
SLACK = pd.Timedelta(days=14)
"""How far apart the table may date the two sides of one event."""
SPAN = ["ticker", "start_date", "end_date"]


@dataclass(frozen=True)
class Listing:
    ticker: str
    filer: str
    name: str
    sector: str
    start: pd.Timestamp
    end: pd.Timestamp
    first_seen: pd.Timestamp
    """When the ticker appeared in the table. `start` may be that of an earlier ticker."""
    start_is_exact: bool
    end_is_exact: bool


def _rows(content: bytes, columns: list[str]) -> pd.DataFrame:
    table = pd.read_csv(io.BytesIO(content), dtype=str, keep_default_na=False, usecols=columns)[columns]
    if table.empty:
        raise ValueError("the table is empty")
    return table


def _dates(texts: pd.Series) -> pd.Series:
    return pd.to_datetime(texts.str.rstrip("*"), format="%Y-%m-%d").dt.as_unit("us")


def read_listings(content: bytes) -> list[Listing]:
    table = _rows(content, ["symbol", "cik", "name", "sector", "date_added", "date_removed", "created_at"])
    tickers, first_seen = table["symbol"].map(yahoo_symbol), _dates(table["created_at"])
    if first_seen.isna().any():
        raise ValueError("a row is cut short")
    columns = (
        tickers,
        table["cik"].where(table["cik"] != "", tickers),
        table["name"],
        table["sector"].str.replace("_", " ").str.title(),
        _dates(table["date_added"]).fillna(first_seen),
        _dates(table["date_removed"]).fillna(OPEN),
        first_seen,
        ~table["date_added"].str.endswith("*"),
        ~table["date_removed"].str.endswith("*"),
    )
    return [Listing(*row) for row in zip(*columns, strict=True)]


def read_early_spans(content: bytes) -> list[tuple[str, pd.Timestamp, pd.Timestamp]]:
    table = _rows(content, SPAN)
    ends = _dates(table["end_date"]).fillna(OPEN)
    return list(zip(table["ticker"].map(yahoo_symbol), _dates(table["start_date"]), ends, strict=True))


def _share_class(listing: Listing) -> list[str]:
    return re.findall(r"\((?:Class|Series) (\w)\)", listing.name)


def _continues(old: Listing, new: Listing) -> bool:
    """Whether `new` is the same stock at a later time, and not another class of its company's shares."""
    if new.end <= old.end:
        return False
    if new.ticker == old.ticker:
        return new.filer == old.filer
    if _share_class(new) not in ([], _share_class(old)):
        return False
    keeps_entry = old.start_is_exact and new.start == old.start
    if new.filer == old.filer:
        return keeps_entry or new.first_seen >= old.end - SLACK
    # A new holding company files under a new number, but takes over the place and its date of entry.
    return keeps_entry and abs(new.first_seen - old.end) <= SLACK


class Companies:
    """`early` holds the other table's spans, which reach further back and correct approximate dates."""

    def __init__(self, listings: list[Listing], early: list[tuple[str, pd.Timestamp, pd.Timestamp]]) -> None:
        self._tracked_from = min(listing.first_seen for listing in listings)
        confirmed = {ticker for ticker, _, _ in early}
        listings = [listing for listing in listings if listing.ticker in confirmed or not self._is_doubtful(listing)]
        self._listings, self._early = sorted(listings, key=lambda listing: listing.end), early
        self._holder = {listing.ticker: listing for listing in self._listings}
        self._next: dict[Listing, Listing] = {}
        for old in self._listings:
            if later := [new for new in listings if new.end > old.end and _continues(old, new)]:
                self._next[old] = min(later, key=lambda new: new.first_seen)

    def _is_doubtful(self, listing: Listing) -> bool:
        """A row that came and went within months, with no stated date, is mostly an editor's slip."""
        is_dated = listing.start_is_exact or listing.end_is_exact or listing.first_seen == self._tracked_from
        return not is_dated and (listing.end - listing.start).days < 183

    def _latest(self, listing: Listing) -> Listing:
        return self._latest(self._next[listing]) if listing in self._next else listing

    def _ticker(self, listing: Listing) -> str:
        latest = self._latest(listing)
        is_reused = self._holder[latest.ticker].filer != latest.filer
        return _without_prices(latest.ticker, latest.end) if is_reused else latest.ticker

    def sectors(self) -> pd.DataFrame:
        rows = {self._ticker(listing): (listing.name, listing.sector) for listing in self._listings}
        return pd.DataFrame([(key, *rows[key]) for key in sorted(rows)], columns=["ticker", "name", "sector"])

    def renames(self) -> pd.DataFrame:
        """Changes of ticker by a member. One made outside the index has no known date."""
        rows = [
            (old.ticker, new.ticker, old.end)
            for old, new in self._next.items()
            if old.ticker != new.ticker and new.start <= old.end + SLACK
        ]
        return pd.DataFrame(rows, columns=["old", "new", "date"]).astype({"date": "datetime64[us]"})

    def spans(self) -> pd.DataFrame:
        # Before a table's first day it knows only of survivors.
        known_from = min([self._tracked_from, *(start for _, start, _ in self._early)])
        rows = []
        starts: dict[str, pd.Timestamp] = {}
        for listing in self._listings:
            start, end = self._corrected(listing)
            rows.append((self._ticker(listing), max(start, known_from), end))
            for ticker in self._tickers_of(listing):
                starts[ticker] = min(start, starts.get(ticker, OPEN))
        for ticker, start, end in self._early:
            # Members with no filer number or sector still count among those that lack prices.
            until = min(end, self._tracked_from, starts.get(ticker, OPEN))
            rows.append((_without_prices(ticker, until), start, until))
        return _joined([row for row in rows if row[1] < row[2]])

    def _tickers_of(self, listing: Listing) -> list[str]:
        """Its own ticker and the later ones, any of which the other table may use for it."""
        return [listing.ticker, *(self._tickers_of(self._next[listing]) if listing in self._next else [])]

    def _corrected(self, listing: Listing) -> tuple[pd.Timestamp, pd.Timestamp]:
        """An approximate date is the day that the table noticed a change, at times months late."""
        start, end, seen = listing.start, listing.end, listing.first_seen
        # Some were listed for years before their stated entry. That is an error, unless the ticker changed hands.
        misdated = start > seen + SLACK and not any(
            other != listing and (other.filer == listing.filer or other.ticker == listing.ticker)
            for other in self._listings
        )
        if listing.start_is_exact and listing.end_is_exact and not misdated:
            return start, end
        for name in self._tickers_of(listing):
            for ticker, joined, left in self._early:
                if ticker == name and joined <= seen < left:
                    if misdated or not listing.start_is_exact:
                        start = min(start, joined)
                    return start, end if listing.end_is_exact or listing in self._next else min(end, left)
        return start, end


def _without_prices(ticker: str, end: pd.Timestamp) -> str:
    """A name that no vendor's prices can match."""
    return f"{ticker} (to {end.year})"


def _joined(spans: list[tuple[str, pd.Timestamp, pd.Timestamp]]) -> pd.DataFrame:
    """A ticker's spans that overlap or nearly meet become one."""
    rows: list[tuple[str, pd.Timestamp, pd.Timestamp]] = []
    for ticker, start, end in sorted(spans):
        if rows and rows[-1][0] == ticker and start <= rows[-1][2] + SLACK:
            rows[-1] = ticker, rows[-1][1], max(end, rows[-1][2])
        else:
            rows.append((ticker, start, end))
    table = pd.DataFrame(rows, columns=SPAN)
    return table.assign(end_date=table["end_date"].where(table["end_date"] < OPEN))
