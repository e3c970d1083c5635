"""The fast path: one feed whose bars are whole cross-sections, and a broker that fills baskets."""

from collections.abc import Callable
from typing import Any

import backtrader as bt
import numpy as np

from clustertrader.errors import InputError
from clustertrader.execution.cerebro.array_feed import EPOCH_ORDINAL, ArrayFeed
from clustertrader.execution.ledger import Desk, Ledger, Terms
from clustertrader.execution.plan import OrderRules
from clustertrader.market import Market


class PanelFeed(ArrayFeed):
    """The sessions of ``dataname``, a `Market`. Only the dates pass through backtrader's lines.

    With `rows`, only those sessions are bars. The books are still kept on the sessions between them.
    """

    params = (("rows", slice(None)),)

    def arrays(self) -> dict[str, np.ndarray]:
        return {"datetime": self.p.dataname.days[self.p.rows] + EPOCH_ORDINAL}


class BasketBroker(bt.BrokerBase):
    """A broker that takes a clustertrader strategy's target weights whole, not order by order."""

    _on_session: Callable[[], None] | None = None

    def open_desk(self, market: Market, rules: OrderRules) -> Desk:
        raise NotImplementedError

    def connect(self, market: Market, rules: OrderRules, on_session: Callable[[], None]) -> Desk:
        """Serve one strategy. `on_session` is called on each bar, before analyzers read the value."""
        if self._on_session is not None:
            raise InputError(f"{type(self).__name__} serves one strategy at a time.")
        self._on_session = on_session
        return self.open_desk(market, rules)

    def next(self) -> None:
        if self._on_session is not None:
            self._on_session()

    def stop(self) -> None:
        self._on_session = None

    def get_notification(self) -> None:
        return None

    def buy(self, *args: Any, **kwargs: Any) -> None:
        raise InputError(f"{type(self).__name__} trades clustertrader's target weights, not single orders.")

    sell = buy


class PanelBroker(BasketBroker):
    """A simulated account that fills a basket with array arithmetic."""

    params = (
        ("cash", 1_000_000.0),
        ("fill", "next-open"),
        ("cost_bps", 5.0),
        ("borrow_bps", 50.0),
        ("risk_free", 0.0),
        ("delisting_return", 0.0),
    )

    SETTINGS = tuple(name for name, _ in params)

    def init(self) -> None:
        super().init()
        self.startingcash = self.p.cash
        self.ledger = Ledger(0, self.p.cash, Terms(), OrderRules())

    def open_desk(self, market: Market, rules: OrderRules) -> Ledger:
        given = {name: getattr(self.p, name) for name in Terms._fields if hasattr(self.p, name)}
        terms = Terms(**given, sessions_per_year=market.sessions_per_year)
        self.ledger = Ledger(len(market.tickers), self.p.cash, terms, rules)
        return self.ledger

    def setcash(self, cash: float) -> None:
        self.p.cash = cash
        self.init()

    def getcash(self) -> float:
        return self.ledger.cash

    def getvalue(self, datas: Any = None, **kinds: Any) -> float:
        return self.ledger.equity

    def get_fundvalue(self) -> float:
        return self.ledger.equity

    set_cash, get_cash, get_value = setcash, getcash, getvalue
    fundvalue = property(get_fundvalue)
