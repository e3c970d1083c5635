"""Altering an account between two sessions, without ending its record."""

from collections.abc import Mapping
from typing import Annotated, Any

from msgspec import Meta

from clustertrader.errors import InputError
from clustertrader.paper import remote
from clustertrader.paper.events import Change, Deposit, Event
from clustertrader.paper.setup import BACKTEST_ONLY, Setup, choose_run, differences
from clustertrader.paper.status import Position
from clustertrader.paper.store import AccountFile
from clustertrader.paper.venues import LOCAL
from clustertrader.parameters import checked
from clustertrader.signals import Signal

Amount = Annotated[float, Meta(ge=-1e15, le=1e15)]


def change_account(
    file: AccountFile, strategy: str | Signal | None, settings: Mapping[str, Any], deposit: float
) -> list[Event]:
    """Journal what differs, without committing. It holds from the next session on."""
    setup, position = Setup.of(file), Position.of(file)
    if position.equity <= 0:
        raise InputError("The account is bankrupt, which ends it. Open another.")
    events: list[Event] = []
    if strategy is not None or settings.keys() - set(BACKTEST_ONLY):
        events += _new_mandate(file, setup, strategy, settings)
    if amount := checked("deposit", deposit, Amount):
        if position.equity + amount < 0.01:
            raise InputError(f"A withdrawal must be less than the equity, which is {position.equity:,.2f}.")
        if setup.venue != LOCAL:
            remote.deposit(file, setup, amount)
        # Holdings must be sold to pay for it, and that cannot wait for the next rebalance.
        events.append(Deposit(amount, enters_afresh=amount < 0 and position.cash + amount < 0))
    for event in events:
        file.add_event(file.last_day() or 0, event)
        if isinstance(event, Change | Deposit) and event.enters_afresh:
            file.write(remote.MEMORY, None)
    file.write("setup", setup)
    return events


def _new_mandate(
    file: AccountFile, setup: Setup, strategy: str | Signal | None, settings: Mapping[str, Any]
) -> list[Change]:
    run, before = choose_run(file, strategy, settings), setup.mandate
    found = differences(file, setup, run)
    if "cash" in found:
        raise InputError(
            f"The account opened with {setup.settings['cash']:,.2f}, which stays. To add or withdraw, use `deposit=`."
        )
    if not found:
        return []
    setup.adopt(run)
    if "signal" not in found:
        setup.name = before.name
    return [Change(before, setup.mandate, enters_afresh="signal" in found)]
