"""The cost of holding shorts."""

import numpy as np

from clustertrader.execution.terms import Terms
from clustertrader.market.bars import HALT_LIMIT, Bar


def borrow_rates(terms: Terms, bar: Bar) -> np.ndarray | float:
    """For the night after `bar`, as a share of short value: one rate, or one for each ticker."""
    by_stock = bar.field("borrow_bps")
    yearly = terms.borrow_bps if by_stock is None else np.where(np.isfinite(by_stock), by_stock, terms.borrow_bps)
    return yearly / (1e4 * bar.bars.sessions.per_year)


def unshortable(bar: Bar) -> np.ndarray | None:
    """The stocks whose `borrow_bps` is infinite; None without that field."""
    by_stock = bar.field("borrow_bps")
    return None if by_stock is None else np.isinf(by_stock)


def missed_rate(terms: Terms, bar: Bar, column: int, idle: int) -> float:
    """The rates of all the nights since a short was settled, in a stock that reopens after `idle` sessions."""
    first = max(bar.row - idle, 0)
    unquoted = np.isnan(bar.bars.quotes[first : bar.row, column])
    settled = first + int(np.convolve(unquoted, np.ones(HALT_LIMIT)).argmax())  # the end of the first full run
    nights = (borrow_rates(terms, Bar(bar.bars, row)) for row in range(settled, bar.row))
    return float(sum(np.broadcast_to(rates, bar.close.shape)[column] for rates in nights))
