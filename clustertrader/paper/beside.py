"""The backtest that a report sets beside an account."""

from contextlib import closing
from typing import Any

from clustertrader.errors import InputError
from clustertrader.market import Market
from clustertrader.market.calendar import to_text
from clustertrader.paper.events import Change, Deposit, Mandate
from clustertrader.paper.guards import Limits
from clustertrader.paper.local import advance, advance_benchmark, take_in
from clustertrader.paper.remote import MEMORY
from clustertrader.paper.setup import Setup
from clustertrader.paper.store import STRATEGY, AccountFile
from clustertrader.paper.track_record import performance_of
from clustertrader.results.performance import Performance
from clustertrader.runners.backtest import backtest
from clustertrader.runners.run import Run

NO_LIMITS = Limits(max_move=1, max_order=1e12)


def runs_of(file: AccountFile, setup: Setup) -> list[Run]:
    """What the account traded before each change, and since the last."""
    earlier = [_run_of(event.before) for _, event in file.events() if isinstance(event, Change)]
    return [*earlier, setup.run()]


def _run_of(mandate: Mandate) -> Run:
    if mandate.spec is None:
        raise InputError(f"An earlier strategy of the account, {mandate.name}, has no SPEC.")
    return Run.of(mandate.spec, mandate.settings)


def backtest_beside(file: AccountFile, setup: Setup, market: Market, cash: float) -> Performance:
    """Over the account's days, and through its changes and deposits, but without missing a decision."""
    first, last = file.first_day() or 0, file.last_day() or 0
    if market.days[-1] < last:
        raise InputError(f"The prices end on {to_text(market.days[-1])}, before the account's last day.")
    events = [(day, event) for day, event in file.events() if isinstance(event, Change | Deposit)]
    if not events:
        span: dict[str, Any] = {"start": to_text(first), "end": to_text(last), "cash": cash}
        return backtest(setup.run().signal, market, **setup.settings | span)
    runs = [Run.of(run.signal, run.settings.get_params() | {"cash": cash}) for run in runs_of(file, setup)]
    with closing(AccountFile(file.path, scratch=True, blank=True)) as twin:
        advance_benchmark(twin, runs[0], market.until(to_text(first)), cash)
        since = first
        for day, event in [*events, (last, None)]:
            if since <= day:
                stretch = market.until(to_text(day))
                today = take_in(twin, stretch)
                advance(twin, STRATEGY, runs[0], today, NO_LIMITS, decide_from=since)
                advance_benchmark(twin, runs[0], stretch, cash, today)
                since = day + 1
            if event is not None:
                twin.add_event(day, event)
                runs = runs[isinstance(event, Change) :]
                if event.enters_afresh:
                    twin.write(MEMORY, None)
        return performance_of(twin, setup, cash)
