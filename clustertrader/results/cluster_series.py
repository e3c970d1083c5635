"""One engine's clusters at one look-back, date by date, with how they fit the returns that they were found in."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from clustertrader.clustering import Clusterer
from clustertrader.clustering.correlation import standardise
from clustertrader.clustering.job import ClusterJob
from clustertrader.clustering.quality import intra_inter, pair_intra_inter, purity
from clustertrader.clustering.scores import stability
from clustertrader.clustering.tracking import track_clusters
from clustertrader.market import Market, Window
from clustertrader.market.calendar import to_dates

BREAK_Z = -2.0


class Snapshot(NamedTuple):
    """One date's clusters. The arrays run along all the market's tickers."""

    day: int
    labels: np.ndarray
    """-1 where a stock has none."""
    offered: np.ndarray
    """Whether the engine was given the stock."""
    figures: dict[str, float]


class Detail(NamedTuple):
    """The last date's clustered stocks, for the charts that need their returns."""

    columns: np.ndarray
    scores: np.ndarray
    engine: Clusterer


def observe(cluster_job: ClusterJob, seed: int, window: Window) -> tuple[Snapshot, Detail]:
    found, engine = cluster_job.fit(window, [seed])
    labels = found[seed]
    placed = labels >= 0
    scores = standardise(cluster_job.sample(window).returns[:, placed[~window.stale]])
    figures: dict[str, float] = {"stocks": int(placed.sum()), "clusters": int(labels.max()) + 1}
    partitions = {"": labels[placed]}
    if window.sector_codes is not None:
        partitions["sector_"] = window.sector_codes[placed]
    if hasattr(engine, "leiden_labels_") and hasattr(engine, "threshold_"):
        figures |= {"threshold": engine.threshold_, "leiden_clusters": len(set(engine.leiden_labels_))}
        partitions["leiden_"] = engine.leiden_labels_
    for prefix, partition in partitions.items() if placed.any() else ():
        intra, inter = intra_inter(scores, partition)
        figures |= {f"{prefix}intra": intra, f"{prefix}inter": inter, f"{prefix}gap": intra - inter}
        figures[f"{prefix}pair_intra"], figures[f"{prefix}pair_inter"] = pair_intra_inter(scores, partition)
    everyone, offered = np.full(len(window.all_tickers), -1), np.zeros(len(window.all_tickers), bool)
    everyone[window.columns], offered[window.columns] = labels, ~window.stale
    return Snapshot(window.day, everyone, offered, figures), Detail(window.columns[placed], scores, engine)


@dataclass(repr=False)
class ClusterSeries:
    name: str
    """Its own in the study: the engine, and the look-back if that engine has several."""
    engine: str
    lookback: str
    residuals: str
    market: Market
    snapshots: list[Snapshot]

    @property
    def dates(self) -> pd.DatetimeIndex:
        return to_dates([snapshot.day for snapshot in self.snapshots])

    @cached_property
    def grid(self) -> np.ndarray:
        """Dates by the market's tickers. A cluster keeps its number, from 0; -1 is none."""
        return track_clusters(np.array([snapshot.labels for snapshot in self.snapshots]))

    @cached_property
    def labels(self) -> pd.DataFrame:
        rows, columns = np.nonzero(self.grid >= 0)
        return pd.DataFrame(
            {"date": self.dates[rows], "ticker": self.market.tickers[columns], "cluster": self.grid[rows, columns] + 1}
        )

    @cached_property
    def figures(self) -> pd.DataFrame:
        """A row per date: correlations, counts, and agreement with sectors and with the month before."""
        table = pd.DataFrame({"lookback": self.lookback, "date": self.dates, "engine": self.engine})
        table = table.join(pd.DataFrame([snapshot.figures for snapshot in self.snapshots]))
        if (sectors := self.market.sector_codes) is not None:
            table["sector_ari"] = [stability(labels, sectors) for labels in self.grid]
            table["sector_purity"] = [purity(labels[labels >= 0], sectors[labels >= 0]) for labels in self.grid]
        table["ari"] = [np.nan, *map(stability, self.grid, self.grid[1:])]
        table["ari_z"] = (table["ari"] - table["ari"].mean()) / max(table["ari"].std(), 1e-9)
        return table.assign(regime_break=table["ari_z"] < BREAK_Z)

    @property
    def spectral_step(self) -> list[tuple[object, ...]]:
        """For DynMSA, a row per measure: the mean change that the spectral step made, with a paired t-test."""
        if "leiden_gap" not in (table := self.figures):
            return []
        from scipy.stats import ttest_1samp

        rows: list[tuple[object, ...]] = []
        improved = int((table["gap"] > table["leiden_gap"] + 1e-12).sum())
        for measure in ("intra", "inter", "gap", "clusters"):
            change = (table[measure] - table[f"leiden_{measure}"]).dropna().round(12)
            test = tuple(ttest_1samp(change, 0)) if change.std() > 0 else (np.nan, np.nan)
            rows.append((self.lookback, self.engine, measure, len(table), improved, change.mean(), *test))
        return rows
