"""Market states: k-means over short-epoch correlation matrices, and their Markov chain."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

import msgspec
import numpy as np
import pandas as pd

from clustertrader.clustering.kmeans import Starts, kmeans
from clustertrader.clustering.states.epochs import guhr_matrices, mean_pearson_matrix, pearson_inner_products
from clustertrader.clustering.ward import classical_scaling
from clustertrader.errors import InputError
from clustertrader.parameters import Configurable, Seed
from clustertrader.progress import with_progress

SEARCH_COUNTS = range(4, 9)
SEARCH_EXPONENTS = (0.0, 0.2, 0.4, 0.6, 0.8)
SEARCH_AXES = 100  # hundreds of k-means runs on thousands of axes would take an hour
MAX_PEARSON_EPOCHS = 8_000


@dataclass(kw_only=True)
class MarketStates(Configurable):
    """After `fit`, for each epoch: `labels_` (from 0, by rising mean correlation) and `mean_correlation_`."""

    k: Annotated[int, msgspec.Meta(ge=2, le=50)] = 5
    variant: Literal["guhr", "pearson"] = "guhr"
    epoch_days: Annotated[int, msgspec.Meta(ge=3)] = 20
    exponent: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.0
    """The power map raises each correlation's size to 1 + exponent, which damps noise."""
    n_init: Starts = 20
    seed: Seed = 0

    def fit(self, log_returns: np.ndarray, sectors: np.ndarray) -> Self:
        """`log_returns` is days x stocks, NaN where missing; `sectors` has a whole number per stock."""
        self._log_returns = log_returns
        self.points_ = self._points(log_returns, sectors)
        labels = kmeans(self.points_, self.k, self.seed, self.n_init)[0]
        levels = pd.Series(self.mean_correlation_).groupby(labels).mean()
        if len(levels) < self.k:
            raise InputError(f"The epochs are too alike to form {self.k} states.")
        self.labels_ = np.argsort(np.argsort(levels.to_numpy()))[labels]
        self.levels_ = np.sort(levels.to_numpy())
        self.centres_ = np.array([self.points_[self.labels_ == state].mean(axis=0) for state in range(self.k)])
        return self

    def _points(self, log_returns: np.ndarray, sectors: np.ndarray) -> np.ndarray:
        """A row per epoch, at the same distances from each other as the epochs' matrices."""
        epochs = len(log_returns) - self.epoch_days + 1
        if epochs < 2 * self.k:
            needed = self.epoch_days + 2 * self.k
            raise InputError(f"Too little history: {self.k} states need {needed} sessions, not {len(log_returns) + 1}.")
        if log_returns.shape[1] < 3:
            raise InputError(f"Too few stocks: states need 3, but there are {log_returns.shape[1]}.")
        self.matrices_, self.mean_correlation_ = guhr_matrices(log_returns, sectors, self.epoch_days)
        if self.variant == "pearson":
            if epochs > MAX_PEARSON_EPOCHS:
                raise InputError(f"The Pearson variant's limit is {MAX_PEARSON_EPOCHS:,} epochs: narrow `start=`.")
            products = pearson_inner_products(log_returns, self.epoch_days, self.exponent)
            return classical_scaling(products).astype("float32")
        if self.exponent:
            self.matrices_ = guhr_matrices(log_returns, sectors, self.epoch_days, self.exponent)[0]
        return _upper_triangles(self.matrices_)

    def predict(self, log_returns: np.ndarray, sectors: np.ndarray) -> np.ndarray:
        """The nearest state of each new epoch. For the Guhr variant."""
        size = self.matrices_.shape[1]
        points = _upper_triangles(guhr_matrices(log_returns, sectors, self.epoch_days, self.exponent, size)[0])
        return ((points[:, None] - self.centres_) ** 2).sum(axis=2).argmin(axis=1)

    def state_matrix(self, state: int) -> np.ndarray:
        """The mean matrix of a state's epochs: by sector for Guhr, by stock for Pearson."""
        chosen = np.flatnonzero(self.labels_ == state)
        if self.variant == "guhr":
            return self.matrices_[chosen].mean(axis=0)
        return mean_pearson_matrix(self._log_returns, chosen, self.epoch_days, self.exponent)

    def scaling_map(self) -> np.ndarray:
        """Classical multidimensional scaling of the epochs to two dimensions."""
        centred = self.points_ - self.points_.mean(axis=0)
        if self.variant == "guhr":  # Pearson's points already lie on their principal axes
            centred = centred @ np.linalg.eigh(centred.T @ centred)[1][:, ::-1]
        return np.pad(centred, ((0, 0), (0, 1)))[:, :2]

    def search(self, log_returns: np.ndarray, sectors: np.ndarray) -> pd.DataFrame:
        """For each k and exponent, how much the mean distance to the centre varies between single starts."""
        rows = []
        for exponent in with_progress(SEARCH_EXPONENTS, "Searching", len(SEARCH_EXPONENTS)):
            points = replace(self, exponent=exponent)._points(log_returns, sectors)
            if self.variant == "pearson":
                points = points[:, :SEARCH_AXES].copy()
            for k in SEARCH_COUNTS:
                runs = (kmeans(points, k, self.seed + start)[0] for start in range(max(self.n_init, 2)))
                distances = [_mean_distance(points, labels) for labels in runs]
                rows.append((k, exponent, np.mean(distances), np.std(distances)))
        return pd.DataFrame(rows, columns=["k", "exponent", "intra_distance", "spread"])


def _upper_triangles(matrices: np.ndarray) -> np.ndarray:
    first, second = np.triu_indices(matrices.shape[1])
    return matrices[:, first, second]


def _mean_distance(points: np.ndarray, labels: np.ndarray) -> float:
    members = np.eye(labels.max() + 1, dtype=points.dtype)[labels]
    centres = members.T @ points / np.maximum(members.sum(axis=0), 1)[:, None]
    return float(np.linalg.norm(points - centres[labels], axis=1).mean())
