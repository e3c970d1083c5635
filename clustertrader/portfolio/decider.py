"""When to decide, and the way from a window to final target weights."""

from collections.abc import Callable, Mapping
from functools import reduce
from operator import or_
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from clustertrader.clustering.fitting import WindowJob
from clustertrader.errors import InputError
from clustertrader.execution.holdings import Holdings
from clustertrader.market import Lookback, Window
from clustertrader.market.calendar import month_number, to_text
from clustertrader.market.data import MarketData
from clustertrader.market.window import Fits
from clustertrader.portfolio.decision_log import DecisionLog
from clustertrader.portfolio.options import TargetOptions
from clustertrader.portfolio.steps import step_name, steps_of
from clustertrader.signals.schedules import make_schedule
from clustertrader.signals.signal import Decision, Signal, along


class Memory(NamedTuple):
    """The day and the signal's weights of the last decision: all that passes from one to the next."""

    day: int
    weights: np.ndarray

    def to_json(self, tickers: pd.Index) -> dict[str, Any]:
        held = np.flatnonzero(self.weights)
        return {"day": self.day, "weights": dict(zip(tickers[held], self.weights[held].tolist(), strict=True))}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any], tickers: pd.Index) -> Self:
        return cls(saved["day"], np.array([saved["weights"].get(ticker, 0.0) for ticker in tickers]))


class Decider:
    """Runs a signal and its steps, session by session. Only the steps see the account.

    Nothing is decided before the day `start`. `universe` is the look-back over which stocks must have prices, where
    runs are to share one. `fits` may hold clusters computed ahead.
    """

    def __init__(
        self,
        signal: Signal,
        options: TargetOptions,
        *,
        start: int | None = None,
        universe: Lookback | None = None,
        fits: Fits | None = None,
    ) -> None:
        self.signal, self.seed, self.log = signal, options.seed, DecisionLog()
        self.memory: Memory | None = None
        self.paused_until: int | None = None
        """A paper account replays the sessions before this day, but was not there to decide on them."""
        self.start = max((day for day in (start, signal.first_day()) if day is not None), default=None)
        self.steps = [*signal.steps(), *steps_of(options)]
        self.fits: Fits = {} if fits is None else fits
        self._lookback = signal.lookback
        self.universe = self._lookback | (universe or Lookback())
        needs = [getattr(part, "history", Lookback()) for part in (*self.steps, *(job for job, _ in self.jobs()))]
        self.history: Lookback = reduce(or_, needs, self.universe)
        chosen = signal.schedule if options.schedule is None else options.schedule
        self.schedule = make_schedule(chosen) if signal.keeps_to_schedule or options.schedule is not None else None
        """None where the signal has its own sense of when to decide."""
        names = ["signal", *map(step_name, self.steps)]
        self._stages = [
            f"{name} {names[:at].count(name) + 1}" if name in names[:at] else name for at, name in enumerate(names)
        ]

    def window(self, market: MarketData, row: int) -> Window:
        return Window(market, row, self._lookback, self.universe, self.seed, self.fits)

    def jobs(self) -> list[tuple[WindowJob[Any], list[int]]]:
        """What the signal and the steps will fit."""
        return [job for part in (self.signal, *self.steps) if hasattr(part, "jobs") for job in part.jobs(self.seed)]

    def can_enter(self, market: MarketData, row: int) -> bool:
        return (
            (self.start is None or market.days[row] >= self.start)
            and not market.thin[row]
            and self.history.rows(market, row) is not None
            and self.signal.usable_stocks(self.window(market, row)) >= self.signal.min_stocks
        )

    def first_row(self, market: MarketData, *, exactly: bool = False) -> int:
        """The first session with a full look-back and enough stocks; `exactly` refuses to wait for either."""
        days = market.days
        rows = market.full_rows if self.start is None else market.full_rows[days[market.full_rows] >= self.start]
        if not len(rows):
            raise InputError(f"The prices end on {to_text(days[-1])}, before the start, {to_text(self.start or 0)}.")
        with_history = (row for row in rows.tolist() if self.history.rows(market, row) is not None)
        first = next(with_history, None)
        if first is None or (exactly and first != rows[0]):
            possible = "" if first is None else f" The first possible start is {to_text(days[first])}."
            raise InputError(
                f"Too little history: a decision needs {self.history} of prices before it, but they run "
                f"from {to_text(days[0])} to {to_text(days[-1])}.{possible}"
            )
        for row in [first] if exactly else rows[rows >= first].tolist():
            if self.can_enter(market, row):
                return row
        found = self.signal.usable_stocks(self.window(market, first))
        raise InputError(
            f"Too few stocks: the strategy needs {self.signal.min_stocks}, but {found} are eligible on "
            f"{to_text(days[first])}{'' if exactly else ' and no later date has enough'}."
        )

    def scheduled_rows(self, market: MarketData, first: int) -> list[int]:
        """The sessions from `first` on which a decision can be due."""
        days, rows = market.days.tolist(), [first]
        for row in market.full_rows[market.full_rows > first].tolist():
            if self.schedule is None or self.schedule.is_due(market.sessions, days[row], days[rows[-1]]):
                rows.append(row)
        return rows

    def decide(self, market: MarketData, row: int, holdings: Callable[[], Holdings]) -> np.ndarray | None:
        """Target weights for every ticker at the close of `row`, or None where no decision is due."""
        signal, window, previous = self.signal, self.window(market, row), None
        if self.paused_until is not None and window.day < self.paused_until:
            return None
        if self.memory is None:
            if not self.can_enter(market, row):
                return None
        else:
            day, weights = self.memory
            if market.thin[row] or window.day <= day:
                return None
            previous = Decision(day, market.sessions.last_finished(month_number, day), weights)
            schedule = self.schedule
            if not (schedule.is_due(market.sessions, window.day, day) if schedule else signal.is_due(window, previous)):
                return None
        weights = signal.full_weights(window)
        if previous is not None and type(signal).blend is not Signal.blend:
            blended = signal.blend(window, weights.copy(), previous)
            weights = along(window.all_tickers, blended, f"{type(signal).__name__}.blend", window)
        self.memory = Memory(window.day, weights)
        self._log_labels(window)
        if self.steps:
            weights = self._apply_steps(weights, window, holdings())
        self.log.days.append(window.day)
        self.log.weights.append(weights)
        return weights

    def _apply_steps(self, weights: np.ndarray, window: Window, holdings: Holdings) -> np.ndarray:
        stages = [weights]
        for step in self.steps:
            stepped = step.apply(stages[-1].copy(), window, holdings)
            stages.append(along(window.all_tickers, stepped, type(step).__name__, window))
        for name, stage in zip(self._stages, stages, strict=True):
            self.log.stages.setdefault(name, []).append(stage)
        return stages[-1]

    def _log_labels(self, window: Window) -> None:
        labels = self.signal.labels(window)
        if labels is not None:
            everyone = np.full(len(window.all_tickers), -1, "int16")
            everyone[window.columns] = labels
            self.log.labels.append(everyone)
            self.log.short_of_stocks += int(np.count_nonzero(labels >= 0) < self.signal.min_stocks)
            self.log.stale.update(window.columns[labels < 0].tolist())
