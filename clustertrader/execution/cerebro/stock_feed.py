"""A fast feed for one stock, and a helper that adds a whole table of them."""

from typing import Any

import backtrader as bt
import numpy as np

from clustertrader.collector import collector_paused
from clustertrader.execution.cerebro.array_feed import ArrayFeed
from clustertrader.market import Market
from clustertrader.market.calendar import EPOCH_ORDINAL

LINES = ("open", "high", "low", "volume")
MOST_PLOTTED = 8


class StockFeed(ArrayFeed):
    """Daily bars from ``dataname``: a `Market`, or anything that it reads, with `ticker` picking the stock.

    Days without a close have no bar. Without opens a bar opens at its close, so orders fill at the next close.
    Without a high and a low they are those of its open and close, and an unknown volume is 0.

    Examples
    --------
    >>> import clustertrader as ct
    >>> feed = bt.Cerebro().adddata(StockFeed(dataname=ct.synthetic_market(5, 1), ticker="SYN0001"), name="SYN0001")
    """

    params = (("ticker", None),)

    def arrays(self) -> dict[str, np.ndarray]:
        market = self.p.dataname if isinstance(self.p.dataname, Market) else Market(self.p.dataname)
        only = len(market.tickers) == 1 and self.p.ticker is None
        column = 0 if only else market.tickers.get_loc(self.p.ticker or self._name)
        rows = np.flatnonzero(market.bars.quotes[:, column] > 0)
        close = market.bars.quotes[rows, column]
        given = {name: market.bars.fields[name][rows, column] for name in LINES if name in market.bars.fields}
        opens, high, low, volume = (given.get(name, np.full(len(rows), np.nan)) for name in LINES)
        self.has_range, self.has_volume = bool((high > low).any()), bool((volume > 0).any())
        opens = np.where(opens > 0, opens, close)
        return {
            "datetime": market.days[rows] + EPOCH_ORDINAL,
            "open": opens,
            "high": np.fmax(high, np.maximum(opens, close)),
            "low": np.fmin(low, np.minimum(opens, close)),
            "close": close,
            "volume": np.nan_to_num(volume),  # backtrader cannot plot NaN
        }


def add_feeds(cerebro: bt.Cerebro, close: Any, open: Any = None, **feed_options: Any) -> list[StockFeed]:
    """Add a named `StockFeed` for each stock of a `Market`, a DataFrame or a file.

    `cerebro.plot()` draws the stocks only if they are few, or with ``plot=True``.

    Examples
    --------
    >>> import clustertrader as ct
    >>> len(add_feeds(bt.Cerebro(), ct.synthetic_market(5, 1)))
    5
    """
    market = close if isinstance(close, Market) else Market(close, open)
    priced = market.tickers[(market.bars.quotes > 0).any(axis=0)]
    feed_options.setdefault("plot", len(priced) <= MOST_PLOTTED)
    with collector_paused():
        return [cerebro.adddata(StockFeed(dataname=market, ticker=name, **feed_options), name=name) for name in priced]
