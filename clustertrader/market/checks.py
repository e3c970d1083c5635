"""What looks wrong in prices: gaps, stale runs and suspicious moves."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from clustertrader.market.bars import HALT_LIMIT
from clustertrader.market.calendar import to_dates, to_days
from clustertrader.market.data import MarketData
from clustertrader.market.findings import Finding
from clustertrader.market.gaps import cells, runs_of
from clustertrader.market.screening.closes import split_ratio
from clustertrader.market.screening.opens import stray_opens

JUMP = 1 / 0.6
"""A close more than this many times its predecessor, or less than its inverse, is suspect."""
_SMALLEST_SPLIT = 1.47  # 3-for-2, less a day's move
STALE_RUN = 10
ACTIONS = {"undone": "set aside", "stray open": "set aside", "stood": "booked", "split": "adjusted"}
COLUMNS = ["date", "ticker", "kind", "move", "action", "settled"]
BLOCK_STOCKS = 250  # so that the working copies of the prices stay small


def suspect_prices(market: MarketData) -> pd.DataFrame:
    """`date`, `ticker`, `kind` and `move` of each price that may be an error. Real crashes show up too.

    `action` is what became of it on the date `settled`: set aside, booked or adjusted. Or else it is still
    unconfirmed, or the stock's last price before a long halt or its end.
    """
    findings = market.bars.findings
    held = [
        (found.day, found.ticker, _kind(found.move, found.outcome), found.move, _action(found, market), found.end)
        for found in findings
    ]
    settled = {(found.end, found.ticker) for found in findings if found.outcome != "stray open"}
    believed = [
        (day, ticker, kind, move, "booked", day)
        for day, ticker, kind, move in _believed_suspects(market)
        if (day, ticker) not in settled
    ]
    table = pd.DataFrame(held + believed, columns=COLUMNS).astype({"move": float})
    table["date"], table["settled"] = to_dates(table["date"]), to_dates(table["settled"])
    return table.sort_values(["date", "ticker"], ignore_index=True)


def _action(found: Finding, market: MarketData) -> str:
    is_old = market.sessions.between(found.end, market.days[-1]) >= HALT_LIMIT
    return ACTIONS.get(found.outcome) or ("last price" if is_old else "unconfirmed")


def _kind(move: float, outcome: str) -> str:
    if outcome in ("stray open", "undone"):
        return "spike" if outcome == "undone" else outcome
    return "unadjusted split" if outcome == "split" or _is_split(1 + move) else "jump"


def _is_split(ratio: float) -> bool:
    # Honest moves of a third are common, so 3-for-2 must fit closely.
    return split_ratio(ratio) is not None or abs(max(ratio, 1 / ratio) / 1.5 - 1) < 0.015


def _believed_suspects(market: MarketData) -> Iterator[tuple[int, str, str, float]]:
    """The day, ticker, kind and move of the large moves in the prices that are traded on."""
    days, opens = market.days.tolist(), market.open_values
    for first in range(0, len(market.tickers), BLOCK_STOCKS):
        block, tickers = np.s_[:, first : first + BLOCK_STOCKS], market.tickers[first : first + BLOCK_STOCKS]
        close = market.close_values[block]
        last = pd.DataFrame(close).ffill().to_numpy() if np.isnan(close).any() else close
        ratios = close[1:] / last[:-1]
        for row, column in zip(*cells((ratios > _SMALLEST_SPLIT) | (ratios < 1 / _SMALLEST_SPLIT)), strict=True):
            ratio = ratios[row, column]
            undone = (np.abs(ratio * ratios[max(row - 1, 0) : row + 2, column] - 1) < 0.1).any()
            kind = _kind(ratio - 1, "undone" if undone else "stood")
            if kind != "jump" or max(ratio, 1 / ratio) > JUMP:
                yield days[row + 1], tickers[column], kind, ratio - 1
        if opens is not None and market.bars.screening is None:
            for row, column in zip(*stray_opens(opens[block], close, close), strict=True):
                yield days[row], tickers[column], "stray open", opens[block][row, column] / last[row - 1, column] - 1


def missing_days(market: MarketData, table: pd.DataFrame | pd.Series) -> pd.DatetimeIndex:
    """The sessions after the first for which an index or a factor table has no row."""
    return market.dates[1:][~np.isin(market.days[1:], to_days(table.dropna().index))]


def _longest_first(market: MarketData, columns: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> pd.DataFrame:
    table = pd.DataFrame({"ticker": market.tickers[columns], "from": market.dates[starts], "sessions": lengths})
    return table.sort_values("sessions", ascending=False, kind="stable", ignore_index=True)


def gaps(market: MarketData) -> pd.DataFrame:
    """Runs of missing closes between a stock's first and last, longest first."""
    columns, starts, lengths = runs_of(np.isnan(market.bars.quotes))
    inner = (starts > 0) & (starts + lengths < len(market.days))
    return _longest_first(market, columns[inner], starts[inner], lengths[inner])


def stale_runs(market: MarketData) -> pd.DataFrame:
    """Runs of `STALE_RUN` or more unchanged closes, longest first."""
    quotes = market.bars.quotes
    columns, starts, lengths = runs_of(quotes[1:] == quotes[:-1])
    long = lengths >= STALE_RUN
    return _longest_first(market, columns[long], starts[long] + 1, lengths[long])
