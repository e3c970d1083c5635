"""The suspect prices that a run met, and what they did to it."""

import numpy as np
import pandas as pd

from clustertrader.errors import some
from clustertrader.market.calendar import to_days
from clustertrader.market.checks import suspect_prices
from clustertrader.market.data import MarketData
from clustertrader.results.statement import Statement

FAR = 0.1
_DONE = {
    "booked": "Large moves in stocks held were booked as real, though bad prices look the same",
    "last price": "Large moves were the last prices of stocks held, and were booked as real",
    "adjusted": "Jumps were taken for splits that the file lacks, and moved no money",
    "set aside": "Bad prices of stocks held were set aside, and neither traded at nor booked",
}


def held_suspects(period: MarketData, statement: Statement) -> pd.DataFrame:
    """`suspect_prices` of stocks held or traded. `effect` is the stock's part in the return of the day `settled`.

    It is 0 for a price that was never booked, and NaN for a last price, which a later settlement books.
    """
    found = suspect_prices(period)
    columns = period.tickers.get_indexer(found["ticker"])
    quoted, settled = (statement.effects(to_days(found[day]), columns) for day in ("date", "settled"))
    booked, last = found["action"] == "booked", found["action"] == "last price"
    found["effect"] = np.select([booked, last], [np.nan_to_num(settled), np.nan], 0.0)
    return found[~(np.isnan(quoted) & np.isnan(settled))].reset_index(drop=True)


def price_notes(suspects: pd.DataFrame, period: MarketData, statement: Statement) -> list[str]:
    """No effects are added up: a spike's two days do not cancel, and would claim a gain that nobody made."""
    notes = _unconfirmed(period, statement)
    sizes = pd.DataFrame({"effect": suspects["effect"].abs(), "move": np.log1p(suspects["move"]).abs()})
    suspects = suspects.loc[sizes.sort_values(["effect", "move"], ascending=False).index]
    for action, done in _DONE.items():
        listed = [
            f"{row.ticker} {row.date:%Y-%m-%d} ({row.move:+.0%}, {row.kind}"
            + (f"?, {row.effect:+.2%} of equity that day)" if action == "booked" and row.kind != "spike" else ")")
            for row in suspects[suspects["action"] == action].itertuples()
        ]
        if listed:
            notes.append(f"{done}: {some(listed, 3)}.")
    return notes


def _unconfirmed(period: MarketData, statement: Statement) -> list[str]:
    """Holdings whose last quote, held back or without trades, is far from the price that they are valued at."""
    last, listed = statement.journal.sessions[-1], []
    for column in np.flatnonzero((last.shares != 0) & np.isnan(period.close_values[-1])):
        quotes = period.bars.quotes[:, column]
        rows = np.flatnonzero(quotes > 0)
        if len(rows) and abs(move := quotes[rows[-1]] / last.marks[column] - 1) > FAR:
            change = last.shares[column] * last.marks[column] * move / (abs(last.equity) or 1)
            listed.append(f"{period.tickers[column]} ({move:+.0%}, {change:+.2%} of equity if it stands)")
    return [f"Moves still unconfirmed at the end are not in these figures: {some(listed)}."] if listed else []
