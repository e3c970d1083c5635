"""What a signal is."""

from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
import pandas as pd

from clustertrader.clustering.fitting import WindowJob
from clustertrader.errors import InputError
from clustertrader.execution.holdings import Holdings
from clustertrader.market import Lookback, Window
from clustertrader.market.calendar import month_number
from clustertrader.market.timeline import Timeline
from clustertrader.parameters import Configurable
from clustertrader.signals.schedules import Schedule, make_schedule

Weights: TypeAlias = np.ndarray | Sequence[float] | pd.Series | Mapping[str, float]
"""An array along `window.tickers`, or values by ticker, where those left out are zero."""


class Decision(NamedTuple):
    """The last decision: all that a signal remembers.

    Examples
    --------
    >>> class Smoothed(ct.signals.Contrarian):
    ...     def blend(self, window, weights, previous):
    ...         return (weights + previous.weights) / 2
    """

    day: int
    """Counted from 1970."""
    weights: np.ndarray
    """One for each of `window.all_tickers`, before any step."""
    sessions: Timeline

    @property
    def month(self) -> int:
        """The latest month that had ended by then, counted from January 1970."""
        return self.sessions.last_finished(month_number, self.day)


class Step(Protocol):
    """Turns targets into targets. Steps alone may see the account.

    A step may have a `history`, the `Lookback` that must exist before the first decision, and `jobs` as a signal does.

    Examples
    --------
    >>> class LongOnly:
    ...     def apply(self, targets, window, holdings):
    ...         return targets.clip(min=0)
    >>> bool(ct.weights("contrarian", market, steps=[LongOnly()]).min() > 0)
    True
    """

    def apply(self, targets: np.ndarray, window: Window, holdings: Holdings) -> np.ndarray:
        """A new array of shares of equity. Both are along `window.all_tickers`."""


def _on_own_window(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def narrowed(self: "Signal", window: Window, *arguments: Any, **keywords: Any) -> Any:
        return method(self, window.spanning(self.lookback), *arguments, **keywords)

    return narrowed


class Signal(Configurable):
    """Turns the past into target weights. Subclasses set `lookback` and `schedule`, and write `weights`.

    A signal always gets the look-back that it declares, even when another signal calls it.

    Examples
    --------
    >>> class LowVolatility(Signal):
    ...     lookback = Lookback(days=60)
    ...
    ...     def weights(self, window):
    ...         return dict.fromkeys(window.returns.std().nsmallest(20).index, 1 / 20)
    """

    schedule: str | int | Schedule = "monthly"
    """One of "daily", "weekly", "monthly", "quarterly" or a number of sessions. The `schedule` setting overrides it."""
    min_stocks = 1
    score_name = ""
    """What `ranking` measures, in words."""

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        for name in ("weights", "weights_from", "scores", "ranking"):
            if callable(method := vars(cls).get(name)) and not isinstance(method, staticmethod):
                setattr(cls, name, _on_own_window(method))

    @property
    def lookback(self) -> Lookback:
        return Lookback()

    def weights(self, window: Window) -> Weights:
        """Shares of equity, negative for shorts: an array along `window.tickers`, or a Series or dict."""
        raise InputError(f"{type(self).__name__} must have a weights(window) method.")

    def ranking(self, window: Window) -> np.ndarray | None:
        """For explanations: the score by which it chose, along `window.tickers`."""
        return None

    def labels(self, window: Window) -> np.ndarray | None:
        """The clusters that it trades on, along `window.tickers`."""
        return None

    def jobs(self, seed: int) -> list[tuple[WindowJob[Any], list[int]]]:
        """What it will fit, with which seeds, so that runners can do that ahead and in parallel."""
        return []

    def steps(self) -> list[Step]:
        """Its own steps, which come before those of the settings."""
        return []

    def parts(self) -> list[tuple["Signal", float]]:
        """The signals whose books it adds up, in place of `weights`, each with its share of equity."""
        return []

    def usable_stocks(self, window: Window) -> int:
        return len(window.columns)

    def first_day(self) -> int | None:
        """A day before which the signal has nothing to say."""
        return None

    def is_due(self, window: Window, previous: Decision) -> bool:
        """Whether to decide at this close."""
        return make_schedule(self.schedule).is_due(window.sessions, window.day, previous.day)

    @property
    def keeps_to_schedule(self) -> bool:
        """Whether the calendar alone says when it decides."""
        return type(self).is_due is Signal.is_due

    def blend(self, window: Window, weights: np.ndarray, previous: Decision) -> np.ndarray:
        """Today's weights along `window.all_tickers`, given the last decision."""
        return weights

    def full_weights(self, window: Window) -> np.ndarray:
        """`weights` along all the market's tickers."""
        full = np.zeros(len(window.all_tickers))
        if len(window.columns):
            full[window.columns] = along(window.tickers, self.weights(window), type(self).__name__, window)
        return full


def along(tickers: pd.Index, weights: Weights, source: str, window: Window) -> np.ndarray:
    """What a user's code returned, as one finite weight for each of `tickers`, or an error that names `source`."""
    try:
        if isinstance(weights, Mapping | pd.Series):
            given = pd.Series(weights, dtype=float)
            unknown = given.index[given != 0].difference(tickers)
            if len(unknown):
                raise InputError(f"{source} chose {unknown[0]}, which is not eligible on {window.date:%Y-%m-%d}.")
            weights = given.reindex(tickers, fill_value=0.0)
        values = np.asarray(weights, dtype=float)
    except InputError:
        raise
    except (TypeError, ValueError):
        values = np.array(np.nan)
    if values.shape != (len(tickers),) or not np.isfinite(values).all():
        raise InputError(
            f"{source} must give one finite weight for each of its {len(tickers)} stocks on {window.date:%Y-%m-%d}."
        )
    return values
