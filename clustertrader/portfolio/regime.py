"""An overlay that holds less while the market is in a state of high correlation."""

import numpy as np

from clustertrader.clustering.states.model import MarketStates
from clustertrader.execution.holdings import Holdings
from clustertrader.market import Lookback, Window

FIT_SPAN = Lookback(days=504)
HISTORY = Lookback(days=FIT_SPAN.days + 31)
"""The fit ends before the current month, so up to a month more is needed."""


class RegimeOverlay:
    """Guhr states are fitted each month on the two years before it; today's epoch joins the nearest.

    A diversified book's volatility grows with the root of the mean correlation, so exposure is scaled
    by the root of the typical correlation over the state's, and never above 1.
    """

    history = HISTORY

    def __init__(self) -> None:
        self._fitted: tuple[int, MarketStates, np.ndarray] | None = None

    def apply(self, targets: np.ndarray, window: Window, holdings: Holdings) -> np.ndarray:
        return targets * self.exposure(window)

    def exposure(self, window: Window) -> float:
        past = window.before_this_month(FIT_SPAN)
        if self._fitted is None or self._fitted[0] != past.day:
            known, sectors = np.unique(_sector_codes(past), return_inverse=True)
            model = MarketStates(n_init=10, seed=window.seed).fit(past.log_return_values, sectors)
            self._fitted = past.day, model, known
        _, model, known = self._fitted
        recent = window.with_lookback(Lookback(days=model.epoch_days))
        codes = _sector_codes(recent)
        seen = np.isin(codes, known)
        state = model.predict(recent.log_return_values[:, seen], np.searchsorted(known, codes[seen]))[0]
        typical = model.levels_[np.sort(model.labels_)[len(model.labels_) // 2]]
        return float(np.sqrt(typical / model.levels_[state])) if model.levels_[state] > typical > 0 else 1.0


def _sector_codes(window: Window) -> np.ndarray:
    return np.zeros(len(window.columns), int) if window.sector_codes is None else window.sector_codes
