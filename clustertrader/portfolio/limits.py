"""The step that caps single names and the whole book."""

from dataclasses import dataclass

import numpy as np

from clustertrader.execution.holdings import Holdings
from clustertrader.market import Window
from clustertrader.signals.weighting import scale_sides


@dataclass(frozen=True)
class WeightLimits:
    max_weight: float | None
    max_gross: float | None

    def apply(self, targets: np.ndarray, window: Window, holdings: Holdings) -> np.ndarray:
        return apply_limits(targets, self.max_weight, self.max_gross)


def apply_limits(weights: np.ndarray, max_weight: float | None, max_gross: float | None) -> np.ndarray:
    """Cut each name to `max_weight`, then the book to `max_gross`. What is cut stays in cash.

    Longs and shorts keep their ratio, so a neutral book stays neutral.
    """
    if max_weight is not None and np.abs(weights).max() > max_weight:
        clipped = weights.clip(-max_weight, max_weight)
        long, short = weights.clip(min=0).sum(), -weights.clip(max=0).sum()
        kept_long = clipped.clip(min=0).sum() / long if long else 1
        kept = min(kept_long, -clipped.clip(max=0).sum() / short if short else 1)
        weights = scale_sides(clipped, long * kept, short * kept)
    if max_gross is not None and np.abs(weights).sum() > max_gross:
        weights = weights * (max_gross / np.abs(weights).sum())
    return weights
