"""The broker that trades on a remote venue, for the command line and a user's own Cerebro alike."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import backtrader as bt

from clustertrader.errors import InputError
from clustertrader.execution.cerebro.internals import name_of, optimises
from clustertrader.execution.desk import Desk
from clustertrader.execution.holdings import Holdings
from clustertrader.execution.panel import BasketBroker
from clustertrader.execution.terms import TERMS_OF_0_1, Terms
from clustertrader.market import Market
from clustertrader.market.calendar import to_text
from clustertrader.paper.account_setup import Setup, agreed_setup, choose_run
from clustertrader.paper.cycle import Cycle
from clustertrader.paper.guards import Limits, NotNow, check_full, check_last_bar, last_finished_session
from clustertrader.paper.local.books import advance_benchmark
from clustertrader.paper.remote.commands import WAIT_SECONDS, reconciled, work_plan
from clustertrader.paper.remote.desk import RemoteDesk
from clustertrader.paper.remote.renames import follow_market, present_names
from clustertrader.paper.remote.state import STATE, SubAccountState
from clustertrader.paper.remote.sub_account import SubAccount
from clustertrader.paper.resuming import NEVER, entering_decider, memory_of, resume, run_since
from clustertrader.paper.store.opening import open_account
from clustertrader.paper.store.trades import Position
from clustertrader.paper.venues import connect
from clustertrader.paper.venues.venue import Venue
from clustertrader.runners.run import Run
from clustertrader.strategies.signal_strategy import OWN_TERMS


class RemoteBroker(BasketBroker):
    """Trades one clustertrader strategy on a paper account at `venue`, with `account` as its journal.

    Earlier bars are history: the strategy decides only on the last one, which must be the exchange's latest
    finished session, and orders go out as the run ends. `cycle` then says what was done. `cash` is the
    most that the strategy starts with. The other parameters are those of `PaperAccount.run`.
    """

    params: Any = (
        ("account", None),
        ("venue", None),
        ("cash", 1_000_000.0),
        ("dry_run", False),
        ("wait", WAIT_SECONDS),
        ("max_move", Limits.max_move),
        ("max_order", Limits.max_order),
        ("url", None),
        ("data_url", None),
    )

    def __init__(self, prepared: tuple[Run, Setup, Venue] | None = None) -> None:
        """`prepared` comes from `PaperAccount`, which has read the account and fetched the bars."""
        if self.p.account is None:
            raise InputError(f"{type(self).__name__} needs a file for its journal, such as `account='paper.db'`.")
        self._path, self._prepared = Path(self.p.account), prepared
        self._limits = Limits(max_move=self.p.max_move, max_order=self.p.max_order)
        self._venue = prepared[2] if prepared else connect(self.p.venue, self.p.url, self.p.data_url)
        self._state: SubAccountState | None = None
        self.cycle: Cycle | None = None
        super().__init__()

    def init(self) -> None:
        super().init()
        self.startingcash = self.p.cash

    def connect(self, market: Market, changed: Mapping[str, Any], band: float, on_session: Callable[[], None]) -> Desk:
        strategies = self.cerebro.runningstrats
        if len(strategies) > 1 or optimises(self.cerebro) or any(feed.islive() for feed in self.cerebro.datas):
            raise InputError("This broker serves one strategy, without optstrategy, on feeds that come to an end.")
        self._strategy = strategy = strategies[0]
        with open_account(self._path, create=True, scratch=True) as file:
            if self._prepared:
                self._run, self._setup, _ = self._prepared
            else:
                # An account of release 0.1.0 keeps that release's terms where the strategy sets none.
                terms = {name: value for name, value in OWN_TERMS.items() if name not in TERMS_OF_0_1}
                terms |= {"cost_bps": Terms.cost_bps, **changed, "cash": self.p.cash}
                self._run = choose_run(file, strategy.decider.signal, strategy.options.get_params() | terms)
                self._setup = agreed_setup(file, self._run, self.p.venue)
                self._setup.url, self._setup.data_url = self.p.url, self.p.data_url
            self._last_day, self._memory = file.last_day(), file.memory()
            self._state = file.read(STATE, SubAccountState)
            self._renames = present_names(file, self._venue, file.seen_columns().tickers)
            follow_market(file, self._renames, market.tickers)
            memory = file.memory()
        self._finished = last_finished_session(self._venue.calendar, self._venue.clock().now)
        self._is_new = self._last_day is None or self._last_day < self._finished
        first_day = self._finished if self._is_new else NEVER
        resume(strategy.decider, memory, market.tickers, first_day)
        return super().connect(market, changed, band, on_session)

    def open_desk(self, market: Market, changed: Mapping[str, Any], band: float) -> RemoteDesk:
        self._desk = RemoteDesk(len(market.tickers), self._run.settings.terms, band, self._limits, self._look)
        return self._desk

    def _look(self, read: Callable[[SubAccount], Holdings]) -> Holdings:
        with open_account(self._path, create=True, scratch=True) as file:
            return read(reconciled(file, self._setup, self._venue, self._strategy.cursor.market.tickers))

    def stop(self) -> None:
        connected = self._on_session is not None
        super().stop()
        if not connected:
            return
        cursor = self._strategy.cursor
        memory = memory_of(self._strategy.decider, cursor.market.tickers)
        check_last_bar(cursor.bar.day, self._finished)
        check_full(cursor.market)
        if self._is_new and memory is None:
            raise InputError(f"The strategy cannot enter on {to_text(cursor.bar.day)}: it lacks history or stocks.")
        with open_account(self._path, create=True, scratch=self.p.dry_run) as file:
            if (file.last_day(), file.memory()) != (self._last_day, self._memory):
                raise NotNow(f"Another run changed {file.path} meanwhile. This one sent nothing.")
            self._setup.save(file)
            sub_account = reconciled(file, self._setup, self._venue, cursor.market.tickers)
            if self._is_new:
                follow_market(file, self._renames, cursor.market.tickers)
                self._desk.settle(sub_account)
                advance_benchmark(file, self._run, cursor.market, sub_account.state.opening_cash)
                file.set_memory(memory)
            decided = self._is_new and file.last_decision_day() == cursor.bar.day
            self.cycle, self._state = work_plan(sub_account, self._setup, self.p.wait, decided), sub_account.state

    def setcash(self, cash: float) -> None:
        self.p.cash = self.startingcash = cash

    def getcash(self) -> float:
        """Like the value and the positions, as of the last reconciliation."""
        return float(self._position().cash)

    def getvalue(self, datas: Any = None, **kinds: Any) -> float:
        return self._position().equity

    def getposition(self, data: Any) -> bt.Position:
        position, ticker = self._position(), name_of(data)
        return bt.Position(position.shares.get(ticker, 0), position.marks.get(ticker, 0))

    def _position(self) -> Position:
        return self._state.position if self._state else Position(self.p.cash, {}, {})

    set_cash, get_cash, get_value = setcash, getcash, getvalue


class AlpacaBroker(RemoteBroker):
    """Trades one clustertrader strategy on an Alpaca paper account, with the file `account` as its journal.

    The strategy decides only on the last bar, which must be the exchange's latest finished session, and orders go out
    as the run ends. `cycle` then says what was done. `cash` is the most that the strategy starts with. `dry_run`,
    `wait`, `max_move`, `max_order`, `url` and `data_url` are those of `PaperAccount.run`.

    Examples
    --------
    >>> cerebro.broker = AlpacaBroker(account="arb.db", cash=50_000)  # doctest: +SKIP
    """

    params: Any = (("venue", "alpaca"),)


def remote_cycle(
    path: Path, run: Run, setup: Setup, venue: Venue, market: Market, limits: Limits, dry_run: bool, wait: float
) -> Cycle:
    """A cycle on a session that the account has not seen. Call it without the account's lock, which it takes."""
    check_last_bar(int(market.days[-1]), last_finished_session(venue.calendar, venue.clock().now))
    check_full(market)
    with open_account(path, create=True, scratch=True, lock=False) as file:
        last_day, entered = file.last_day(), file.memory() is not None
    options = limits.get_params() | {"account": path, "dry_run": dry_run, "wait": wait}
    broker = RemoteBroker((run, setup, venue), **options)
    run_since(broker, run, market, entering_decider(run, market, entered), last_day)
    assert broker.cycle is not None
    return broker.cycle
