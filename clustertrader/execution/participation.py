"""The limit on how much of a day's trading one account can be."""

import numpy as np

from clustertrader.execution.terms import Terms
from clustertrader.market.bars import Bar


def most_traded(terms: Terms, known: Bar) -> np.ndarray | None:
    """The money that one session can fill in each stock, infinite where that is unknown; None without a limit."""
    liquidity = None if terms.max_participation is None else known.liquidity
    if liquidity is None:
        return None
    return np.where(np.isnan(liquidity.traded_value), np.inf, liquidity.traded_value * terms.max_participation)
