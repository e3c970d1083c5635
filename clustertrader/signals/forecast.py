"""A signal that scores stocks, and leaves the hedge and the trading to the optimiser."""

from collections.abc import Mapping
from dataclasses import dataclass, fields

import numpy as np
import pandas as pd

from clustertrader.errors import InputError
from clustertrader.market import Window
from clustertrader.parameters import NonNegative, Positive, Share
from clustertrader.risk import RiskModel
from clustertrader.signals.optimiser_step import Optimiser, weight_per_score
from clustertrader.signals.risk_signal import RiskSignal
from clustertrader.signals.signal import Step, Weights

SCORE_CLIP = 3.0


@dataclass(kw_only=True)
class Forecast(RiskSignal):
    """Subclasses set `lookback` and write `scores`. By default the book is daily and dollar-neutral.

    A stock's expected daily return is `ic` x its volatility x its standard score. Each decision maximises the book's
    expected return, less its risk under the cluster risk model, less borrow, less the account's own cost of trading
    from today's holdings. A subclass may set any parameter as a class attribute.

    Examples
    --------
    >>> import clustertrader as ct
    >>> class Reversal(Forecast):
    ...     lookback = ct.Lookback(days=21)
    ...
    ...     def scores(self, window):
    ...         return -window.returns.sum()
    >>> result = ct.backtest(Reversal(gross=1), ct.synthetic_market(40, 1.2))
    """

    ic: Share = 0.0036
    """The correlation expected between the scores and one day's returns. A higher one pays for more trading."""
    holding_days: Positive = 10.0
    """The sessions over which a trade must earn its cost."""
    gross: Positive = 2.0
    """The most in longs plus shorts, as a multiple of equity. It also sets the aversion to risk."""
    net: NonNegative = 0.0
    """Longs less shorts, whose risk is measured against equal weights. With `gross` the same, the book is long only."""
    cap: Share = 0.05
    """The most in any one name, long or short."""
    max_beta: NonNegative | None = None
    """How far the book's forecast beta to equal weight may be from `net`."""
    max_turnover: Positive | None = None
    """The most that one decision buys and sells, as a share of equity."""

    schedule = "daily"
    score_name = "forecast, in standard deviations"

    def __post_init__(self) -> None:
        for parameter in fields(Forecast):
            if getattr(self, parameter.name) is parameter.default:  # not passed, so a subclass's attribute holds
                setattr(self, parameter.name, getattr(type(self), parameter.name))
        super().__post_init__()
        if self.net > min(self.gross, 1):
            raise InputError(f"net={self.net:g} can be no more than 1, nor than gross={self.gross:g}.")

    def scores(self, window: Window) -> Weights:
        """Higher is better, on any scale: an array along `window.tickers`, or a Series or dict.

        A stock that is left out or NaN has no view, and may still serve as a hedge.
        """
        raise InputError(f"{type(self).__name__} must have a scores(window) method.")

    def ranking(self, window: Window) -> np.ndarray:
        """The standard scores."""
        return standard_scores(_checked(self.scores(window), type(self).__name__, window))

    def weights(self, window: Window) -> np.ndarray:
        """In proportion to the standard scores: the book before any hedge or cost."""
        scores = self.ranking(window)
        return np.where(np.isnan(scores), 0, scores) * weight_per_score(self.gross, len(window.columns))

    def steps(self) -> list[Step]:
        shared = {parameter.name: getattr(self, parameter.name) for parameter in fields(Forecast)}
        return [Optimiser(model=RiskModel(shared.pop("engine")), **shared)]

    def usable_stocks(self, window: Window) -> int:
        return len(window.columns)


def standard_scores(scores: np.ndarray) -> np.ndarray:
    """Less their mean, over their deviation, and clipped at 3. NaN where they are not finite, or all are the same."""
    known, standard = np.isfinite(scores), np.full(len(scores), np.nan)
    values = scores[known]
    # This runs five times a decision, and np.ptp and np.clip would add half to its time.
    if len(values) and (spread := values[values.argmax()] - values[values.argmin()]):
        values = (values - values.sum() / len(values)) / spread  # so that no scale overflows when squared
        values /= (values.dot(values) / len(values)) ** 0.5
        standard[known] = np.minimum(np.maximum(values, -SCORE_CLIP), SCORE_CLIP)
    return standard


def _checked(scores: Weights, source: str, window: Window) -> np.ndarray:
    """Scores of stocks that are not eligible are ignored."""
    try:
        if isinstance(scores, Mapping | pd.Series):
            given = pd.Series(scores, dtype=float)
            if len(given) and not given.index.isin(window.all_tickers).any():
                raise ValueError
            scores = given.reindex(window.tickers)
        values = np.asarray(scores, dtype=float)
    except (TypeError, ValueError):
        values = np.array(np.nan)
    if values.shape != window.columns.shape:
        raise InputError(
            f"{source}.scores must give a number for each of its {len(window.columns)} stocks on "
            f"{window.date:%Y-%m-%d}: an array along window.tickers, or a Series or dict by ticker."
        )
    return values
