"""The pure step from a window to cluster labels."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from clustertrader.clustering.catalog import make_engine
from clustertrader.clustering.engine import UNCLUSTERED, Clusterer, Engine, EngineLike, Sample, number_by_size
from clustertrader.clustering.fitting import value_key
from clustertrader.clustering.foreign import fit_foreign
from clustertrader.clustering.residuals import ResidualModel, residual_returns
from clustertrader.errors import InputError
from clustertrader.market import Lookback, Window
from clustertrader.parallel import one_thread

SEED_NAMES = ("seed", "random_state")


@dataclass(frozen=True)
class ClusterJob:
    """Everything but the seed and the prices that decides a day's clusters."""

    engine: EngineLike | None
    lookback: Lookback
    residuals: ResidualModel = "raw"
    components: int = 1
    correlation_days: int | None = None
    count_days: int | None = None

    @property
    def key(self) -> str:
        """Equal for jobs that give the same labels."""
        engine = make_engine(self.engine)
        parameters = {
            name: value_key(value)
            for name, value in vars(engine).items()
            if name not in SEED_NAMES and not name.endswith("_")
        }
        return repr((type(engine), vars(self) | {"engine": parameters}))

    def span(self, window: Window) -> Window:
        return window.spanning(self.lookback)

    def sample(self, window: Window) -> Sample:
        """The engine's input: the residuals of the stocks that are not stale."""
        live, sectors = ~window.stale, window.sector_codes
        returns = residual_returns(window, self.residuals, self.components)
        return Sample(
            returns[-(self.correlation_days or 0) :],
            window.tickers.to_numpy()[live],
            None if sectors is None else sectors[live],
            returns[-self.count_days :] if self.count_days else None,
        )

    def __call__(self, window: Window, seeds: Sequence[int]) -> dict[int, np.ndarray]:
        """For each seed, a label per eligible stock: -1 for those left out."""
        return self.fit(window, seeds)[0]

    def fit(self, window: Window, seeds: Sequence[int]) -> tuple[dict[int, np.ndarray], Clusterer]:
        """The labels, and a copy of the engine that holds what it learnt."""
        live, engine = ~window.stale, copy.copy(make_engine(self.engine))
        labels = np.full((len(seeds), len(live)), UNCLUSTERED, dtype="int16")
        if live.sum() < 3:
            labels[:, live] = 0
            return dict(zip(seeds, labels, strict=True)), engine
        with one_thread():
            sample = self.sample(window)
            try:
                if isinstance(engine, Engine) and type(engine).fit is Engine.fit:
                    found = engine.cluster_seeds(sample, seeds)
                else:
                    engines = [copy.deepcopy(engine) for _ in seeds]  # so that no date can learn from another
                    found = [_fit_foreign(*pair, sample, window) for pair in zip(engines, seeds, strict=True)]
                    engine = engines[0]
            except InputError as error:
                raise InputError(f"On {window.date:%Y-%m-%d}: {error}") from error
        for row, numbers in zip(labels, found, strict=True):
            if np.shape(numbers) != (sample.stocks,):
                raise InputError(
                    f"{type(engine).__name__} gave labels of shape {np.shape(numbers)} for {sample.stocks} "
                    "stocks. An engine gets days x stocks and labels the columns."
                )
            row[live] = number_by_size(numbers)
        return dict(zip(seeds, labels, strict=True)), engine


def _fit_foreign(engine: Clusterer, seed: int, sample: Sample, window: Window) -> np.ndarray:
    set_seed(engine, seed)
    returns = pd.DataFrame(sample.returns, window.dates[-len(sample.returns) :], pd.Index(sample.tickers))
    return fit_foreign(engine, returns, None if window.sectors is None else window.sectors[~window.stale])


def _seed_slots(engine: object) -> list[tuple[object, str]]:
    """Where an engine keeps its seeds, and so do the estimators inside it, as in a pipeline."""
    inner = engine.get_params().values() if hasattr(engine, "get_params") else ()
    owners = [engine, *(part for part in inner if hasattr(part, "fit"))]
    return [(owner, name) for owner in owners for name in SEED_NAMES if hasattr(owner, name)]


def own_seed(engine: object) -> int | None:
    """A seed set on the engine itself, which outranks the run's."""
    seeds = (getattr(owner, name) for owner, name in _seed_slots(engine))
    return next((seed for seed in seeds if isinstance(seed, int)), None)


def set_seed(engine: object, seed: int | None) -> None:
    for owner, name in _seed_slots(engine):
        setattr(owner, name, seed)
