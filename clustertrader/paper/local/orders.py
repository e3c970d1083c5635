"""The simulated venue's orders and fills, as records. The ledger itself knows only arrays of shares."""

from collections.abc import Iterable, Sequence

import numpy as np

from clustertrader.execution.journal import FillBatch
from clustertrader.execution.plan import split_orders
from clustertrader.paper.store.trades import Fill, Order


class LocalOrders:
    def __init__(self, tickers: Sequence[str]) -> None:
        self._tickers = tickers
        self._working: dict[int, Order] = {}
        self.touched: dict[str, Order] = {}
        """By id, the latest state of each order that was made or changed."""
        self.fills: list[Fill] = []

    @property
    def plan(self) -> str:
        return next((order.plan for order in self._working.values()), "")

    def sizes(self) -> tuple[np.ndarray, np.ndarray]:
        """The working orders' shares, and how many of them have filled."""
        ordered, filled = np.zeros((2, len(self._tickers)))
        for column, order in self._working.items():
            ordered[column], filled[column] = order.shares, order.filled
        return ordered, filled

    def resume(self, orders: Iterable[Order], ordered: np.ndarray, filled: np.ndarray) -> None:
        """Take up `orders` again as they stood at a checkpoint, in today's shares."""
        columns = {ticker: column for column, ticker in enumerate(self._tickers)}
        for order in orders:
            column = columns.get(order.ticker)
            if column is None or not ordered[column]:
                continue
            if column in self._working:  # a rename has joined two
                self._end(column, "canceled")
            shares, done = float(ordered[column]), float(filled[column])
            order = _rescaled(order, abs(shares / order.shares))._replace(shares=shares, filled=done)
            self._put(column, order._replace(status="new", live=True, price=order.price if done else 0.0))

    def split(self, ratios: np.ndarray) -> None:
        for column, order in list(self._working.items()):
            self._put(column, _rescaled(order, float(ratios[column])))

    def replace(self, plan: str, day: int, sizes: np.ndarray, held: np.ndarray, prices: np.ndarray) -> None:
        """Cancel what is still working, and order `sizes`."""
        for column in list(self._working):
            self._end(column, "canceled")
        columns = np.flatnonzero(sizes)
        details = (values[columns].tolist() for values in (sizes, split_orders(sizes, held)[1] != 0, prices))
        for column, size, adds, price in zip(columns.tolist(), *details, strict=True):
            ticker = self._tickers[column]
            self._put(column, Order(f"{plan}-{ticker}", plan, day, ticker, size, adds, "new", reference=price))

    def take(self, batches: Iterable[FillBatch], pending: np.ndarray) -> list[Fill]:
        """Book the ledger's new fills, and end the orders that it no longer has `pending`."""
        fills = []
        for batch in batches:
            columns = np.flatnonzero(batch.sizes)
            details = (values[columns].tolist() for values in (batch.sizes, batch.prices, batch.fees))
            for column, size, price, fee in zip(columns.tolist(), *details, strict=True):
                order = self._working.get(column) if batch.kind == "trade" else None
                plan = order.plan if order else ""
                fills.append(Fill(batch.day, plan, self._tickers[column], size, price, fee, batch.kind))
                if order:
                    filled = order.filled + size
                    mean = (order.filled * order.price + size * price) / filled if order.filled and filled else price
                    self._put(column, order._replace(filled=filled, price=mean))
        for column, order in list(self._working.items()):
            if not pending[column]:
                whole = abs(order.filled / order.shares - 1) < 1e-9
                self._end(column, "filled" if whole else "partially_filled" if order.filled else "expired")
        self.fills += fills
        return fills

    def _put(self, column: int, order: Order) -> None:
        self._working[column] = self.touched[order.id] = order

    def _end(self, column: int, status: str) -> None:
        order = self._working.pop(column)
        self.touched[order.id] = order._replace(status=status, live=False)


def _rescaled(order: Order, ratio: float) -> Order:
    shares, filled = order.shares * ratio, order.filled * ratio
    return order._replace(shares=shares, filled=filled, price=order.price / ratio, reference=order.reference / ratio)
