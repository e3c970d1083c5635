"""Altering an account between two sessions, without ending its record."""

from collections.abc import Mapping
from typing import Annotated, Any

from msgspec import Meta

from clustertrader.errors import InputError
from clustertrader.paper.account_setup import BACKTEST_ONLY, Setup, choose_run, differences
from clustertrader.paper.remote.commands import deposit_remote
from clustertrader.paper.reporting.status import position_in
from clustertrader.paper.store.account_file import AccountFile
from clustertrader.paper.store.events import Change, Deposit
from clustertrader.paper.venues import LOCAL
from clustertrader.parameters import checked
from clustertrader.signals import Signal

Amount = Annotated[float, Meta(ge=-1e15, le=1e15)]


def change_account(
    file: AccountFile, strategy: str | Signal | None, settings: Mapping[str, Any], deposit: float
) -> list[Change | Deposit]:
    """Journal what differs, without committing. It holds from the next session on."""
    setup, position = Setup.of(file), position_in(file)
    if position.equity <= 0:
        raise InputError("The account is bankrupt, which ends it. Open another.")
    events: list[Change | Deposit] = []
    if strategy is not None or settings.keys() - set(BACKTEST_ONLY):
        events += _new_mandate(file, setup, strategy, settings)
    if amount := checked("deposit", deposit, Amount):
        if position.equity + amount < 0.01:
            raise InputError(f"A withdrawal must be less than the equity, which is {position.equity:,.2f}.")
        if setup.venue != LOCAL:
            deposit_remote(file, setup, amount)
        # Holdings must be sold to pay for it, and that cannot wait for the next rebalance.
        events.append(Deposit(amount, enters_afresh=amount < 0 and position.cash + amount < 0))
    for event in events:
        file.add_event(file.last_day() or 0, event)
        if event.enters_afresh:
            file.set_memory(None)
    setup.save(file)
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
