"""Each stock's last price, and the price at which it can trade."""

import numpy as np

from clustertrader.market.bars import HALT_LIMIT, Bar


class Marks:
    """The arrays are replaced, never changed, so a journal can keep them."""

    def __init__(self, stocks: int) -> None:
        self.prices = self.quotes = np.ones(stocks)
        """The last close that was believed, and the last that was quoted. 1 stands in until there is one."""
        self.idle = self.unquoted = np.full(stocks, HALT_LIMIT)
        """Sessions since each of the two."""
        self.all_priced = False

    def update(self, bar: Bar) -> None:
        were_all_priced = self.all_priced
        self.all_priced = bar.bars.priced_counts.item(bar.row) == len(self.prices)
        if self.all_priced:
            self.prices = self.quotes = bar.close
            if not were_all_priced:
                self.idle = self.unquoted = np.zeros(len(self.prices), int)
        else:
            self.prices, self.idle = _carried(self.prices, self.idle, bar.close)
            self.quotes, self.unquoted = _carried(self.quotes, self.unquoted, bar.quote)

    def split(self, ratios: np.ndarray) -> None:
        self.prices, self.quotes = self.prices / ratios, self.quotes / ratios


def _carried(last: np.ndarray, age: np.ndarray, today: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    missing = np.isnan(today)
    return np.where(missing, last, today), (age + 1) * missing


def fill_prices(fill: str, bar: Bar) -> np.ndarray:
    """Where waiting orders fill in a session; NaN for stocks that cannot trade.

    An open serves even if the day's close is not believed: that close comes too late to stop the order.
    """
    opens = bar.open if fill == "next-open" else None
    return bar.close if opens is None else np.where(np.minimum(opens, bar.quote) > 0, opens, bar.close)
