"""What was decided, for reports."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np


@dataclass
class DecisionLog:
    """Lists run over the decisions, and arrays over all the market's tickers."""

    days: list[int] = field(default_factory=list)
    weights: list[np.ndarray] = field(default_factory=list)
    """The final targets."""
    stages: dict[str, list[np.ndarray]] = field(default_factory=dict)
    """The weights as the signal gave them, and after each step, by its name. Empty where there are no steps."""
    labels: list[np.ndarray] = field(default_factory=list)
    """For a signal with clusters; -1 where a stock has none."""
    stale: set[int] = field(default_factory=set)
    short_of_stocks: int = 0
    is_forecast: bool = False
    """Whether the stage "signal" is in proportion to a forecast's standard scores, and zero where there is none."""
    missed_limits: Counter[str] = field(default_factory=Counter)
    """For each of the optimiser's limits, the decisions that could not meet it."""
