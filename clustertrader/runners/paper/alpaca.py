"""The steps of a cycle on Alpaca's paper venue."""

from typing import Any

from clustertrader.execution.paper.account_file import STRATEGY, AccountFile
from clustertrader.execution.paper.alpaca_api import CALENDAR, AlpacaApi
from clustertrader.execution.paper.dealer import Dealer
from clustertrader.execution.paper.sleeve import Plan, Sleeve
from clustertrader.market.calendar import to_text
from clustertrader.runners.paper.cycle import Cycle
from clustertrader.runners.paper.setup import Setup

WAIT_SECONDS = 120.0
MEMORY = f"{STRATEGY} memory"


def reconciled(file: AccountFile, setup: Setup, api: AlpacaApi | None = None, tickers: Any = ()) -> Sleeve:
    sleeve = Sleeve(file, api or AlpacaApi(setup.url, setup.data_url), setup.settings["cash"])
    sleeve.reconcile(tickers)
    return sleeve


def work_plan(sleeve: Sleeve, setup: Setup, wait: float, decided: bool = False) -> Cycle:
    """Go on with the journalled plan, if it has anything left."""
    cycle = Cycle(to_text(sleeve.file.last_day() or 0), decided, notes=sleeve.notes, calendar=CALENDAR)
    plan = sleeve.state.plan
    if plan and not plan.done:
        dealer = Dealer(sleeve, plan, setup.settings["whole_shares"])
        dealer.work(wait)
        cycle.sent, cycle.waiting, cycle.finished = dealer.sent, dealer.waiting, plan.done
    sleeve.save()
    return cycle


def flatten_alpaca(file: AccountFile, setup: Setup, wait: float) -> Cycle:
    sleeve = reconciled(file, setup)
    state, plan = sleeve.state, sleeve.state.plan
    if plan is None or plan.done or "flat" not in plan.name:
        state.flattenings += 1
        earlier = plan.prices if plan else {}
        prices = {order.ticker: earlier.get(order.ticker, 1.0) for order in file.live_orders()} | state.marks
        name = f"{to_text(sleeve.today)}-flat{state.flattenings}"
        state.plan = Plan(name, sleeve.today, dict.fromkeys(prices, 0.0), prices)
    return work_plan(sleeve, setup, wait)
