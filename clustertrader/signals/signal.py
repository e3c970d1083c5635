"""What a signal is."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from clustertrader.clustering import make_engine
from clustertrader.clustering.job import ClusterJob, own_seed
from clustertrader.errors import InputError
from clustertrader.market import Lookback, Window
from clustertrader.parameters import Configurable


class Decision(NamedTuple):
    """The last decision: all that a signal remembers."""

    day: int
    month: int
    """The latest month that had ended by then."""
    weights: np.ndarray
    """One for each of the market's tickers, before limits and overlays."""

    def to_json(self, tickers: pd.Index) -> dict[str, Any]:
        held = np.flatnonzero(self.weights)
        weights = dict(zip(tickers[held], self.weights[held].tolist(), strict=True))
        return {"day": self.day, "month": self.month, "weights": weights}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any], tickers: pd.Index) -> "Decision":
        weights = np.array([saved["weights"].get(ticker, 0.0) for ticker in tickers])
        return cls(saved["day"], saved["month"], weights)


class Signal(Configurable):
    """Turns the past into target weights. Subclasses set `lookback` and `schedule` and write `weights`."""

    schedule = "monthly"
    """Either "monthly" or "daily"."""
    min_stocks = 1

    @property
    def lookback(self) -> Lookback:
        return Lookback()

    def weights(self, window: Window) -> Any:
        """Shares of equity, negative for shorts: an array along `window.tickers`, or a Series or dict."""
        raise NotImplementedError

    def usable_stocks(self, window: Window) -> int:
        return len(window.columns)

    def first_day(self) -> int | None:
        """A day before which the signal has nothing to say."""
        return None

    def is_due(self, window: Window, previous: Decision) -> bool:
        """Whether to decide at this close. A month end that was missed is made up."""
        return self.schedule == "daily" or window.last_finished_month > previous.month

    @property
    def keeps_to_schedule(self) -> bool:
        """Whether the calendar alone says when it decides."""
        return type(self).is_due is Signal.is_due

    def blend(self, window: Window, weights: np.ndarray, previous: Decision) -> np.ndarray:
        """The step with memory: today's full row of weights, given the last."""
        return weights

    def full_weights(self, window: Window) -> np.ndarray:
        """`weights` along all the market's tickers."""
        return self.spread_out(window, self.weights(window) if len(window.columns) else [])

    def spread_out(self, window: Window, weights: Any) -> np.ndarray:
        name = type(self).__name__
        if isinstance(weights, Mapping | pd.Series):
            given = pd.Series(weights, dtype=float)
            unknown = given.index[given != 0].difference(window.tickers)
            if len(unknown):
                raise InputError(f"{name} chose {unknown[0]}, which is not eligible on {window.date:%Y-%m-%d}.")
            weights = given.reindex(window.tickers, fill_value=0.0)
        weights = np.asarray(weights, dtype=float)
        if weights.shape != window.columns.shape or not np.isfinite(weights).all():
            raise InputError(
                f"{name} must give one finite weight for each of the {len(window.columns)} stocks in the "
                f"window of {window.date:%Y-%m-%d}."
            )
        full = np.zeros(len(window.all_tickers))
        full[window.columns] = weights
        return full


@dataclass(kw_only=True)
class ClusterSignal(Signal):
    """A signal over clusters. Subclasses write `cluster_job` and `weights_from`.

    Keeping the two apart lets dates be clustered in parallel, and lets a sweep share the labels.
    """

    engine: Any
    """An engine, or its SPEC."""

    partitions = 1
    """How many seeds' partitions `weights_from` gets."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.engine = make_engine(self.engine)

    @property
    def cluster_job(self) -> ClusterJob:
        return ClusterJob(self.engine, self.lookback)

    def weights_from(self, window: Window, labels: np.ndarray) -> np.ndarray:
        """Weights along `window.tickers`, from labels of shape partitions x stocks; -1 is left out."""
        raise NotImplementedError

    def seeds(self, seed: int) -> list[int]:
        return [(seed * self.partitions + offset) % 2**31 for offset in range(self.partitions)]

    def weights(self, window: Window) -> np.ndarray:
        labels = self.cluster_job.labels(window, self.seeds(own_seed(self.engine) or 0))
        return self.weights_from(window, np.array(list(labels.values())))

    @property
    def min_stocks(self) -> int:  # type: ignore[override]
        k = getattr(self.engine, "k", None)
        return max(4, k if isinstance(k, int) else 0)

    def usable_stocks(self, window: Window) -> int:
        return int(np.count_nonzero(~window.stale))
