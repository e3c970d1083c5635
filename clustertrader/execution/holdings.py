"""What a step may know of the account."""

from collections.abc import Sequence

import numpy as np

from clustertrader.execution.costs.basket import fees_by_stock, price_basket
from clustertrader.execution.costs.borrow import borrow_rates, unshortable
from clustertrader.execution.costs.cost import Cost
from clustertrader.execution.participation import most_traded
from clustertrader.execution.terms import Terms
from clustertrader.market.bars import Bar


class Holdings:
    """The account at the decision close. Arrays are along `window.all_tickers`, in shares of equity."""

    def __init__(
        self, equity: float, shares: np.ndarray, prices: np.ndarray, terms: Terms, costs: Sequence[Cost], bar: Bar
    ) -> None:
        self.equity, self.terms = equity, terms
        self.weights: np.ndarray = shares * prices / equity
        self._prices, self._costs, self._bar = prices, costs, bar

    def trading_costs(self, trades: np.ndarray) -> np.ndarray:
        """What the account's own costs would charge for each of these changes of weight."""
        sizes = trades * self.equity / self._prices
        paid = price_basket(self._costs, self._prices, self._bar, sizes).paid
        return fees_by_stock(paid, sizes, self._prices) / self.equity

    @property
    def borrow_rates(self) -> np.ndarray:
        """What a short costs for one session, as a share of its value."""
        return np.broadcast_to(borrow_rates(self.terms, self._bar), self.weights.shape)

    @property
    def shortable(self) -> np.ndarray:
        banned = unshortable(self._bar)
        return np.ones(len(self.weights), bool) if banned is None else ~banned

    @property
    def max_trades(self) -> np.ndarray:
        """The most that one session can fill; infinite where there is no limit."""
        most = most_traded(self.terms, self._bar)
        return np.full(len(self.weights), np.inf) if most is None else most / self.equity
