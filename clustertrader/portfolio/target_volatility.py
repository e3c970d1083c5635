"""The step that sizes a book by its forecast volatility."""

import numpy as np

from clustertrader.execution.holdings import Holdings
from clustertrader.market import Window
from clustertrader.risk import RiskModel

MOST_GROSS = 2.0  # what a US margin account may hold overnight


class TargetVolatility:
    """Scales the whole book, so that its forecast volatility is `target` a year.

    A calm forecast is no licence for any leverage. The step raises longs plus shorts no further than `max_gross`
    times equity, by default 2, and longs less shorts no further than equity, so that it borrows no cash.
    """

    def __init__(self, model: RiskModel, target: float, max_gross: float | None = None) -> None:
        self.model, self.history, self.jobs = model, model.history, model.jobs
        self.target, self.max_gross = target, max_gross or MOST_GROSS

    def apply(self, targets: np.ndarray, window: Window, holdings: Holdings) -> np.ndarray:
        if not targets.any():
            return targets
        volatility = np.sqrt(window.sessions.per_year * self.model.book_variance(window, targets))
        used = max(np.abs(targets).sum() / self.max_gross, targets.sum())
        return targets * min(self.target / volatility, max(1 / used, 1))
