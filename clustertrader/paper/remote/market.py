"""A market of a remote venue's bars."""

from typing import Any

from clustertrader.errors import InputError, some
from clustertrader.market import Lookback, Market, load_market
from clustertrader.market.bars import HALT_LIMIT
from clustertrader.market.calendar import to_dates
from clustertrader.market.liquidity import LIQUIDITY_SESSIONS
from clustertrader.market.reading.cells import ticker_key
from clustertrader.market.screening.screen import MEMORY as SCREENING_SESSIONS
from clustertrader.market.universe import HISTORY_MONTHS
from clustertrader.paper.account_setup import Setup
from clustertrader.paper.price_source import PriceSource
from clustertrader.paper.remote.renames import present_names
from clustertrader.paper.store.account_file import AccountFile
from clustertrader.paper.venues.venue import Venue, VenueBars

FORMER_MEMBER_DAYS = 400
"""For so long after it left the index, a stock may still be held, and needs bars."""


def remote_market(
    file: AccountFile, setup: Setup, venue: Venue, source: PriceSource, history: Lookback, first: int, last: int
) -> Market:
    """Enough bars to decide on any day from `first`. Files give only the tickers and the tables."""
    tickers = needed = setup.tickers
    index, tables = setup.data.get("index"), setup.data
    if setup.sp500:
        sp500 = source.sp500()
        since, today = to_dates([first - FORMER_MEMBER_DAYS, last])
        tickers, needed = sp500.members(since, today), sp500.members(today, today)
        tables = {"sectors": sp500.sectors, "membership": sp500.membership, "allow_unmatched": True} | tables
    elif not tickers:
        described = source.load()
        tickers = needed = described.tickers[(described.close_values[-HALT_LIMIT:] > 0).any(axis=0)].tolist()
        index, tables = described.index_ticker, _tables_of(described)
    start = min(first, file.last_decision_day() or first) - _days_needed(history, setup.data.get("top") is not None)
    (close, opens, fields), replaced = _bars(file, venue, [*tickers, *([index] if index else [])], start, last)
    fields = {**fields, **setup.data.get("fields", {})}
    if close.empty:
        raise InputError(f"{venue.title} has no daily bars for any of the {len(tickers)} tickers.")
    if missing := sorted(set(needed) - set(close.columns) - replaced):
        source.notes.append(f"{venue.title} has no bars for {some(missing)}.")
    if index not in close.columns and (index or setup.data.get("index")):
        source.notes.append(f"The index is not among {venue.title}'s bars, so the mean of the stocks stands in for it.")
    index = index if index in close.columns else None
    bars = {"prices": close, "opens": opens, "index": index, "fields": fields, "calendar": venue.calendar}
    return load_market(**tables | bars)


def _tables_of(market: Market) -> dict[str, Any]:
    """The arguments of `load_market` that set other prices under the same tables."""
    sectors = None if market.sectors is None else market.sectors.to_dict()
    tables = {"sectors": sectors, "membership": market.membership, "factors": market.factors}
    return tables | {"top": market.top, "screen": market.screen, "allow_unmatched": True}


def _days_needed(history: Lookback, top: bool) -> int:
    """With these calendar days before it, a decision is the one that a backtest on all prices makes."""
    sessions = max(max(history.days, history.up_to) + SCREENING_SESSIONS, LIQUIDITY_SESSIONS + 1)
    return int(1.5 * sessions) + 31 * (history.months + HISTORY_MONTHS * top)


def _bars(file: AccountFile, venue: Venue, tickers: list[str], first: int, last: int) -> tuple[VenueBars, set[str]]:
    """A renamed stock keeps its place in `tickers`. Also gives the former tickers whose new one is there too."""
    renames, listed = present_names(file, venue, tickers), set(map(ticker_key, tickers))
    replaced = {old for old, new in renames.items() if ticker_key(new) in listed}
    names = {renames.get(ticker, ticker): ticker for ticker in tickers if ticker not in replaced}
    close, opens, fields = venue.bars(list(names), first, last)
    named = {name: table.rename(columns=names) for name, table in fields.items()}
    return VenueBars(close.rename(columns=names), opens.rename(columns=names), named), replaced
