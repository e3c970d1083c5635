"""Explains the venue's positions: by the strategy's shares, by corporate actions applied there, or as the user's."""

from collections import Counter
from collections.abc import Collection, Mapping
from itertools import product
from typing import NamedTuple

from clustertrader.paper.remote.corporate_actions import changes_of
from clustertrader.paper.remote.state import DUST, BookedAction, SubAccountState, Surprise, negated, summed
from clustertrader.paper.store.account_file import AccountFile

MOST_LINKED = 4
"""Of the actions that wait on one stock, every mix of the latest so many is tried."""
Shares = Mapping[str, float]


class _Base(NamedTuple):
    """A position to which the venue may have applied an action: the strategy's shares, and the user's."""

    own: float
    others: float
    moves: bool
    """Whether the actions that were applied with it, and just before, changed this position."""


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


def _bases(state: SubAccountState, booked: BookedAction, earlier: Shares) -> list[_Base]:
    """A late venue may go by its position before or after any fills, or by what was shown or owed on the day."""
    ticker = booked.action.ticker
    lately = state.at_venue.get(ticker, 0.0), earlier.get(ticker, 0.0), booked.at_venue, *booked.bases
    bases = [_Base(own, state.others.get(ticker, 0.0), moves=True) for own in lately]
    bases += [_Base(own, booked.others, moves=False) for own in (booked.at_venue, booked.shares, *booked.bases)]
    return list(dict.fromkeys(bases))


def _explain(state: SubAccountState, group: list[BookedAction], seen: Shares, earlier: Shares) -> None:
    """Try every mix of the actions and their bases, and book the one that best explains the changes `seen`."""
    matches = []
    for choices in product(*([None, *_bases(state, booked, earlier)] for booked in group)):
        own: dict[str, float] = {}
        others: dict[str, float] = {}
        applied = [(booked, base) for booked, base in zip(group, choices, strict=True) if base]
        for booked, (ours, theirs, moves) in applied:
            if moves:
                ours, theirs = ours + own.get(booked.action.ticker, 0.0), theirs + others.get(booked.action.ticker, 0.0)
            own = summed(own.items(), changes_of(booked.action, ours).items())
            others = summed(others.items(), changes_of(booked.action, theirs).items())
        misses = summed(seen.items(), negated(own), negated(others))
        missed = sum(map(abs, misses.values()))
        # Each action may pay out a fraction of a share in cash. Anything more is the user's own trading.
        fractions = Counter(ticker for booked, _ in applied for ticker in booked.action.receives)
        is_close = all(abs(miss) < max(fractions[ticker], 1) for ticker, miss in misses.items())
        if is_close and missed < sum(map(abs, seen.values())) - DUST:
            rank = round(missed, 6), len(applied), [booked.action.day for booked, _ in applied]
            matches.append((rank, applied, summed(own.items(), misses.items()), others))
    if not matches:
        return
    _, applied, own, others = min(matches, key=lambda match: match[0])
    state.gaps = summed(state.gaps.items(), own.items())
    state.others = summed(state.others.items(), others.items())
    for booked, _ in applied:
        booked.shown = True
    for booked in group:  # the venue may have made this change before the day of one that still waits
        if not booked.shown and booked.action.ticker in own:
            booked.bases = [*booked.bases, booked.at_venue + own[booked.action.ticker]]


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
            surprises.append(Surprise(today, ticker, closed, uncounted, others, state.marks.get(ticker, 0.0)))
            state.book_surprise(file, surprises[-1])
    state.others = {ticker: shares for ticker, shares in state.others.items() if abs(shares) > DUST}
    return surprises
