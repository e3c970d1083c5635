"""A fast feed for one stock, and a helper that adds a whole table of them."""

from typing import Any

import backtrader as bt
import numpy as np

from clustertrader.execution.cerebro.array_feed import ArrayFeed
from clustertrader.market import Market
from clustertrader.market.calendar import EPOCH_ORDINAL


class StockFeed(ArrayFeed):
    """Daily bars from ``dataname``: a `Market`, or anything that it reads, with `ticker` picking the stock.

    Days without a close have no bar. Without opens a bar opens at its close, so orders fill at the next
    close. A bar's high and low are those of its open and close, and it has no volume.
    """

    params = (("ticker", None),)

    def arrays(self) -> dict[str, np.ndarray]:
        market = self.p.dataname if isinstance(self.p.dataname, Market) else Market(self.p.dataname)
        only = len(market.tickers) == 1 and self.p.ticker is None
        column = 0 if only else market.tickers.get_loc(self.p.ticker or self._name)
        rows = np.flatnonzero(market.close_values[:, column] > 0)
        opens = close = market.close_values[rows, column]
        if market.open_values is not None:
            opens = np.where(market.open_values[rows, column] > 0, market.open_values[rows, column], close)
        high, low = np.maximum(opens, close), np.minimum(opens, close)
        return {"datetime": market.days[rows] + EPOCH_ORDINAL, "open": opens, "high": high, "low": low, "close": close}


def add_feeds(cerebro: bt.Cerebro, close: Any, open: Any = None, **feed_options: Any) -> list[StockFeed]:
    """Add a named `StockFeed` for each stock of a `Market`, a DataFrame or a file."""
    market = close if isinstance(close, Market) else Market(close, open)
    priced = market.tickers[(market.close_values > 0).any(axis=0)]
    return [cerebro.adddata(StockFeed(dataname=market, ticker=name, **feed_options), name=name) for name in priced]
