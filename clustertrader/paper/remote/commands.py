"""What can be done with a remote account between decisions: go on with its plan, flatten, deposit and rename."""

from collections.abc import Iterable

from clustertrader.errors import InputError
from clustertrader.market.calendar import to_text
from clustertrader.paper.account_setup import Setup
from clustertrader.paper.cycle import Cycle
from clustertrader.paper.remote.order_manager import OrderManager
from clustertrader.paper.remote.state import STATE, Plan
from clustertrader.paper.remote.sub_account import SubAccount
from clustertrader.paper.store.account_file import AccountFile
from clustertrader.paper.venues import connect
from clustertrader.paper.venues.venue import CorporateAction, Venue

WAIT_SECONDS = 120.0


def venue_of(setup: Setup) -> Venue:
    return connect(setup.venue, setup.url, setup.data_url)


def reconciled(file: AccountFile, setup: Setup, venue: Venue | None = None, tickers: Iterable[str] = ()) -> SubAccount:
    sub_account = SubAccount(file, venue or venue_of(setup), setup.settings["cash"], list(tickers))
    sub_account.reconcile()
    return sub_account


def work_plan(sub_account: SubAccount, setup: Setup, wait: float, decided: bool = False) -> Cycle:
    """Go on with the journalled plan, if it has anything left."""
    return _worked(sub_account, setup, wait, decided)[0]


def _worked(sub_account: SubAccount, setup: Setup, wait: float, decided: bool) -> tuple[Cycle, dict[str, str]]:
    """The cycle, and what keeps any stock from its target."""
    venue, plan, obstacles = sub_account.venue, sub_account.state.plan, {}
    cycle = Cycle(to_text(sub_account.file.last_day() or 0), decided, notes=sub_account.notes, calendar=venue.calendar)
    if plan and not plan.done:
        lot = setup.settings.get("lot_size") or int(setup.settings["whole_shares"])
        manager = OrderManager(sub_account, plan, lot)
        manager.work(wait)
        cycle.sent, cycle.waiting, cycle.finished = manager.sent, manager.waiting, plan.done
        obstacles = manager.obstacles
    sub_account.save()
    cycle.notes += [*sub_account.gap_notes(), *venue.notes]
    return cycle, obstacles


def flatten_remote(file: AccountFile, setup: Setup, wait: float) -> Cycle:
    """It is finished only once the venue shows nothing of the strategy's."""
    sub_account = reconciled(file, setup)
    state, plan = sub_account.state, sub_account.state.plan
    earlier = plan.prices if plan else {}
    prices = {order.ticker: earlier.get(order.ticker, 1.0) for order in file.live_orders()} | state.marks
    if plan is None or plan.done or "flat" not in plan.name:
        state.flattenings += 1
        plan = state.plan = Plan(f"{to_text(sub_account.today)}-flat{state.flattenings}", sub_account.today, {}, {})
    plan.prices |= prices
    plan.targets = dict.fromkeys(plan.prices, 0.0)
    cycle, obstacles = _worked(sub_account, setup, wait, decided=False)
    ordered = {order.ticker for order in (*file.live_orders(), *cycle.sent) if order.live}
    left = sorted({*state.shares, *state.at_venue} - ordered - sub_account.awaiting)
    cycle.stuck = {ticker: obstacles.get(ticker, "its order did not fill") for ticker in left}
    if cycle.stuck:
        cycle.finished = False
        cycle.notes.append(f"Not flat: {sub_account.venue.title} still holds {', '.join(left)}.")
    return cycle


def deposit_remote(file: AccountFile, setup: Setup, amount: float) -> None:
    """Give the strategy more of the account's cash, or take some back. The caller journals and commits it."""
    sub_account = reconciled(file, setup)
    state = sub_account.state
    free = max(sub_account.account.cash - state.cash, 0)
    if amount > free + 0.005:
        title = sub_account.venue.title
        raise InputError(f"The {title} account has {free:,.2f} of cash beside the strategy's, not {amount:,.2f}.")
    state.cash += amount
    file.write(STATE, state)


def rename_remote(file: AccountFile, setup: Setup, old: str, new: str) -> None:
    """Follow a change of ticker that the venue has not announced, and commit it."""
    if file.last_day() is None:
        raise InputError(f"A new account has never seen {old}, so it cannot be renamed.")
    sub_account = reconciled(file, setup, tickers=[old])
    state, old, new = sub_account.state, sub_account.spelt(old), sub_account.spelt(new)
    if state.renames.get(old) != new:
        venue = sub_account.venue
        if venue.asset(new) is None:
            raise InputError(f"{old} cannot be renamed to {new}, which {venue.title} does not list.")
        if (asset := venue.asset(old)) and asset.tradable:
            raise InputError(f"{old} cannot be renamed to {new}: it still trades at {venue.title}.")
        vanished = (surprise.day for surprise in state.surprises if surprise.ticker == old and surprise.shares)
        sub_account.learn([CorporateAction("rename", old, max(vanished, default=sub_account.today), {new: 1.0})])
    setup.save(file)
    sub_account.save()
