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


def missed_rates(terms: Terms, bar: Bar, reopening: np.ndarray, idle: np.ndarray) -> np.ndarray:
    """For the stocks that are `reopening` after `idle` sessions, the sum of the rates since they were settled."""
    rates = np.zeros(len(idle))
    for column in np.flatnonzero(reopening).tolist():
        first = max(bar.row - int(idle[column]), 0)
        unquoted = np.isnan(bar.bars.quotes[first : bar.row, column])
        settled = first + int(np.convolve(unquoted, np.ones(HALT_LIMIT)).argmax())  # the end of the first full run
        for row in range(settled, bar.row):
            rates[column] += np.broadcast_to(borrow_rates(terms, Bar(bar.bars, row)), idle.shape)[column]
    return rates
