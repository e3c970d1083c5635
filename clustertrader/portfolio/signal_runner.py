"""One signal with its schedule, its own steps and its members: from the last decision to the next."""

import copy
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from clustertrader.execution.holdings import Holdings
from clustertrader.market import Lookback, Window
from clustertrader.market.data import MarketData
from clustertrader.portfolio.memory import Memory
from clustertrader.signals.schedules import Schedule, make_schedule
from clustertrader.signals.signal import Decision, Signal, Step, along

BOOK_HISTORY = Lookback(up_to=260)
"""A book is carried forward on the returns since its decision, which even a yearly schedule keeps within this."""


class SignalRunner:
    """`schedule` replaces the signal's own.

    With `own_book`, the account holds something else than this signal's targets, because other signals or later
    steps have a say. The signal's steps are then shown the book that they last chose, as if it had been held since.
    Shown the account, an optimiser would undo the others' work.
    """

    def __init__(self, signal: Signal, schedule: str | int | Schedule | None, own_book: bool) -> None:
        self.signal, self.steps, self._own_book = signal, signal.steps(), own_book
        self.members = [(SignalRunner(member, schedule, True), share) for member, share in signal.parts()]
        chosen = signal.schedule if schedule is None else schedule
        self.schedule = make_schedule(chosen) if signal.keeps_to_schedule or schedule is not None else None
        """None where the signal has its own sense of when to decide."""
        self.lookback = signal.lookback
        self.history = BOOK_HISTORY if own_book else Lookback()
        self.known: dict[int, np.ndarray] = {}
        """By day, weights that the signal gave in an earlier run, and need not give again."""

    def family(self) -> Iterator["SignalRunner"]:
        """Itself, and its members at any depth."""
        yield self
        for member, _ in self.members:
            yield from member.family()

    def scheduled_rows(self, market: MarketData, first: int) -> list[int]:
        """The sessions from `first` on which a decision can be due."""
        if self.members:
            return sorted({row for member, _ in self.members for row in member.scheduled_rows(market, first)})
        days, rows = market.days.tolist(), [first]
        for row in market.full_rows[market.full_rows > first].tolist():
            if self.schedule is None or self.schedule.is_due(market.sessions, days[row], days[rows[-1]]):
                rows.append(row)
        return rows

    def is_due(self, window: Window, memory: Memory) -> bool:
        if self.members:
            pairs = zip(self.members, memory.members, strict=True)
            return any(member.is_due(window, its_memory) for (member, _), its_memory in pairs)
        if self.schedule is None:
            return self.signal.is_due(window.spanning(self.lookback), _decision(window, memory))
        return self.schedule.is_due(window.sessions, window.day, memory.day)

    def decide(
        self, window: Window, memory: Memory | None, account: Callable[[], Holdings]
    ) -> tuple[list[np.ndarray], Memory]:
        """The weights as the signal gave them and after each of its steps, and what to remember."""
        window = window.spanning(self.lookback)
        if self.members:
            weights, members = self._combined(window, memory, account)
        else:
            weights, members = self._weights(window, memory), ()
        stages, remembered = [weights], Memory(window.day, weights, members=members)
        if self.steps:
            stages += apply_steps(self.steps, weights, window, self._holdings(window, memory, account()))
        if self._own_book:
            remembered = remembered._replace(book=stages[-1], equity=account().equity)
        return stages, remembered

    def _weights(self, window: Window, memory: Memory | None) -> np.ndarray:
        if window.day in self.known:
            return self.known[window.day]
        signal = self.signal
        weights = signal.full_weights(window)
        if memory is None or type(signal).blend is Signal.blend:
            return weights
        blended = signal.blend(window, weights.copy(), _decision(window, memory))
        return along(window.all_tickers, blended, f"{type(signal).__name__}.blend", window)

    def _combined(
        self, window: Window, memory: Memory | None, account: Callable[[], Holdings]
    ) -> tuple[np.ndarray, tuple[Memory, ...]]:
        """A member that is not due keeps its shares of stock."""
        weights, memories = np.zeros(len(window.all_tickers)), []
        for position, (member, share) in enumerate(self.members):
            its_account, its_memory = partial(_share_of, account, share), memory and memory.members[position]
            if its_memory is None or member.is_due(window, its_memory):
                (*_, book), its_memory = member.decide(window, its_memory, its_account)
            else:
                book = member._holdings(window, its_memory, its_account()).weights
            weights += share * book
            memories.append(its_memory)
        return weights, tuple(memories)

    def _holdings(self, window: Window, memory: Memory | None, account: Holdings) -> Holdings:
        if not self._own_book or (memory and memory.book is None):  # the latter had the account to itself until now
            return account
        own = copy.copy(account)
        own.weights = np.zeros(len(account.weights))
        if memory and memory.book is not None:
            alive = account.weights != 0  # a stock that is neither held nor eligible has been delisted
            alive[window.columns] = True
            held = np.flatnonzero(memory.book * alive)
            growth = np.nanprod(1 + window.returns_of(held, memory.day), axis=0)
            own.weights[held] = memory.book[held] * growth * (memory.equity / account.equity)
        return own


def apply_steps(steps: Sequence[Step], weights: np.ndarray, window: Window, holdings: Holdings) -> list[np.ndarray]:
    """The weights after each step."""
    stages = []
    for step in steps:
        weights = along(window.all_tickers, step.apply(weights.copy(), window, holdings), type(step).__name__, window)
        stages.append(weights)
    return stages


def _decision(window: Window, memory: Memory) -> Decision:
    return Decision(memory.day, memory.weights, window.sessions)


def _share_of(account: Callable[[], Holdings], share: float) -> Holdings:
    part = copy.copy(account())
    part.equity *= share
    return part
