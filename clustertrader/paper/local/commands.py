"""Running and flattening a local account."""

from dataclasses import replace

import numpy as np

from clustertrader.errors import InputError, some
from clustertrader.market import Market
from clustertrader.market.bars import HALT_LIMIT, Bar
from clustertrader.market.calendar import to_text
from clustertrader.paper.account_setup import Setup
from clustertrader.paper.cycle import Cycle
from clustertrader.paper.guards import Limits
from clustertrader.paper.local.books import advance_benchmark, advance_book, record_prices
from clustertrader.paper.local.desk import LocalDesk
from clustertrader.paper.local.seen_prices import Revision, SeenPrices
from clustertrader.paper.store.account_file import EVER, AccountFile
from clustertrader.paper.store.events import Flattening, Restatement
from clustertrader.paper.store.schema import BENCHMARK, STRATEGY
from clustertrader.registry import UNSAVED
from clustertrader.runners.run import Run
from clustertrader.runners.settings import Settings


def local_cycle(file: AccountFile, run: Run, market: Market, limits: Limits) -> Cycle:
    """Changes the file without committing, so a cycle counts whole or not at all."""
    day, last_day, seen_until = int(market.days[-1]), file.last_day(), file.last_day(BENCHMARK) or EVER
    if day < seen_until:
        raise InputError(f"The account is at {to_text(seen_until)} already, and cannot go back to {to_text(day)}.")
    before = None if last_day is None else file.sessions(STRATEGY, last_day)[0]
    if before and day == file.first_day() and not before.traded:  # nothing is held yet that a price could revalue
        return Cycle(to_text(day), decided=False)
    prices = record_prices(file, market)
    if before and before.equity <= 0 and not (prices.revision and prices.revision.day <= before.day):
        raise InputError(f"The account went bankrupt on {to_text(before.day)}.")
    desk = advance_book(file, STRATEGY, run, prices, limits, decide_from=max(day, seen_until + 1))
    advance_benchmark(file, run, market, run.settings.cash, prices)
    notes = _restated(file, prices.revision, before.day, before.equity) if before else []
    notes += desk.notes
    if unpriced := prices.market.tickers[(desk.ledger.shares != 0) & (desk.ledger.marks.idle > 0)].tolist():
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
    notes = [] if costs == settings.costs else ["A cost of your own, which text cannot hold, was not charged."]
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
    stuck = {}
    for column in np.flatnonzero(desk.ledger.shares).tolist():
        why = "it has no price" if desk.ledger.marks.idle[column] else "more than a session's share of its trading"
        stuck[market.tickers[column]] = f"{why}; its order waits"
    return Cycle(to_text(start.day), False, sent, finished=not stuck, notes=notes, stuck=stuck)
