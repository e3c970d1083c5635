"""Cycles on the simulated venue, where the benchmark of every account also lives.

A book is what its journalled decisions come to on today's prices. While those agree with the prices that the account
has seen, it goes on from its last checkpoint. Where they do not, it goes back to one before the first difference.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from clustertrader.errors import InputError, some
from clustertrader.execution.panel import BasketBroker
from clustertrader.market import Lookback, Market
from clustertrader.market.bars import HALT_LIMIT, Bar
from clustertrader.market.calendar import to_text
from clustertrader.market.liquidity import LIQUIDITY_SESSIONS
from clustertrader.paper.checkpoint import Basis
from clustertrader.paper.cycle import Cycle, entering_decider, memory_of, resume, run_since
from clustertrader.paper.events import Flattening, Restatement
from clustertrader.paper.guards import Limits
from clustertrader.paper.local_desk import LocalDesk
from clustertrader.paper.markets import widened_market
from clustertrader.paper.renames import spliced
from clustertrader.paper.rows import by_ticker
from clustertrader.paper.schema import SEEN
from clustertrader.paper.seen_prices import Columns, Revision, SeenPrices
from clustertrader.paper.setup import Setup
from clustertrader.paper.store import BENCHMARK, EVER, STRATEGY, AccountFile
from clustertrader.registry import UNSAVED
from clustertrader.runners.run import Run
from clustertrader.runners.settings import Settings


class LocalBroker(BasketBroker):
    """Puts a book of the account file behind Cerebro."""

    def __init__(self, desk: LocalDesk) -> None:
        self._desk, self.startingcash = desk, desk.terms.cash
        super().__init__()

    def open_desk(self, market: Market, changed: Mapping[str, Any], band: float) -> LocalDesk:
        return self._desk

    def getcash(self) -> float:
        return self._desk.ledger.cash

    def getvalue(self, datas: Any = None) -> float:
        return self._desk.ledger.equity


class Today(NamedTuple):
    """Today's prices, completed with those that the account has seen."""

    market: Market
    basis: Basis
    revision: Revision | None


def take_in(file: AccountFile, market: Market) -> Today:
    seen = SeenPrices(file)
    if len(seen.days) and market.days[0] > seen.days[-1]:
        raise InputError(
            f"The prices begin on {to_text(market.days[0])}, after the account's last day, "
            f"{to_text(seen.days[-1])}, so splits and dividends since then cannot be seen."
        )
    bars = spliced(market.bars, file)
    revision = seen.compare(bars)
    bars = seen.completed(bars)
    if not len(seen.days):
        seen.record(bars, int(market.days[-LIQUIDITY_SESSIONS - 1 :][0]))
    else:
        seen.record(bars, revision.day if revision else int(seen.days[-1]) + 1)
    return Today(widened_market(market, bars), seen.basis(bars.tickers), revision)


def advance(
    file: AccountFile,
    book: str,
    run: Run,
    today: Today,
    limits: Limits,
    *,
    decide_from: int,
    universe: Lookback | None = None,
) -> LocalDesk:
    """Bring a book to the last session. It makes no decision before the day `decide_from`."""
    market, memory = today.market, file.read(f"{book} memory", dict)
    start = file.checkpoint(book, today.revision.day) if today.revision else file.checkpoint(book)
    first = file.first_day(book) if start is None else start.day
    if memory or decide_from > market.days[-1]:
        decider = run.decider(universe=universe)
    else:
        entry = market.until(to_text(market.days[market.days.searchsorted(decide_from)]))
        decider = entering_decider(run, entry, False, universe)
    desk = LocalDesk(file, book, market, today.basis, start, run.settings, limits)
    resume(decider, memory, market.tickers, decide_from)
    run_since(LocalBroker(desk), run, market, decider, min(decide_from, market.days[-1]) if first is None else first)
    desk.save()
    file.write(f"{book} memory", memory_of(decider, market.tickers))
    return desk


def advance_benchmark(file: AccountFile, run: Run, market: Market, cash: float, today: Today | None = None) -> None:
    """The strategy was not there to decide on skipped days. The benchmark is a yardstick, and never misses one."""
    last_day, equal = file.last_day(BENCHMARK), Run.benchmark(replace(run.settings, cash=cash))
    first = int(market.days[-1]) if last_day is None else last_day + 1
    today = today or take_in(file, market)
    advance(file, BENCHMARK, equal, today, Limits(), decide_from=first, universe=run.signal.lookback)


def local_cycle(file: AccountFile, run: Run, market: Market, limits: Limits) -> Cycle:
    """Changes the file without committing, so a cycle counts whole or not at all."""
    day, last_day, seen_until = int(market.days[-1]), file.last_day(), file.last_day(BENCHMARK) or EVER
    if day < seen_until:
        raise InputError(f"The account is at {to_text(seen_until)} already, and cannot go back to {to_text(day)}.")
    before = None if last_day is None else file.sessions(STRATEGY, last_day)[0]
    if before and day == file.first_day() and not before.traded:  # nothing is held yet that a price could revalue
        return Cycle(to_text(day), decided=False)
    today = take_in(file, market)
    if before and before.equity <= 0 and not (today.revision and today.revision.day <= before.day):
        raise InputError(f"The account went bankrupt on {to_text(before.day)}.")
    desk = advance(file, STRATEGY, run, today, limits, decide_from=max(day, seen_until + 1))
    advance_benchmark(file, run, market, run.settings.cash, today)
    notes = [*_restated(file, today.revision, before.day, before.equity)] if before else []
    notes += desk.notes
    if unpriced := list(by_ticker(today.market.tickers.tolist(), desk.ledger.shares * (desk.ledger.marks.idle > 0))):
        notes.append(f"Held, without a usable close on {to_text(day)}, and valued at the last: {some(unpriced)}.")
    if desk.journal.bankrupt:
        notes.append("Bankrupt: equity fell to zero or below, which ends the account.")
    decided = day > seen_until and file.last_decision_day() == day
    sent = [order for order in desk.orders.touched.values() if decided and order.day == day]
    return Cycle(to_text(day), decided, sent, notes=notes)


def _restated(file: AccountFile, revision: Revision | None, day: int, equity: float) -> list[str]:
    last_day = min(day, file.last_day() or day)
    restated = file.sessions(STRATEGY, last_day)[0].equity
    if revision is None or abs(restated - equity) < max(0.005, 1e-6 * abs(equity)):
        return []
    event = Restatement(to_text(revision.day), some(revision.tickers) or "a missing session", equity, restated)
    file.add_event(day, event)
    return [f"{event}."]


def flatten_local(file: AccountFile, setup: Setup) -> Cycle:
    seen, start = SeenPrices(file), file.checkpoint(STRATEGY)
    assert start is not None
    market = Market(seen.alone()).until(to_text(start.day))
    settings = Settings(**setup.settings)
    costs = tuple(cost for cost in settings.costs if not cost.startswith(UNSAVED))
    notes = ["A cost of your own, which text cannot hold, was not charged."] * (costs != settings.costs)
    settings = replace(settings, costs=costs, risk_free=0)  # no night passes
    desk = LocalDesk(file, STRATEGY, market, seen.basis(market.tickers), start, settings, Limits())
    for row in range(len(market.days))[-HALT_LIMIT - 1 :]:
        desk.begin_session(Bar(market.bars, row))
        desk.end_session()
    event = Flattening(f"{to_text(start.day)}-flat{file.orders_sent()}")
    desk.flatten(event.plan)
    desk.save()
    sent = [order for order in desk.orders.touched.values() if order.plan == event.plan]
    file.add_event(start.day, event)
    notes.append(f"The simulated venue closes holdings at the closes of {to_text(start.day)}.")
    marks, held = desk.ledger.marks, np.flatnonzero(desk.ledger.shares)
    why = "it has no price", "more than a session's share of its trading"
    stuck = {market.tickers[column]: f"{why[not marks.idle[column]]}; its order waits" for column in held.tolist()}
    return Cycle(to_text(start.day), False, sent, finished=not stuck, notes=notes, stuck=stuck)


def local_position(file: AccountFile) -> tuple[float, dict[str, float], dict[str, float]]:
    """The cash, with what was deposited since the last close, and the shares and last prices by ticker."""
    start, seen = file.checkpoint(STRATEGY), file.read(SEEN, Columns) or Columns()
    assert start is not None
    columns, tickers = pd.factorize(pd.Index(seen.tickers, dtype=object))
    state = start.book(Basis(columns, np.array(seen.scale), len(tickers))).ledger
    cash = state.cash + sum(file.deposits(start.day).values())
    return cash, by_ticker(tickers.tolist(), state.shares), by_ticker(tickers.tolist(), state.prices)
