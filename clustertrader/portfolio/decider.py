"""When to decide, and the steps from a window to final target weights."""

from dataclasses import dataclass, field

import numpy as np

from clustertrader.clustering.job import LabelsByDay, own_seed
from clustertrader.errors import InputError
from clustertrader.market import Lookback, Market, Window
from clustertrader.market.calendar import to_text
from clustertrader.portfolio import regime
from clustertrader.signals.signal import ClusterSignal, Decision, Signal
from clustertrader.signals.weighting import apply_limits


@dataclass
class DecisionLog:
    """What was decided, for reports."""

    days: list[int] = field(default_factory=list)
    weights: list[np.ndarray] = field(default_factory=list)
    labels: list[np.ndarray] = field(default_factory=list)
    """For a cluster signal, each decision's label for every ticker; -1 where it has none."""
    stale: set[int] = field(default_factory=set)
    short_of_stocks: int = 0


class Decider:
    """Runs a signal session by session. It never sees the account, so every broker gets the same targets.

    `universe` is the look-back over which stocks must have prices, where runs are to share one.
    `labels` may hold clusters computed ahead. `previous` is its whole memory.
    """

    def __init__(
        self,
        signal: Signal,
        *,
        start: int | None = None,
        universe: Lookback | None = None,
        seed: int = 0,
        max_weight: float | None = None,
        max_gross: float | None = None,
        regime_overlay: bool = False,
        labels: LabelsByDay | None = None,
        previous: Decision | None = None,
    ) -> None:
        self.signal, self.previous, self.log = signal, previous, DecisionLog()
        self.start = max((day for day in (start, signal.first_day()) if day is not None), default=None)
        self._lookback = signal.lookback
        self.universe = self._lookback | (universe or Lookback())
        self.history = self.universe | (regime.HISTORY if regime_overlay else Lookback())
        self._limits = max_weight, max_gross
        self._overlay = regime.RegimeOverlay(seed) if regime_overlay else None
        self._labels = labels or {}
        self.seeds: list[int] = []
        if isinstance(signal, ClusterSignal):
            fixed = own_seed(signal.engine)
            self.seeds = signal.seeds(seed if fixed is None else fixed)

    def window(self, market: Market, row: int) -> Window:
        return Window(market, row, self._lookback, self.universe)

    def can_enter(self, market: Market, row: int) -> bool:
        return (
            (self.start is None or market.days[row] >= self.start)
            and not market.thin[row]
            and self.history.rows(market, row) is not None
            and self.signal.usable_stocks(self.window(market, row)) >= self.signal.min_stocks
        )

    def first_row(self, market: Market, *, exactly: bool = False) -> int:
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

    def scheduled_rows(self, market: Market, first: int) -> list[int]:
        """The sessions from `first` on which the schedule calls for a decision."""
        rows = market.full_rows[market.full_rows >= first].tolist()
        if self.signal.schedule == "daily":
            return rows
        months = [market.last_finished_month(row) for row in rows]
        return [row for row, month, before in zip(rows, months, [None, *months], strict=False) if month != before]

    def decide(self, market: Market, row: int) -> np.ndarray | None:
        """Target weights for every ticker at the close of `row`, or None where no decision is due."""
        signal, previous = self.signal, self.previous
        window = Window(market, row, self._lookback, self.universe)
        if previous is None:
            if not self.can_enter(market, row):
                return None
        elif market.thin[row] or not signal.is_due(window, previous):
            return None
        weights = self._clustered(signal, window) if isinstance(signal, ClusterSignal) else signal.full_weights(window)
        if previous is not None:
            weights = signal.blend(window, weights, previous)
        day = window.day
        self.previous = Decision(day, window.last_finished_month if signal.schedule == "monthly" else 0, weights)
        if self._overlay:
            weights = weights * self._overlay.exposure(window)
        if self._limits != (None, None):
            weights = apply_limits(weights, *self._limits)
        self.log.days.append(day)
        self.log.weights.append(weights)
        return weights

    def _clustered(self, signal: ClusterSignal, window: Window) -> np.ndarray:
        known = self._labels.get(window.day) or signal.cluster_job.labels(window, self.seeds)
        labels = np.array([known[seed] for seed in self.seeds])
        everyone = np.full(len(window.all_tickers), -1, "int16")
        everyone[window.columns] = labels[0]
        self.log.labels.append(everyone)
        self.log.short_of_stocks += int(np.count_nonzero(labels[0] >= 0) < signal.min_stocks)
        self.log.stale.update(window.columns[labels[0] < 0].tolist())
        return signal.spread_out(window, signal.weights_from(window, labels))
