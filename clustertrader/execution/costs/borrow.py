"""The cost of holding shorts."""

import numpy as np

from clustertrader.execution.terms import Terms
from clustertrader.market.bars import Bar


def borrow_rates(terms: Terms, bar: Bar) -> np.ndarray | float:
    """For the night after `bar`, as a share of short value: one rate, or one for each ticker."""
    return terms.borrow_bps / 1e4 / bar.bars.sessions.per_year
