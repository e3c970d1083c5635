"""The simulated venue: the backtest's own ledger, taken up at a checkpoint and led through the account's journal."""

from dataclasses import replace

import numpy as np

from clustertrader.errors import InputError
from clustertrader.execution.holdings import Holdings
from clustertrader.execution.journal import Session
from clustertrader.execution.ledger import Ledger
from clustertrader.execution.ledger_state import LedgerState
from clustertrader.execution.marks import fill_prices
from clustertrader.execution.plan import split_orders
from clustertrader.market import Market
from clustertrader.market.bars import HALT_LIMIT, Bar
from clustertrader.market.calendar import to_text
from clustertrader.paper.guards import Limits, recent_prices
from clustertrader.paper.local.orders import LocalOrders
from clustertrader.paper.store.account_file import EVER, AccountFile
from clustertrader.paper.store.checkpoint import RECENT_CHECKPOINT_DAYS, Basis, BookState, Checkpoint
from clustertrader.paper.store.events import Change, Deposit, Flattening
from clustertrader.paper.store.schema import STRATEGY
from clustertrader.paper.ticker_arrays import along, by_ticker
from clustertrader.runners.settings import Settings


class LocalDesk:
    """One book of `file`, from `start` on, or from its opening if that is None.

    Sessions up to `start` only show the last prices. Those that an earlier run saw are replayed: their decisions are
    read from the journal, and `limits` have had their say. `settings` are today's; earlier ones are in the journal too.
    """

    def __init__(
        self,
        file: AccountFile,
        book: str,
        market: Market,
        basis: Basis,
        start: Checkpoint | None,
        settings: Settings,
        limits: Limits,
    ) -> None:
        self._file, self._book, self._market, self._basis, self._start = file, book, market, basis, start
        self._settings, self._limits, self._tickers = settings, limits, market.tickers.tolist()
        self._since, self._seen_until = EVER if start is None else start.day, file.last_day(book) or EVER
        self._decisions, self._events = file.decisions(book, self._since + 1), file.events(self._since)
        self._previous, self._deposit = EVER, 0.0
        self._sessions: list[Session] = []
        self._checkpoints: list[Checkpoint] = []
        self._use(self._ledger_on(self._since))
        self.orders, self._lists_orders = LocalOrders(self._tickers), book == STRATEGY and not file.blank
        self.notes: list[str] = []

    def _use(self, ledger: Ledger) -> None:
        self.ledger, self.journal, self.terms = ledger, ledger.journal, ledger.terms
        self._booked = len(ledger.journal.fills)

    def _ledger_on(self, day: int) -> Ledger:
        """A new ledger, on the terms that held at the close of `day`."""
        later = (event.before for made, event in self._events if made >= day and isinstance(event, Change))
        earlier, today = next(later, None), self._settings
        if earlier is None:
            return self._ledger_with(today)
        settings = replace(Settings(**earlier.settings), cash=today.cash)
        try:
            return self._ledger_with(settings)
        except InputError:  # a file of rates is gone, or text could not hold a cost. Today's are the nearest
            return self._ledger_with(replace(settings, costs=today.costs, risk_free=today.risk_free))

    def _ledger_with(self, settings: Settings) -> Ledger:
        return Ledger(self._market, settings.terms, settings.band if self._book == STRATEGY else 0.0)

    @property
    def _guarded(self) -> bool:
        return self._book == STRATEGY and self._bar.day > self._seen_until

    def begin_session(self, bar: Bar) -> None:
        self._bar = bar
        if self.ledger.started:
            self._between_sessions()
        ledger, ratios = self.ledger, bar.split
        self._earlier = recent_prices(ledger.marks)
        if ratios is not None:
            self._earlier = self._earlier / ratios
            self.orders.split(ratios)
        if self._guarded and ledger.pending is not None:
            known = np.where(ledger.pending, self._earlier, np.nan)
            self._limits.check_prices(self._tickers, bar.day, fill_prices(self.terms.fill, bar), known)
        lapsed = self.journal.unfilled_value
        ledger.begin_session(bar)
        self._take_fills()
        if self._guarded:
            known = np.where(ledger.shares, self._earlier, np.nan)
            self.notes += self._limits.price_notes(self._tickers, bar.day, bar.close, known)
            if (lapsed := self.journal.unfilled_value - lapsed) > 0.005:
                self.notes.append(f"Orders worth {lapsed:,.2f} lacked cash or a price, and lapsed.")

    def _between_sessions(self) -> None:
        events = [event for day, event in self._events if self._previous <= day < self._bar.day]
        self._deposit = sum(event.amount for event in events if isinstance(event, Deposit))
        if not events:
            return
        state, equity = self.ledger.state(), self.ledger.equity
        if any(isinstance(event, Change) for event in events):
            self._use(self._ledger_on(self._bar.day))
        if self._book == STRATEGY:
            state = state._replace(cash=state.cash + self._deposit)
        else:  # in kind, so that the yardstick's returns owe nothing to idle cash
            if self._deposit / equity <= -1:  # it cannot pay the withdrawal
                self._deposit = 0.0
            state = _grown(state, 1 + self._deposit / equity)
        self.ledger.restore(state)

    def holdings(self) -> Holdings:
        return self.ledger.holdings()

    def submit(self, weights: np.ndarray) -> None:
        """A new decision."""
        day, ledger, named = self._bar.day, self.ledger, by_ticker(self._tickers, weights)
        held, equity = ledger.shares, ledger.equity
        sizes = self._order(weights, to_text(day))
        if self._book != STRATEGY:
            self._file.add_benchmark_decision(day, named)
            return
        known = np.where((held != 0) | (sizes != 0), self._earlier, np.nan)
        self._limits.check_prices(self._tickers, day, ledger.marks.prices, known)
        self._limits.check_additions(self._tickers, split_orders(sizes, held)[1] * ledger.marks.prices, equity)
        self._file.add_decision(day, named, ())

    def _order(self, weights: np.ndarray, plan: str) -> np.ndarray:
        ledger, held = self.ledger, self.ledger.shares
        ledger.submit(weights)
        sizes = ledger.shares - held + ledger.state().pending
        if self._lists_orders:
            self.orders.replace(plan, self._bar.day, sizes, held, ledger.marks.prices)
        self._take_fills()
        return sizes

    def _take_fills(self) -> None:
        batches, self._booked = self.journal.fills[self._booked :], len(self.journal.fills)
        if self._lists_orders:
            fills = self.orders.take(batches, self.ledger.state().pending)
            self.notes += [
                f"{fill.ticker} had no price for {HALT_LIMIT} sessions, and was settled to cash."
                for fill in fills
                if fill.kind == "delisting" and self._guarded
            ]

    def end_session(self) -> None:
        day = self._previous = self._bar.day
        if self._start is not None and day == self._since:
            self._restore(self._start)
        if day <= self._since or self.journal.bankrupt:
            return
        if day in self._decisions and self.ledger.equity > 0:
            self._order(along(self._tickers, self._decisions[day]), to_text(day))
        if self.ledger.started:
            self.ledger.end_session()
            self._close(self.journal.sessions[-1]._replace(deposits=self._deposit))
            for made, event in self._events:
                if made == day and isinstance(event, Flattening) and self._book == STRATEGY:
                    self.flatten(event.plan)

    def _close(self, session: Session) -> None:
        self._sessions.append(session)
        if self._keeps_checkpoint(session):
            book = BookState(self.ledger.state(), *self.orders.sizes())
            self._checkpoints.append(Checkpoint.of(session.day, self.orders.plan, book, self._basis))

    def _keeps_checkpoint(self, session: Session) -> bool:
        """Packing those that the file would thin out at once would be most of the work of a long run."""
        span, kept = RECENT_CHECKPOINT_DAYS, self._checkpoints[-1].day if self._checkpoints else EVER
        is_recent = session.day >= self._market.days[-1] - span or session.equity <= 0
        return is_recent or session.day // span > kept // span or session.day == kept  # again, after a flattening

    def _restore(self, start: Checkpoint) -> None:
        (saved, ordered, filled), marks = start.book(self._basis), self.ledger.marks
        priced, quoted = marks.idle < HALT_LIMIT, marks.unquoted < HALT_LIMIT
        state = saved._replace(
            pending_is_new=self.terms.fill != "same-close" and start.day in self._file.decisions(self._book, start.day),
            prices=np.where(priced, marks.prices, saved.prices),
            idle=np.where(priced, marks.idle, np.maximum(saved.idle, HALT_LIMIT)),
            quotes=np.where(quoted, marks.quotes, saved.quotes),
            unquoted=np.where(quoted, marks.unquoted, saved.unquoted),
        )
        self.ledger.restore(state)
        if self._lists_orders:
            self.orders.resume(self._file.orders_of(start.plan), ordered, filled)

    def flatten(self, plan: str) -> None:
        """After a session has ended: close what can trade at its closes, and leave orders for the rest."""
        usual, state = self.ledger, self.ledger.state()
        booked = self._sessions.pop() if self._sessions else self._file.sessions(self._book, self._bar.day)[0]
        self._use(Ledger(self._market, replace(usual.terms, fill="same-close")))
        self.ledger.begin_session(self._bar)
        self.ledger.restore(state)
        self._order(np.zeros(len(self._tickers)), plan)
        self.ledger.end_session()
        closing = self.journal.sessions[-1]
        usual.restore(self.ledger.state())
        self._use(usual)
        totals = {name: getattr(booked, name) + getattr(closing, name) for name in ("fees", "traded")}
        self._close(booked._replace(equity=closing.equity, cash=closing.cash, **totals))
        if self._start is not None and self._bar.day == self._since:
            self._checkpoints[-1] = self._checkpoints[-1]._replace(final=self._start.final)

    def save(self) -> None:
        """Write the sessions that were run, in place of what an earlier run made of them."""
        if not self._sessions:
            return
        if self._since < self._seen_until or self._start is None:
            self._file.rewind(self._book, self._since)
        self._file.add_sessions(self._book, self._sessions)
        self._file.add_checkpoints(self._book, self._checkpoints)
        self._file.put_orders(self.orders.touched.values())
        self._file.add_fills(self.orders.fills)


def _grown(state: LedgerState, growth: float) -> LedgerState:
    settled = state.settled._replace(shares=state.settled.shares * growth, orders=state.settled.orders * growth)
    money = {name: getattr(state, name) * growth for name in ("cash", "credit", "shares", "pending")}
    return state._replace(settled=settled, **money)
