"""Explains the venue's positions: by the strategy's shares, by corporate actions applied there, or as the user's."""

from collections.abc import Collection, Mapping
from itertools import product

from clustertrader.paper.remote.corporate_actions import changes_of
from clustertrader.paper.remote.state import DUST, BookedAction, SubAccountState, Surprise, add_shares, negated, summed
from clustertrader.paper.store.account_file import AccountFile
from clustertrader.paper.store.trades import Fill

MOST_LINKED = 4
"""Of the actions that wait on one stock, every mix of the latest so many is tried."""
Shares = Mapping[str, float]


def recognise_actions(state: SubAccountState, held: Shares, earlier: Shares) -> None:
    """Find which waiting actions the venue has applied since it showed `earlier` for the strategy and now `held`."""
    waiting = [booked for booked in (state.actions or {}).values() if not booked.shown]
    if not waiting:
        return
    known = summed(state.at_venue.items(), state.others.items())
    unexplained = summed(held.items(), negated(known))
    for tickers, group in _linked(sorted(waiting, key=lambda booked: booked.action.day)):
        if seen := {ticker: unexplained[ticker] for ticker in tickers if abs(unexplained.get(ticker, 0)) > DUST}:
            _explain(state, group[-MOST_LINKED:], seen, earlier)


def _linked(actions: list[BookedAction]) -> list[tuple[set[str], list[BookedAction]]]:
    """Groups that share no ticker, each in order."""
    groups: list[set[str]] = []
    for booked in actions:
        tickers = {booked.action.ticker, *booked.action.receives}
        joined = tickers.union(*(group for group in groups if group & tickers))
        groups = [*(group for group in groups if not group & tickers), joined]
    return [(group, [booked for booked in actions if booked.action.ticker in group]) for group in groups]


def _explain(state: SubAccountState, group: list[BookedAction], seen: Shares, earlier: Shares) -> None:
    """A late venue may go by its position before or after the latest fills, or by what was shown or owed on the day."""
    matches, shown = [], state.at_venue
    for choices in product((None, "after", "before", "then", "owed"), repeat=len(group)):
        own: dict[str, float] = {}
        others: dict[str, float] = {}
        applied = [(booked, choice) for booked, choice in zip(group, choices, strict=True) if choice]
        for booked, choice in applied:
            ticker = booked.action.ticker
            ours = (shown if choice == "after" else earlier).get(ticker, 0.0) + own.get(ticker, 0.0)
            theirs = state.others.get(ticker, 0.0) + others.get(ticker, 0.0)
            if choice in ("then", "owed"):
                ours, theirs = booked.at_venue if choice == "then" else booked.shares, booked.others
            own = summed(own.items(), changes_of(booked.action, ours).items())
            others = summed(others.items(), changes_of(booked.action, theirs).items())
        misses = summed(seen.items(), negated(own), negated(others))
        missed = sum(map(abs, misses.values()))
        # A fraction of a share may be paid out in cash. Anything more is the user's own trading.
        if all(abs(miss) < 1 for miss in misses.values()) and missed < sum(map(abs, seen.values())) - DUST:
            rank = round(missed, 6), len(applied), [booked.action.day for booked, _ in applied]
            matches.append((rank, applied, summed(own.items(), misses.items()), others))
    if matches:
        _, applied, own, others = min(matches, key=lambda match: match[0])
        state.gaps = summed(state.gaps.items(), own.items())
        state.others = summed(state.others.items(), others.items())
        for booked, _ in applied:
            booked.shown = True


def accept_positions(
    file: AccountFile, state: SubAccountState, held: Shares, moving: Collection[str], today: int
) -> list[Surprise]:
    """Shares that are gone count as closed at their last price, and extra ones as the user's."""
    shown, surprises = state.at_venue, []
    for ticker in sorted({*held, *shown, *state.others} - {*moving}):
        own, gap, total = shown.get(ticker, 0.0), state.gaps.get(ticker, 0.0), held.get(ticker, 0.0)
        left = 0.0 if own * total <= 0 else min(own, total, key=abs)
        # The first to go are those that the strategy no longer counted.
        uncounted = min(left - own, -gap, key=abs) if gap * own > 0 else 0.0
        closed, others = round(left - own - uncounted, 9), round(total - left - state.others.get(ticker, 0.0), 9)
        if max(abs(closed), abs(uncounted), abs(others)) > DUST / 100:
            surprise = Surprise(today, ticker, closed, uncounted, others, state.marks.get(ticker, 0.0))
            add_shares(state.gaps, ticker, uncounted)
            add_shares(state.others, ticker, others)
            if closed:
                state.book(file, Fill(today, "", ticker, closed, surprise.price, kind="delisting"))
            surprises.append(surprise)
    state.others = {ticker: shares for ticker, shares in state.others.items() if abs(shares) > DUST}
    state.surprises += surprises
    return surprises
