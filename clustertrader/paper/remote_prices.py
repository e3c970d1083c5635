"""A market of a remote venue's bars."""

from typing import Any

from clustertrader.errors import InputError, some
from clustertrader.market import Lookback, Market, load_market
from clustertrader.market.bars import HALT_LIMIT
from clustertrader.market.calendar import to_dates
from clustertrader.paper.prices import PriceSource
from clustertrader.paper.setup import Setup
from clustertrader.paper.store import AccountFile
from clustertrader.paper.venues.venue import Venue

FORMER_MEMBER_DAYS = 400
"""For so long after it left the index, a stock may still be held, and needs bars."""


def remote_market(
    file: AccountFile, setup: Setup, venue: Venue, source: PriceSource, history: Lookback, first: int, last: int
) -> Market:
    """Enough bars to decide on any day from `first`. Files give only the tickers and the tables."""
    described, tickers, index = None, setup.tickers, setup.data.get("index")
    needed, tables = tickers, dict[str, Any]()
    if setup.sp500:
        sp500 = source.sp500()
        since, today = to_dates([first - FORMER_MEMBER_DAYS, last])
        tickers, needed = sp500.members(since, today), sp500.members(today, today)
        tables = {"sectors": sp500.sectors, "membership": sp500.membership, "allow_unmatched": True}
    elif not tickers:
        described = source.load()
        tickers = needed = described.tickers[(described.close_values[-HALT_LIMIT:] > 0).any(axis=0)].tolist()
        index = described.index_ticker
    start = first - int(1.5 * max(history.days, history.up_to)) - 31 * history.months - 45
    close, opens, _ = venue.bars([*tickers, *([index] if index else [])], start, last)
    if close.empty:
        raise InputError(f"{venue.title} has no daily bars for any of the {len(tickers)} tickers.")
    if missing := sorted(set(needed) - set(close.columns)):
        source.notes.append(f"{venue.title} has no bars for {some(missing)}.")
    if index not in close.columns and (index or setup.data.get("index")):
        source.notes.append(f"The index is not among {venue.title}'s bars, so the mean of the stocks stands in for it.")
    index = index if index in close.columns else None
    if described is not None:
        return source.rebuilt(described, close, opens, index, venue.calendar)
    bars: dict[str, Any] = {"prices": close, "opens": opens, "index": index, "calendar": venue.calendar}
    return load_market(**tables | setup.data | bars)
