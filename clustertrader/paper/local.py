"""Cycles on the simulated venue, where the benchmark of every account also lives."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from clustertrader.errors import InputError
from clustertrader.execution.panel import PanelBroker
from clustertrader.market import Lookback, Market
from clustertrader.market.bars import BarPanel
from clustertrader.market.calendar import to_text
from clustertrader.market.timeline import Timeline
from clustertrader.paper.cycle import Cycle, entering_decider, memory_of, resume, run_since
from clustertrader.paper.guards import Limits
from clustertrader.paper.local_desk import LocalDesk
from clustertrader.paper.setup import Setup
from clustertrader.paper.store import BENCHMARK, STRATEGY, AccountFile
from clustertrader.runners.run import Run
from clustertrader.runners.settings import Settings


class LocalBroker(PanelBroker):
    """The panel broker, starting from a book of the account file."""

    params: Any = (("file", None), ("book", STRATEGY), ("limits", None))

    def open_desk(self, market: Market, changed: Mapping[str, Any], band: float) -> Any:
        self.desk = LocalDesk(self.p.file, self.p.book, market, self.terms, band, self.p.limits)
        self.ledger = self.desk.ledger
        return self.desk


def _advance(
    file: AccountFile, book: str, run: Run, market: Market, limits: Limits, universe: Lookback | None = None
) -> LocalDesk:
    last_day, memory = file.last_day(book), file.read(f"{book} memory", dict)
    # The strategy was not there to decide on skipped days. The benchmark is a yardstick, and never misses one.
    first_day = last_day + 1 if book == BENCHMARK and last_day is not None else int(market.days[-1])
    decider = resume(entering_decider(run, market, bool(memory), universe), memory, market.tickers, first_day)
    broker = LocalBroker(file=file, book=book, limits=limits, **run.settings.terms.get_params())
    run_since(broker, run, market, decider, last_day)
    broker.desk.save()
    file.write(f"{book} memory", memory_of(decider, market.tickers))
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
    market = Market(BarPanel(Timeline(np.empty(0, "int64")), pd.Index([]), np.empty((0, 0))))
    terms = replace(Settings(**setup.settings).terms, fill="same-close")
    desk = LocalDesk(file, STRATEGY, market, terms, 0.0, Limits())
    desk.flatten(f"{to_text(day)}-flat{file.orders_sent()}")
    notes = [f"The simulated venue closes holdings at the closes of {to_text(day)}."]
    return Cycle(to_text(day), False, list(desk.sent.values()), finished=not file.live_orders(), notes=notes)
