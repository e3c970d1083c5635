"""When to decide, and the way from a window to final target weights."""

from collections.abc import Callable
from functools import reduce
from operator import or_
from typing import Any

import numpy as np

from clustertrader.clustering.fitting import WindowJob
from clustertrader.errors import InputError
from clustertrader.execution.holdings import Holdings
from clustertrader.market import Lookback, Window
from clustertrader.market.calendar import to_text
from clustertrader.market.data import MarketData
from clustertrader.market.window import Fits
from clustertrader.portfolio.decision_log import DecisionLog
from clustertrader.portfolio.memory import Memory
from clustertrader.portfolio.options import TargetOptions
from clustertrader.portfolio.signal_runner import SignalRunner, apply_steps
from clustertrader.portfolio.steps import step_name, steps_of
from clustertrader.signals import Forecast, Signal


class Decider:
    """Runs a signal and its steps, session by session. Only the steps see the account.

    Nothing is decided before the day `start`. `universe` is the look-back over which stocks must have prices, where
    runs are to share one. `fits` may hold clusters computed ahead. With `same_close`, orders fill as they are decided.
    """

    def __init__(
        self,
        signal: Signal,
        options: TargetOptions,
        *,
        start: int | None = None,
        universe: Lookback | None = None,
        fits: Fits | None = None,
        same_close: bool = False,
    ) -> None:
        self.signal, self.seed, self.log = signal, options.seed, DecisionLog(is_forecast=isinstance(signal, Forecast))
        self.memory: Memory | None = None
        self.paused_until: int | None = None
        """A paper account replays the sessions before this day, but was not there to decide on them."""
        self.start, self.same_close = start, same_close
        self._steps = steps_of(options)
        self._runner = runner = SignalRunner(signal, options.schedule, own_book=bool(signal.steps() and self._steps))
        self.schedule = runner.schedule
        """None where the signal has its own sense of when to decide."""
        self.parts: list[object] = [
            part for each in runner.family() for part in (each.signal, each.schedule, *each.steps)
        ]
        """Every signal, schedule and step that has a say."""
        self.parts += self._steps
        self.fits: Fits = {} if fits is None else fits
        self.universe = runner.lookback | (universe or Lookback())
        readers = [*self.parts, *runner.family(), *(job for job, _ in self.jobs())]
        histories = (getattr(reader, "history", Lookback()) for reader in readers)
        self.history: Lookback = reduce(or_, histories, self.universe)
        names = ["signal", *map(step_name, [*runner.steps, *self._steps])]
        self._stages = [
            f"{name} {names[:at].count(name) + 1}" if name in names[:at] else name for at, name in enumerate(names)
        ]

    def replay(self, weights: dict[int, np.ndarray]) -> None:
        """Take the signal's `weights`, by day, from a run that differed only in its account. The steps decide anew."""
        self._runner.known = weights

    def window(self, market: MarketData, row: int) -> Window:
        return Window(market, row, self._runner.lookback, self.universe, self.seed, self.fits, self.same_close)

    def jobs(self) -> list[tuple[WindowJob[Any], list[int]]]:
        """What the signal and the steps will fit."""
        return [job for part in self.parts if hasattr(part, "jobs") for job in part.jobs(self.seed)]

    def _first_day(self, market: MarketData) -> int | None:
        """A signal that begins on a closed day can order for the next open, as if at the close before."""
        own = self.signal.first_day()
        row = -1 if own is None else int(market.days.searchsorted(own, side="right")) - 1
        if own is not None and row >= 0 and self.window(market, row).last_day_to_order(market.days.item(row)) >= own:
            own = int(market.days[row])
        return max((day for day in (self.start, own) if day is not None), default=None)

    def can_enter(self, market: MarketData, row: int) -> bool:
        start = self._first_day(market)
        return (
            (start is None or market.days[row] >= start)
            and not market.thin[row]
            and self.history.rows(market, row) is not None
            and self.signal.usable_stocks(self.window(market, row)) >= self.signal.min_stocks
        )

    def first_row(self, market: MarketData, *, exactly: bool = False) -> int:
        """The first session with a full look-back and enough stocks; `exactly` refuses to wait for either."""
        days, start = market.days, self._first_day(market)
        rows = market.full_rows if start is None else market.full_rows[days[market.full_rows] >= start]
        if not len(rows):
            raise InputError(f"The prices end on {to_text(days[-1])}, before the start, {to_text(start or 0)}.")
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
        return self._runner.scheduled_rows(market, first)

    def decide(self, market: MarketData, row: int, holdings: Callable[[], Holdings]) -> np.ndarray | None:
        """Target weights for every ticker at the close of `row`, or None where no decision is due."""
        window, memory = self.window(market, row), self.memory
        if self.paused_until is not None and window.day < self.paused_until:
            return None
        if memory is None:
            if not self.can_enter(market, row):
                return None
        elif market.thin[row] or window.day <= memory.day or not self._runner.is_due(window, memory):
            return None
        stages, self.memory = self._runner.decide(window, memory, holdings)
        if self._steps:
            stages += apply_steps(self._steps, stages[-1], window, holdings())
        self._log_stages(window, stages)
        self._log_labels(window)
        return stages[-1]

    def _log_stages(self, window: Window, stages: list[np.ndarray]) -> None:
        self.log.days.append(window.day)
        self.log.weights.append(stages[-1])
        if len(stages) > 1:
            for name, stage in zip(self._stages, stages, strict=True):
                self.log.stages.setdefault(name, []).append(stage)
        for part in self.parts:
            if missed := getattr(part, "missed", None):
                self.log.missed_limits.update(missed)
                missed.clear()

    def _log_labels(self, window: Window) -> None:
        labels = self.signal.labels(window)
        if labels is not None:
            everyone = np.full(len(window.all_tickers), -1, "int16")
            everyone[window.columns] = labels
            self.log.labels.append(everyone)
            self.log.short_of_stocks += int(np.count_nonzero(labels >= 0) < self.signal.min_stocks)
            self.log.stale.update(window.columns[labels < 0].tolist())
