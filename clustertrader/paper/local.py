"""Cycles on the simulated venue, where the benchmark of every account also lives."""

from dataclasses import replace
from typing import Any

from clustertrader.errors import InputError
from clustertrader.execution.ledger import Terms
from clustertrader.execution.panel import PanelBroker
from clustertrader.execution.plan import OrderRules
from clustertrader.market import Lookback, Market
from clustertrader.market.calendar import to_text
from clustertrader.paper.cycle import Cycle, ResumedDecider, entering_decider, run_since
from clustertrader.paper.guards import Limits
from clustertrader.paper.local_desk import LocalDesk
from clustertrader.paper.setup import Setup
from clustertrader.paper.store import BENCHMARK, STRATEGY, AccountFile
from clustertrader.runners.run import Run


class LocalBroker(PanelBroker):
    """The panel broker, starting from a book of the account file."""

    params: Any = (("file", None), ("book", STRATEGY), ("limits", None))

    def open_desk(self, market: Market, rules: OrderRules) -> Any:
        terms = super().open_desk(market, rules).terms
        self.desk = LocalDesk(self.p.file, self.p.book, market, self.p.cash, terms, rules, self.p.limits)
        self.ledger = self.desk.ledger
        return self.desk


def _advance(
    file: AccountFile, book: str, run: Run, market: Market, limits: Limits, universe: Lookback | None = None
) -> LocalDesk:
    last_day, memory = file.last_day(book), file.read(f"{book} memory", dict)
    # The strategy was not there to decide on skipped days. The benchmark is a yardstick, and never misses one.
    first_day = last_day + 1 if book == BENCHMARK and last_day is not None else int(market.days[-1])
    decider = ResumedDecider(entering_decider(run, market, bool(memory), universe), memory, market.tickers, first_day)
    terms = {name: value for name, value in run.settings.get_params().items() if name in ("cash", *Terms._fields)}
    broker = LocalBroker(file=file, book=book, limits=limits, **terms)
    run_since(broker, run, market, decider, last_day)
    broker.desk.save()
    file.write(f"{book} memory", decider.memory)
    return broker.desk


def advance_benchmark(file: AccountFile, run: Run, market: Market, cash: float) -> None:
    _advance(file, BENCHMARK, Run.benchmark(replace(run.settings, cash=cash)), market, Limits(), run.signal.lookback)


def local_cycle(file: AccountFile, run: Run, market: Market, limits: Limits) -> Cycle:
    """Changes the file without committing, so a cycle counts whole or not at all."""
    day, last_day = int(market.days[-1]), file.last_day()
    if last_day is not None:
        if day < last_day:
            raise InputError(f"The account is at {to_text(last_day)} already, and cannot go back to {to_text(day)}.")
        if file.sessions(STRATEGY, last_day)[0].equity <= 0:
            raise InputError(f"The account went bankrupt on {to_text(last_day)}.")
        if day == last_day:
            return Cycle(to_text(day), decided=False)
    desk = _advance(file, STRATEGY, run, market, limits)
    advance_benchmark(file, run, market, run.settings.cash)
    if desk.journal.bankrupt:
        desk.notes.append("Bankrupt: equity fell to zero or below, which ends the account.")
    return Cycle(to_text(day), file.last_decision_day() == day, list(desk.sent.values()), notes=desk.notes)


def flatten_local(file: AccountFile, setup: Setup) -> Cycle:
    day = file.last_day() or 0
    market = Market.without_prices([])
    terms = Terms("same-close", cost_bps=setup.settings["cost_bps"])
    desk = LocalDesk(file, STRATEGY, market, 0.0, terms, OrderRules(), Limits())
    desk.flatten(f"{to_text(day)}-flat{file.orders_sent()}")
    notes = [f"The simulated venue closes holdings at the closes of {to_text(day)}."]
    return Cycle(to_text(day), False, list(desk.sent.values()), finished=not file.live_orders(), notes=notes)
