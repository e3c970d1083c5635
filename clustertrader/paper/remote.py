"""The steps of a cycle on a remote venue."""

from typing import Any

from clustertrader.market.calendar import to_text
from clustertrader.paper.cycle import Cycle
from clustertrader.paper.order_manager import OrderManager
from clustertrader.paper.setup import Setup
from clustertrader.paper.store import STRATEGY, AccountFile
from clustertrader.paper.sub_account import Plan, SubAccount
from clustertrader.paper.venues import connect
from clustertrader.paper.venues.venue import Venue

WAIT_SECONDS = 120.0
MEMORY = f"{STRATEGY} memory"


def venue_of(setup: Setup) -> Venue:
    return connect(setup.venue, setup.url, setup.data_url)


def reconciled(file: AccountFile, setup: Setup, api: Venue | None = None, tickers: Any = ()) -> SubAccount:
    sub_account = SubAccount(file, api or venue_of(setup), setup.settings["cash"])
    sub_account.reconcile(tickers)
    return sub_account


def work_plan(sub_account: SubAccount, setup: Setup, wait: float, decided: bool = False) -> Cycle:
    """Go on with the journalled plan, if it has anything left."""
    cycle = Cycle(
        to_text(sub_account.file.last_day() or 0), decided, notes=sub_account.notes, calendar=sub_account.api.calendar
    )
    plan = sub_account.state.plan
    if plan and not plan.done:
        manager = OrderManager(sub_account, plan, setup.settings["whole_shares"])
        manager.work(wait)
        cycle.sent, cycle.waiting, cycle.finished = manager.sent, manager.waiting, plan.done
    sub_account.save()
    return cycle


def flatten_remote(file: AccountFile, setup: Setup, wait: float) -> Cycle:
    sub_account = reconciled(file, setup)
    state, plan = sub_account.state, sub_account.state.plan
    if plan is None or plan.done or "flat" not in plan.name:
        state.flattenings += 1
        earlier = plan.prices if plan else {}
        prices = {order.ticker: earlier.get(order.ticker, 1.0) for order in file.live_orders()} | state.marks
        name = f"{to_text(sub_account.today)}-flat{state.flattenings}"
        state.plan = Plan(name, sub_account.today, dict.fromkeys(prices, 0.0), prices)
    return work_plan(sub_account, setup, wait)
