"""Splits, renames and mergers in the strategy's book, which follows them from their day whatever the venue does."""

from collections import deque
from collections.abc import Iterable, Mapping

from clustertrader.market.calendar import to_text
from clustertrader.paper.remote.state import DUST, BookedAction, Plan, SubAccountState, add_shares, summed
from clustertrader.paper.store.account_file import AccountFile
from clustertrader.paper.store.trades import Fill, Split
from clustertrader.paper.venues.venue import CorporateAction

KINDS = ("split", "spin-off", "merger", "removal", "rename")
"""In the order in which they apply on one day. A buyer may take the ticker of the company that it bought."""


def key_of(action: CorporateAction) -> str:
    """A rename has no day in it, since the user may state one that the venue announces too."""
    return f"{action.kind} {action.ticker} {action.successor if action.kind == 'rename' else to_text(action.day)}"


def changes_of(action: CorporateAction, shares: float) -> dict[str, float]:
    """What it does to the holdings of an owner of `shares`."""
    return summed([(action.ticker, -shares)], ((ticker, shares * ratio) for ticker, ratio in action.receives.items()))


def prices_after(action: CorporateAction, prices: Mapping[str, float]) -> dict[str, float]:
    """Of what it gives, from `prices` before it: it leaves a holder no richer and no poorer. Zero if unknown."""
    after = {ticker: prices.get(ticker, 0.0) for ticker in action.receives}
    first = next(iter(after), None)
    if first and prices.get(action.ticker) and (action.successor or not after[first]):
        besides = action.cash + sum(after[other] * action.receives[other] for other in after if other != first)
        after[first] = max(prices[action.ticker] - besides, 0) / action.receives[first]
    return after


def affecting(tickers: Iterable[str], actions: Iterable[CorporateAction]) -> list[CorporateAction]:
    """The actions on `tickers` and on what those become, once each and in order."""
    unique = {key_of(action): action for action in actions}.values()
    # A split on the day of a rename may be listed under either ticker.
    new = {(action.day, action.successor) for action in unique if action.successor != action.ticker}

    def place(action: CorporateAction) -> tuple[int, bool, int]:
        return action.day, action.kind == "split" and (action.day, action.ticker) in new, KINDS.index(action.kind)

    found, reached = [], set(tickers)
    for action in sorted(unique, key=place):
        if action.ticker in reached:
            found.append(action)
            reached.update(action.receives)
    return found


def ended_by(actions: Iterable[CorporateAction]) -> list[str]:
    """The tickers under which nothing trades after `actions`, which are in order."""
    ended: set[str] = set()
    for action in actions:
        ended = (ended | {action.ticker}) - {action.successor}
    return sorted(ended)


def renames_after(renames: Mapping[str, str], actions: Iterable[CorporateAction]) -> dict[str, str]:
    """From former tickers to the present ones."""
    names = dict(renames)
    for action in actions:
        if (new := action.successor) and new != action.ticker:
            names = {old: new if name == action.ticker else name for old, name in names.items()} | {action.ticker: new}
            names.pop(new, None)
    return names


def book_actions(file: AccountFile, state: SubAccountState, actions: list[CorporateAction]) -> list[str]:
    """Book what `actions`, which are in order, still lack, and give the notes. Each is dated on its own day."""
    assert state.actions is not None
    fills = sorted(file.fills(actions[0].day)) if actions else []
    held = summed(state.shares.items(), ((fill.ticker, -fill.shares) for fill in fills))
    trades, notes = deque(fill for fill in fills if fill.kind not in KINDS), []
    for action in actions:
        while trades and trades[0].day < action.day:
            add_shares(held, trades[0].ticker, trades.popleft().shares)
        ticker, key = action.ticker, key_of(action)
        shares, booked = held.get(ticker, 0.0), state.actions.get(key)
        held = summed(held.items(), changes_of(action, shares).items())
        if booked is None:
            _take_back_surprises(file, state, action)
            shown, *later = _shown_since(state, action, fills)
            others = state.others.get(ticker, 0.0)
            booked = state.actions[key] = BookedAction(action, at_venue=shown, others=others, bases=later)
            _follow(file, state, action)
            if shares:
                notes.append(_described(action))
        if abs(shares - booked.shares) > DUST:
            _book(file, state, action, shares - booked.shares)
            booked.shares = shares
        if state.plan and state.plan.day < action.day and key not in state.plan.actions:
            _carry_plan(state.plan, action, shares)
    return notes


def _shown_since(state: SubAccountState, action: CorporateAction, fills: list[Fill]) -> list[float]:
    """What the venue showed for the strategy as the action took effect, and before each later day's trades."""
    ticker = action.ticker
    traded = [(fill.day, fill.shares) for fill in fills if fill.kind == "trade" and fill.ticker == ticker]
    traded += [(day, -shares) for day, name, shares in state.closed_gaps if name == ticker]
    days, now = {action.day, *(day for day, _ in traded if day > action.day)}, state.at_venue.get(ticker, 0.0)
    return [now - sum(shares for day, shares in traded if day >= first) for first in sorted(days)]


def _described(action: CorporateAction) -> str:
    gives = [f"{ratio:.6g} {ticker}" for ticker, ratio in action.receives.items()]
    if action.cash:
        gives.append(f"{action.cash:.6g} in cash")
    became = " and ".join(gives) or "worthless"
    return f"On {to_text(action.day)} each {action.ticker} became {became} ({action.kind}). The strategy follows."


def _take_back_surprises(file: AccountFile, state: SubAccountState, action: CorporateAction) -> None:
    """The venue may have applied an action before it announced it."""
    tickers = {action.ticker, *action.receives}
    for booked in (state.actions or {}).values():  # it may have kept an earlier one from being recognised
        if not booked.shown and tickers & (linked := {booked.action.ticker, *booked.action.receives}):
            tickers |= linked
    for surprise in list(state.surprises):
        if surprise.day >= action.day and surprise.ticker in tickers:
            state.take_back(file, surprise)


def _follow(file: AccountFile, state: SubAccountState, action: CorporateAction) -> None:
    ticker, new = action.ticker, action.successor
    state.marks |= prices_after(action, state.marks)
    if action.kind == "split" and new:
        file.add_split(Split(ticker, action.day, action.receives[new]))
    if new and new != ticker:
        state.renames = renames_after(state.renames, [action])
        file.rename_in_targets({ticker: new})


def _book(file: AccountFile, state: SubAccountState, action: CorporateAction, shares: float) -> None:
    """As fills: the old shares are sold for any cash that is paid, and all other changes cost nothing."""

    def book(ticker: str, change: float, price: float) -> None:
        state.book(file, Fill(action.day, "", ticker, change, price, kind=action.kind))
        add_shares(state.gaps, ticker, -change)

    changes = changes_of(action, shares)
    if action.cash:
        book(action.ticker, -shares, action.cash)
        add_shares(changes, action.ticker, shares)
    for ticker, change in changes.items():
        book(ticker, change, 0.0)


def _carry_plan(plan: Plan, action: CorporateAction, held: float) -> None:
    """The company's own target follows it. Other shares that it gives are left as they are until the next decision."""
    plan.actions.append(key_of(action))
    old, new = action.ticker, action.successor
    for ticker, ratio in action.receives.items():
        if ticker != new and ticker in plan.targets:
            plan.targets[ticker] += held * ratio
    if old not in plan.targets:
        return
    target, plan.targets[old] = plan.targets[old], 0.0
    if new:
        plan.targets[new] = plan.targets.get(new, 0.0) + target * action.receives[new]
        plan.prices[new] = prices_after(action, plan.prices)[new] or plan.prices[old]
        if old in plan.most:
            plan.most[new] = plan.most[old] * action.receives[new]
    plan.kept = [ticker for ticker in plan.kept if ticker != old]


def journal_old_splits(file: AccountFile, state: SubAccountState) -> None:
    """Release 0.1.0 changed the shares without a fill for a split that the venue applied, and lost any other."""
    state.actions = {}
    for ticker, day, ratio in sorted(file.splits(), key=lambda split: split.day):
        action = CorporateAction("split", ticker, day, {ticker: ratio})
        if state.plan:
            state.plan.actions.append(key_of(action))
        fills = [fill for fill in file.fills() if fill.ticker == ticker]
        before = sum(fill.shares for fill in fills if fill.day < day)
        if abs(state.shares.get(ticker, 0.0) - sum(fill.shares for fill in fills)) > DUST:
            file.add_fills([Fill(day, "", ticker, before * (ratio - 1), 0.0, kind="split")])
            state.actions[key_of(action)] = BookedAction(action, before, shown=True)
