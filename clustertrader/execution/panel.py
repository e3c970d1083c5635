"""The fast path: one feed whose bars are whole cross-sections, and a broker that fills baskets."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import backtrader as bt
import numpy as np

from clustertrader.errors import InputError
from clustertrader.execution.cerebro.array_feed import ArrayFeed
from clustertrader.execution.cerebro.internals import parameter_names
from clustertrader.execution.desk import Desk
from clustertrader.execution.ledger import Ledger
from clustertrader.execution.terms import Terms
from clustertrader.market import Market
from clustertrader.market.calendar import EPOCH_ORDINAL
from clustertrader.parameters import defaults_of, reject_unknown


class PanelFeed(ArrayFeed):
    """The sessions of ``dataname``, a `Market`. Only the dates pass through backtrader's lines, with an
    equal-weight index for `cerebro.plot()` to draw.
    """

    def arrays(self) -> dict[str, np.ndarray]:
        market = self.p.dataname
        growth = market.close_values[1:] / market.close_values[:-1]
        priced = growth > 0
        mean = np.sum(growth, axis=1, where=priced) / np.maximum(np.count_nonzero(priced, axis=1), 1)
        levels = np.cumprod(np.append(100, np.where(mean > 0, mean, 1)))
        prices = dict.fromkeys(("open", "high", "low", "close"), levels)
        return {"datetime": market.days + EPOCH_ORDINAL, **prices, "volume": 0 * levels}


class StopsFeed(PanelFeed):
    """For a runner's own Cerebro: the dates of `rows`, and no other line. The accounts are still kept in between."""

    params = (("rows", slice(None)),)

    def arrays(self) -> dict[str, np.ndarray]:
        return {"datetime": self.p.dataname.days[self.p.rows] + EPOCH_ORDINAL}


class BasketBroker(bt.BrokerBase):
    """A broker that takes a clustertrader strategy's target weights whole, not order by order."""

    _on_session: Callable[[], None] | None = None

    def open_desk(self, market: Market, changed: Mapping[str, Any], band: float) -> Desk:
        raise NotImplementedError

    def connect(self, market: Market, changed: Mapping[str, Any], band: float, on_session: Callable[[], None]) -> Desk:
        """Serve one strategy. `changed` holds the terms that it sets itself.

        `on_session` is called on each bar, before analyzers read the value.
        """
        if self._on_session is not None:
            raise InputError(f"{type(self).__name__} serves one strategy at a time.")
        self._on_session = on_session
        return self.open_desk(market, changed, band)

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

    def setcommission(self, *args: Any, **kwargs: Any) -> None:
        raise InputError(f"{type(self).__name__} takes its costs as parameters, such as cost_bps, not as a scheme.")

    addcommissioninfo = setcommission


class PanelBroker(BasketBroker):
    """A simulated account that fills a basket with array arithmetic. Its parameters are those of `Terms`.

    Examples
    --------
    >>> cerebro = bt.Cerebro()
    >>> cerebro.broker = PanelBroker(cash=1e6, fill="next-open", cost_bps=5)
    """

    params = tuple(defaults_of(Terms).items())

    def __init__(self, **unknown: Any) -> None:
        reject_unknown(unknown, parameter_names(self), f"parameter of {type(self).__name__}")
        super().__init__()

    def init(self) -> None:
        super().init()
        self.startingcash = self.p.cash
        self.ledger: Ledger | None = None
        self.terms = Terms(**{name: getattr(self.p, name) for name in defaults_of(Terms)})

    def open_desk(self, market: Market, changed: Mapping[str, Any], band: float) -> Ledger:
        self.ledger = Ledger(market, replace(self.terms, **changed), band)
        return self.ledger

    def setcash(self, cash: float) -> None:
        self.p.cash = cash
        self.init()

    def getcash(self) -> float:
        return self.ledger.cash if self.ledger else self.terms.cash

    def getvalue(self, datas: Any = None, **kinds: Any) -> float:
        return self.ledger.equity if self.ledger else self.terms.cash

    set_cash, get_cash, get_value, get_fundvalue = setcash, getcash, getvalue, getvalue
    fundvalue = property(getvalue)
