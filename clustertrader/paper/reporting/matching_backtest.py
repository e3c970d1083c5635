"""The backtest that a report sets beside an account."""

from contextlib import closing
from functools import reduce
from operator import or_
from typing import Any

from clustertrader.errors import InputError
from clustertrader.market import Market
from clustertrader.market.calendar import to_text
from clustertrader.paper.account_setup import Setup
from clustertrader.paper.guards import Limits
from clustertrader.paper.local.books import advance_benchmark, advance_book, record_prices
from clustertrader.paper.price_source import PriceSource, with_recent_factors
from clustertrader.paper.remote.commands import venue_of
from clustertrader.paper.remote.market import remote_market
from clustertrader.paper.reporting.status import opening_cash
from clustertrader.paper.reporting.track_record import performance_of
from clustertrader.paper.store.account_file import AccountFile
from clustertrader.paper.store.events import Change, Deposit, Mandate
from clustertrader.paper.store.schema import STRATEGY
from clustertrader.paper.venues import LOCAL
from clustertrader.results.performance import Performance
from clustertrader.runners.backtest import backtest
from clustertrader.runners.run import Run

NO_LIMITS = Limits(max_move=1, max_order=1e12)


def _runs_of(file: AccountFile, setup: Setup) -> list[Run]:
    """What the account traded before each change, and since the last."""
    earlier = [_run_of(event.before) for _, event in file.events() if isinstance(event, Change)]
    return [*earlier, setup.run()]


def _run_of(mandate: Mandate) -> Run:
    if mandate.spec is None:
        raise InputError(f"An earlier strategy of the account, {mandate.name}, has no SPEC.")
    return Run.of(mandate.spec, mandate.settings)


def matching_backtest(file: AccountFile, setup: Setup, market: Market | None) -> Performance:
    """Over the account's days, and through its changes and deposits, but without missing a decision.

    Without a `market` it runs on the account's own prices.
    """
    first, last, cash = file.first_day() or 0, file.last_day() or 0, opening_cash(file, setup)
    market, _ = with_recent_factors(market or _past_prices(file, setup))
    if market.days[-1] < last:
        raise InputError(f"The prices end on {to_text(market.days[-1])}, before the account's last day.")
    if any(isinstance(event, Change | Deposit) for _, event in file.events()):
        return _through_changes(file, setup, market, cash)
    span: dict[str, Any] = {"start": to_text(first), "end": to_text(last), "cash": cash}
    return backtest(setup.run().signal, market, **setup.settings | span)


def _past_prices(file: AccountFile, setup: Setup) -> Market:
    prices = PriceSource(setup, file.path, scratch=True)
    if setup.venue == LOCAL:
        return prices.load(update=False)
    history = reduce(or_, (run.decider().history for run in _runs_of(file, setup)))
    return remote_market(file, setup, venue_of(setup), prices, history, file.first_day() or 0, file.last_day() or 0)


def _through_changes(file: AccountFile, setup: Setup, market: Market, cash: float) -> Performance:
    """A backtest has one strategy and no deposits, so a local account in memory lives through the same events."""
    since, last = file.first_day() or 0, file.last_day() or 0
    events = [(day, event) for day, event in file.events() if isinstance(event, Change | Deposit)]
    runs = (Run.of(run.signal, run.settings.get_params() | {"cash": cash}) for run in _runs_of(file, setup))
    run = next(runs)
    with closing(AccountFile(file.path, scratch=True, blank=True)) as twin:
        advance_benchmark(twin, run, market.until(to_text(since)), cash)
        for day, event in [*events, (last, None)]:
            if since <= day:
                stretch = market.until(to_text(day))
                prices = record_prices(twin, stretch)
                advance_book(twin, STRATEGY, run, prices, NO_LIMITS, decide_from=since)
                advance_benchmark(twin, run, stretch, cash, prices)
                since = day + 1
            if event is not None:
                twin.add_event(day, event)
                if event.enters_afresh:
                    twin.set_memory(None)
            if isinstance(event, Change):
                run = next(runs)
        return performance_of(twin, setup, cash)
