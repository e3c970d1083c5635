"""Reversal and momentum, hedged through the cluster risk model."""

from dataclasses import dataclass
from typing import Annotated

import msgspec
import numpy as np

from clustertrader.market import Lookback, Window
from clustertrader.risk.volatility import YEAR
from clustertrader.signals.forecast import Forecast, standard_scores

MONTH = 21
REVERSAL_HALF_LIVES = (3, 10)
LARGEST_MOVE = 3.0
"""In volatilities. A larger move is news or a bad price, and neither reverts as a flow of orders does."""

_AGES = np.arange(YEAR)[::-1]
_DAY_WEIGHTS = np.array([*(-(0.5 ** (_AGES / days)) for days in REVERSAL_HALF_LIVES), _AGES >= MONTH])


@dataclass(kw_only=True)
class ClusterNeutral(Forecast):
    """Daily, dollar-neutral: short-term reversal and a year's momentum, hedged within clusters, trading when it pays.

    Both are taken on returns divided by volatility. Reversal is the mean of two exponential means, with half-lives of
    3 and 10 sessions, and momentum is the last year less its last month.

    Examples
    --------
    >>> import clustertrader as ct
    >>> result = ct.backtest(ClusterNeutral(momentum=0), ct.synthetic_market(40, 1.2))
    """

    momentum: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.4
    """Momentum's share of the score. The rest is reversal's."""

    lookback = Lookback(days=YEAR)

    def scores(self, window: Window) -> np.ndarray:
        moves = window.return_values * self.risk_model.shared_forecast(window).variances ** -0.5
        moves.clip(-LARGEST_MOVE, LARGEST_MOVE, out=moves)
        sums = np.array([weights @ moves for weights in _DAY_WEIGHTS])  # a matrix product would first copy `moves`
        sums[:, window.stale] = np.nan
        fast, slow, momentum = map(standard_scores, sums)
        return (1 - self.momentum) * standard_scores(fast + slow) + self.momentum * momentum
