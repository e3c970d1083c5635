"""Each stock's last price, and the price at which it can trade."""

import numpy as np

from clustertrader.market.bars import HALT_LIMIT, Bar


class Marks:
    """The arrays are replaced, never changed, so a journal can keep them."""

    def __init__(self, stocks: int) -> None:
        self.prices = np.ones(stocks)
        """The last close; 1 stands in until there is one."""
        self.idle = np.full(stocks, HALT_LIMIT)
        """Sessions since the last close."""
        self.all_priced = False
        self._none_idle = np.zeros(stocks, int)

    def update(self, bar: Bar) -> None:
        self.all_priced = bar.bars.priced_counts.item(bar.row) == len(self.prices)
        if self.all_priced:
            self.prices, self.idle = bar.close, self._none_idle
        else:
            missing = np.isnan(bar.close)
            self.prices, self.idle = np.where(missing, self.prices, bar.close), (self.idle + 1) * missing
            for column in np.flatnonzero(self.idle == HALT_LIMIT):  # a last crash is booked, believed or not
                quotes = bar.bars.quotes[max(0, bar.row + 1 - HALT_LIMIT) : bar.row + 1, column]
                self.prices[column] = [self.prices[column], *quotes[quotes > 0]][-1]


def fill_prices(fill: str, bar: Bar) -> np.ndarray:
    """Where waiting orders fill in a session; NaN for stocks that cannot trade."""
    opens = bar.open if fill == "next-open" else None
    return bar.close if opens is None else np.where((opens > 0) & (bar.close > 0), opens, bar.close)
