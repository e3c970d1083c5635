"""The one backtrader strategy: on each bar, ask the signal, and hand its weights to the broker."""

import datetime
import warnings
from typing import Any

import backtrader as bt

from clustertrader.errors import InputError
from clustertrader.execution.cerebro import internals
from clustertrader.execution.cerebro.back_broker import BackBrokerLedger
from clustertrader.execution.cerebro.cursor import BarCursor
from clustertrader.execution.cerebro.feed_cursor import FeedCursor
from clustertrader.execution.cerebro.many_feeds import ManyFeedStrategy
from clustertrader.execution.desk import Desk
from clustertrader.execution.panel import BasketBroker, PanelFeed
from clustertrader.execution.terms import Terms
from clustertrader.market.calendar import to_day, to_text
from clustertrader.parameters import defaults_of, reject_unknown
from clustertrader.portfolio.decider import Decider
from clustertrader.portfolio.options import TargetOptions
from clustertrader.signals import Signal, make_signal

TABLES = ("sectors", "membership", "factors", "fields", "calendar", "index", "top", "screen")
# The cash is the broker's to set, and its commission scheme stands in for the flat costs.
OWN_TERMS = {name: value for name, value in defaults_of(Terms).items() if name != "cash"}
OWN_TERMS |= {"cost_bps": 0.0, "borrow_bps": 0.0}
BY_VOLUME = ("impact", "max_participation")


class SignalStrategy(ManyFeedStrategy):
    """Trades any signal, on every feed but the one that `index` names.

    Parameters
    ----------
    signal
        A signal, or its SPEC.
    sectors, membership, factors, fields, calendar, top, screen
        As for `Market`.
    **settings
        Those of `backtest`, but for `cash`, which the broker sets. Costs come on top of its commission
        scheme, so `cost_bps` and `borrow_bps` are 0 by default. `impact` and `max_participation` apply where
        traded value is known; naming either lets other feeds than ours give it, as volume times the close.

    Examples
    --------
    >>> import clustertrader as ct
    >>> cerebro = bt.Cerebro()
    >>> feeds = ct.add_feeds(cerebro, ct.synthetic_market(20, 0.2))
    >>> position = cerebro.addstrategy(SignalStrategy, signal="contrarian", schedule="weekly")
    >>> cerebro.run()[0].broker.getvalue() > 0
    True
    """

    params = (
        *defaults_of(TargetOptions).items(),
        *(OWN_TERMS | dict.fromkeys(BY_VOLUME, "auto")).items(),
        # Runners pass `market`, whose prices the feeds repeat, and a ready `decider`.
        *((name, None) for name in ("signal", "start", *TABLES, "market", "decider")),
    )

    _timer = None
    _started = _session_begun = _holiday = False

    def __init__(self, **others: Any) -> None:
        for earlier in internals.timer_owners(self.cerebro):
            if isinstance(earlier, SignalStrategy):  # an error ended its run before `stop`
                earlier._leave()
        self.options = TargetOptions(**{name: getattr(self.p, name) for name in defaults_of(TargetOptions)})
        named = [name for name in OWN_TERMS if name not in BY_VOLUME or getattr(self.p, name) != "auto"]
        given = Terms(**{name: getattr(self.p, name) for name in named}).get_params()
        self.own_terms = {name: given[name] for name in named if name in BY_VOLUME or given[name] != OWN_TERMS[name]}
        start = None if self.p.start is None else to_day(self.p.start)
        self.decider: Decider = self.p.decider or Decider(
            self.make_signal(others), self.options, start=start, same_close=self._fill() == "same-close"
        )

    def make_signal(self, others: dict[str, Any]) -> Signal:
        reject_unknown(others, internals.parameter_names(self), f"parameter of {type(self).__name__}")
        return make_signal(self.p.signal)

    def start(self) -> None:
        if "decider" not in vars(self):
            raise InputError(f"{type(self).__name__}.__init__ must call its parent's: super().__init__(**kwargs).")
        if sum(isinstance(strategy, SignalStrategy) for strategy in self.cerebro.runningstrats) > 1:
            raise InputError(
                "Two of clustertrader's strategies cannot share a Cerebro, as each would undo the other's trades. "
                "Give each its own, or trade them as one: SignalStrategy(signal=ct.signals.Combine({SPEC: share}))."
            )
        self._started = True
        market = self.data.p.dataname if isinstance(self.data, PanelFeed) else self.p.market
        tables = {name: getattr(self.p, name) for name in TABLES}
        if market is None:
            tables["trusts_volume"] = any(self.own_terms.get(name) for name in BY_VOLUME)
            self.cursor: BarCursor = FeedCursor(self.datas, internals.preloads(self.cerebro), **tables)
        else:
            self.cursor = BarCursor(market, self.datas)
        self.desk = self._open_desk()
        # No user's code runs in a runner's own Cerebro, and our brokers send no notices.
        self.unobserved = self.p.decider is not None and isinstance(self.broker, BasketBroker)

    def _fill(self) -> str:
        """Cheat-on-close comes first, then the strategy's own setting, then a `PanelBroker`'s."""
        if getattr(self.broker.p, "coc", False):
            return "same-close"
        return str(self.own_terms.get("fill", getattr(self.broker.p, "fill", OWN_TERMS["fill"])))

    def _open_desk(self) -> Desk:
        broker, market = self.broker, self.cursor.market
        if isinstance(broker, BasketBroker):
            return broker.connect(market, self.own_terms, self.options.band, self._begin_session)
        if not isinstance(broker, bt.brokers.BackBroker):
            raise InputError(
                f"{type(broker).__name__} could be a live-money account. These strategies run only on "
                "backtrader's simulated broker and on clustertrader's own."
            )
        if isinstance(self.data, PanelFeed):
            raise InputError("A PanelFeed needs a PanelBroker: cerebro.broker = PanelBroker().")
        brokers_own: dict[str, Any] = {"cash": broker.getcash(), "fill": self._fill()}
        terms = Terms(**OWN_TERMS | self.own_terms | brokers_own)
        ledger = BackBrokerLedger(self, market, terms, self.options.band)
        # A cheating timer runs after the bar is loaded and before the broker, with no setting to change.
        self._timer = self.add_timer(when=datetime.time.min, cheat=True)
        return ledger

    def notify_timer(self, timer: Any, when: datetime.datetime, *args: Any, **kwargs: Any) -> None:
        if timer is self._timer:
            self._begin_session()

    def _begin_session(self) -> None:
        cursor = self.cursor
        self._holiday = not cursor.advance()
        if self._holiday:
            return
        self.desk.begin_session(cursor.bar)
        while cursor.behind:
            self.desk.end_session()
            cursor.advance()
            self.desk.begin_session(cursor.bar)
        self._session_begun = True

    def clear(self) -> None:
        super().clear()
        if self.p.decider is not None and isinstance(self.desk, BackBrokerLedger):  # in a runner, nobody reads them
            self.desk.router.forget_orders()

    def prenext(self) -> None:
        self.next()  # backtrader would wait for the last feed to start

    def next(self) -> None:
        if self._holiday:
            return
        if not self._session_begun:
            skipped = "notify_timer" if self._started else "start"
            raise InputError(f"{type(self).__name__}.{skipped} must call its parent's: super().{skipped}(...).")
        self._session_begun = False
        desk, cursor, was_bankrupt = self.desk, self.cursor, self.desk.journal.bankrupt
        if not was_bankrupt and not self.broker.getvalue() <= 0:
            weights = self.decider.decide(cursor.market, cursor.row, desk.holdings)
            if weights is not None:
                desk.submit(weights)
        desk.end_session()
        if desk.journal.bankrupt and not was_bankrupt:
            if self.p.decider is None:  # a runner reports this in its result
                warnings.warn(f"Bankrupt on {to_text(cursor.bar.day)}: the run ends there.", stacklevel=1)
            if not internals.optimises(self.cerebro):  # it would also stop the runs that follow
                self.cerebro.runstop()

    def _leave(self) -> None:
        """Undo what was done to the Cerebro and to backtrader's broker."""
        if self._timer is not None and isinstance(self.desk, BackBrokerLedger):
            internals.remove_timer(self.cerebro, self._timer)
            self._timer = None
            self.desk.close()

    def stop(self) -> None:
        self._leave()
        if self.decider.memory is None and self.cursor.row >= 0:
            self.decider.first_row(self.cursor.market)  # raises the reason why nothing was ever traded
