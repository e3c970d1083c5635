"""Renamed stocks in a remote account's market, where the strategy may still know them by their former tickers."""

from collections.abc import Mapping, Sequence

import pandas as pd

from clustertrader.market.reading import as_priced
from clustertrader.market.reading.cells import ticker_key
from clustertrader.paper.remote.corporate_actions import affecting, renames_after
from clustertrader.paper.remote.state import STATE, SubAccountState, revisable_since
from clustertrader.paper.store.account_file import AccountFile
from clustertrader.paper.venues.venue import Venue


def present_names(file: AccountFile, venue: Venue, tickers: Sequence[str]) -> dict[str, str]:
    """For those of `tickers` that have been renamed."""
    state, clock = file.read(STATE, SubAccountState), venue.clock()
    known = {ticker_key(old): new for old, new in state.renames.items()} if state else {}
    announced = venue.corporate_actions(revisable_since(file, state.day if state else clock.today), clock.trading_day)
    made = [action for action in announced if action.day <= clock.today]
    renames = renames_after(known, affecting([*map(ticker_key, [*tickers, *known.values()])], made))
    return {ticker: renames[ticker_key(ticker)] for ticker in tickers if ticker_key(ticker) in renames}


def follow_market(file: AccountFile, renames: Mapping[str, str], tickers: pd.Index) -> None:
    """Once the market has a stock under another ticker or spelling, the signal's memory and the benchmark follow."""
    gone = [ticker for ticker in file.seen_columns().tickers if ticker not in tickers]
    present = as_priced([renames.get(ticker, ticker) for ticker in gone], tickers)
    if names := {old: new for old, new in zip(gone, present, strict=True) if new in tickers}:
        file.rename_in_signals(names)
