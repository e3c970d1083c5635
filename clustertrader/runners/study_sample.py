"""The dates and stocks that a study of clusters or states can use."""

import numpy as np

from clustertrader.errors import InputError, some
from clustertrader.market import Lookback, Market, Window
from clustertrader.market.calendar import to_day, to_text

MIN_STOCKS = 4


def usable_stocks(window: Window) -> int:
    return int(np.count_nonzero(~window.stale))


def rows_from(market: Market, start: str | None) -> np.ndarray:
    rows = market.full_rows if start is None else market.full_rows[market.days[market.full_rows] >= to_day(start)]
    if not len(rows):
        raise InputError(f"There are no prices from `start={start}` on: they end on {to_text(market.days[-1])}.")
    return rows


def whole_period_of(market: Market, start: str | None) -> tuple[Lookback, int]:
    rows = rows_from(market, start)
    if len(rows) < 5:
        raise InputError(f"Too little history: the period has {len(rows)} sessions.")
    lookback = Lookback(days=len(rows) - 1)
    usable = usable_stocks(Window(market, rows[-1], lookback))
    if usable < MIN_STOCKS:
        raise InputError(
            f"Too few stocks: {usable} have 95% of the period's closes, and {MIN_STOCKS} are needed. See `start=`."
        )
    return lookback, int(rows[-1])


def left_out_notes(market: Market, columns: np.ndarray) -> list[str]:
    names = market.tickers.delete(columns).tolist()
    cause = "for missing, stale or illiquid prices or as outside the universe"
    return [f"Left out at the last date, {cause}: {len(names)} stocks ({some(names)})."] if names else []
