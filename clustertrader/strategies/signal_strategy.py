"""The one backtrader strategy: on each bar, ask the signal, and hand its weights to the broker."""

import datetime
import warnings
from typing import Any

import backtrader as bt

from clustertrader.errors import InputError
from clustertrader.execution.cerebro.back_broker import BackBrokerLedger
from clustertrader.execution.cerebro.cursor import BarCursor, FeedCursor
from clustertrader.execution.cerebro.many_feeds import ManyFeedStrategy
from clustertrader.execution.ledger import Desk, Terms
from clustertrader.execution.panel import BasketBroker, PanelFeed
from clustertrader.market.calendar import to_text
from clustertrader.parameters import defaults_of, reject_unknown
from clustertrader.signals import Signal, make_signal
from clustertrader.strategies.options import StrategyOptions

TABLES = ("sectors", "membership", "factors", "calendar", "index")


class SignalStrategy(ManyFeedStrategy):
    """Trades any signal, given as an object or a SPEC, on every feed but the one that `index` names.

    It takes the parameters of `StrategyOptions`, and the tables of `Market`. On backtrader's broker
    the commission scheme sets the costs, and `borrow_bps` and `risk_free` come on top.
    Runners pass `market`, whose prices the feeds repeat, and a ready `decider`.
    """

    params = (
        *defaults_of(StrategyOptions).items(),
        *((name, None) for name in ("signal", *TABLES, "market", "decider")),
    )

    def __init__(self, **others: Any) -> None:
        self.options = StrategyOptions(**{name: getattr(self.p, name) for name in defaults_of(StrategyOptions)})
        self.decider = self.p.decider or self.options.decider(self.make_signal(others))
        self._timer = None
        self._session_begun = False

    def make_signal(self, others: dict[str, Any]) -> Signal:
        reject_unknown(others, self.p._getkeys(), f"parameter of {type(self).__name__}")
        return make_signal(self.p.signal)

    def start(self) -> None:
        market = self.data.p.dataname if isinstance(self.data, PanelFeed) else self.p.market
        if market is None:
            tables = {name: getattr(self.p, name) for name in TABLES}
            self.cursor: BarCursor = FeedCursor(self.datas, self.cerebro._dopreload, **tables)
        else:
            self.cursor = BarCursor(market, self.datas)
        self.desk = self._open_desk()
        # No user's code runs in a runner's own Cerebro, and our brokers send no notices.
        self._unobserved = self.p.decider is not None and isinstance(self.broker, BasketBroker)

    def _open_desk(self) -> Desk:
        broker, options, market = self.broker, self.options, self.cursor.market
        if isinstance(broker, BasketBroker):
            return broker.connect(market, options.order_rules, self._begin_session)
        if not isinstance(broker, bt.brokers.BackBroker):
            raise InputError(
                f"{type(broker).__name__} could be a live-money account. These strategies run only on "
                "backtrader's simulated broker and on clustertrader's own."
            )
        if isinstance(self.data, PanelFeed):
            raise InputError("A PanelFeed needs a PanelBroker: cerebro.broker = PanelBroker().")
        # A cheating timer runs after the bar is loaded and before the broker, with no setting to change.
        self._timer = self.add_timer(when=datetime.time.min, cheat=True)
        terms = Terms(
            fill="same-close" if broker.p.coc else "next-open",
            borrow_bps=options.borrow_bps,
            risk_free=options.risk_free,
            delisting_return=options.delisting_return,
            sessions_per_year=market.sessions_per_year,
        )
        return BackBrokerLedger(self, market.tickers, terms, options.order_rules)

    def notify_timer(self, timer: Any, when: datetime.datetime, *args: Any, **kwargs: Any) -> None:
        if timer is self._timer:
            self._begin_session()

    def _begin_session(self) -> None:
        cursor = self.cursor
        cursor.advance()
        self.desk.begin_session(cursor.day, cursor.close, cursor.opens)
        while cursor.behind:
            self.desk.end_session()
            cursor.advance()
            self.desk.begin_session(cursor.day, cursor.close, cursor.opens)
        self._session_begun = True

    def _oncepost(self, stamp: float) -> None:
        if self._unobserved:  # backtrader's notices on each bar would cost as much as the trading
            self.next()
        else:
            super()._oncepost(stamp)

    def clear(self) -> None:
        super().clear()
        if self.p.decider is not None and isinstance(self.desk, BackBrokerLedger):  # in a runner, nobody reads them
            self.desk.forget_orders()

    def prenext(self) -> None:
        self.next()  # backtrader would wait for the last feed to start

    def next(self) -> None:
        if not self._session_begun:
            raise InputError(
                f"A second bar came on {to_text(self.cursor.day)}. The feeds must be daily, and stamp their "
                "bars at the same time of day (see backtrader's sessionend)."
            )
        self._session_begun = False
        desk, cursor, was_bankrupt = self.desk, self.cursor, self.desk.journal.bankrupt
        if not was_bankrupt and self.broker.getvalue() > 0:
            weights = self.decider.decide(cursor.market, cursor.row)
            if weights is not None:
                desk.submit(weights)
        desk.end_session()
        if desk.journal.bankrupt and not was_bankrupt:
            if self.p.decider is None:  # a runner reports this in its result
                warnings.warn(f"Bankrupt on {to_text(self.cursor.day)}: the run ends there.", stacklevel=1)
            if not self.cerebro._dooptimize:  # it would also stop the runs that follow
                self.cerebro.runstop()

    def stop(self) -> None:
        if self._timer is not None:
            self.cerebro._pretimers.remove(self._timer)  # Cerebro keeps timers from one run to the next
        if self.decider.previous is None and self.cursor.row >= 0:
            self.decider.first_row(self.cursor.market)  # raises the reason why nothing was ever traded
