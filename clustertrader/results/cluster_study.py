"""What an engine found, date by date: the tables of the `clusters` command."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from clustertrader.clustering.correlation import standardise
from clustertrader.clustering.job import ClusterJob
from clustertrader.clustering.quality import intra_inter, purity
from clustertrader.market import Market, Window
from clustertrader.market.calendar import to_dates

BREAK_Z = -2.0


class Snapshot(NamedTuple):
    """One date's clusters."""

    day: int
    labels: np.ndarray
    """For each of the market's tickers; -1 where it has none."""
    figures: dict[str, float]


class Detail(NamedTuple):
    """The last date's clustered stocks, for the charts that need their returns."""

    columns: np.ndarray
    scores: np.ndarray
    engine: Any


def observe(cluster_job: ClusterJob, seed: int, window: Window) -> tuple[Snapshot, Detail]:
    found, engine = cluster_job.fit(window, [seed])
    labels = found[seed]
    placed = labels >= 0
    scores = standardise(cluster_job.sample(window).returns[:, placed[~window.stale]])
    figures: dict[str, float] = {"stocks": int(placed.sum()), "clusters": int(labels.max()) + 1}
    partitions = {"": labels[placed]}
    if window.sector_codes is not None:
        partitions["sector_"] = window.sector_codes[placed]
    if hasattr(engine, "leiden_labels_"):
        figures |= {"threshold": engine.threshold_, "leiden_clusters": len(set(engine.leiden_labels_))}
        partitions["leiden_"] = engine.leiden_labels_
    for prefix, partition in partitions.items():
        intra, inter = intra_inter(scores, partition)
        figures |= {f"{prefix}intra": intra, f"{prefix}inter": inter, f"{prefix}gap": intra - inter}
    everyone = np.full(len(window.all_tickers), -1)
    everyone[window.columns] = labels
    return Snapshot(window.day, everyone, figures), Detail(window.columns[placed], scores, engine)


@dataclass(repr=False)
class ClusterStudyResult:
    engine: str
    market: Market
    residuals: str
    snapshots: dict[str, list[Snapshot]]
    """By look-back. The first is the one that `labels` and the network describe."""
    detail: Detail
    notes: list[str]

    @property
    def title(self) -> str:
        return self.market.label(f"Clusters by {self.engine}")

    @property
    def main(self) -> list[Snapshot]:
        return next(iter(self.snapshots.values()))

    def _labels(self, snapshots: list[Snapshot]) -> pd.DataFrame:
        grid = np.array([snapshot.labels for snapshot in snapshots])
        rows, columns = np.nonzero(grid >= 0)
        dates = to_dates([snapshot.day for snapshot in snapshots])
        return pd.DataFrame(
            {"date": dates[rows], "ticker": self.market.tickers[columns], "cluster": grid[rows, columns] + 1}
        )

    @cached_property
    def labels(self) -> pd.DataFrame:
        """`date`, `ticker` and `cluster`, numbered from 1 by falling size."""
        return self._labels(self.main)

    @cached_property
    def history(self) -> pd.DataFrame:
        """A row for each look-back and date: correlations, counts, agreement with sectors and with the month before."""
        from sklearn.metrics import adjusted_rand_score

        def agreement(first: np.ndarray, second: np.ndarray) -> float:
            both = (first >= 0) & (second >= 0)
            return float(adjusted_rand_score(first[both], second[both]))

        tables, sectors = [], self.market.sector_codes
        for lookback, snapshots in self.snapshots.items():
            partitions = [snapshot.labels for snapshot in snapshots]
            table = pd.DataFrame([{"lookback": lookback, **snapshot.figures} for snapshot in snapshots])
            table.insert(1, "date", to_dates([snapshot.day for snapshot in snapshots]))
            if sectors is not None:
                table["sector_ari"] = [agreement(labels, sectors) for labels in partitions]
                table["sector_purity"] = [purity(labels[labels >= 0], sectors[labels >= 0]) for labels in partitions]
            table["ari"] = [np.nan, *map(agreement, partitions[1:], partitions)]
            table["ari_z"] = (table["ari"] - table["ari"].mean()) / max(table["ari"].std(), 1e-9)
            tables.append(table.assign(regime_break=table["ari_z"] < BREAK_Z))
        return pd.concat(tables, ignore_index=True)

    @property
    def spectral_step(self) -> pd.DataFrame:
        """For DynMSA: the mean change that the spectral step made, with a paired t-test over the dates."""
        from scipy.stats import ttest_1samp

        rows = []
        for lookback, table in self.history.groupby("lookback", sort=False) if "leiden_gap" in self.history else ():
            improved = int((table["gap"] > table["leiden_gap"] + 1e-12).sum())
            for measure in ("intra", "inter", "gap", "clusters"):
                change = (table[measure] - table[f"leiden_{measure}"]).dropna().round(12)
                test = tuple(ttest_1samp(change, 0)) if change.std() > 0 else (np.nan, np.nan)
                rows.append((lookback, measure, len(table), improved, change.mean(), *test))
        return pd.DataFrame(rows, columns=["lookback", "measure", "dates", "improved", "mean_change", "t", "p_value"])

    @cached_property
    def co_clustering(self) -> pd.DataFrame:
        """For each two stocks, the share of their dates on which they were in one cluster; zero for a stock itself."""
        grid = np.array([snapshot.labels for snapshot in self.main])
        ever = (grid >= 0).any(axis=0)
        grid, present = grid[:, ever], (grid[:, ever] >= 0).astype("float32")
        members = np.concatenate([labels == np.arange(labels.max() + 1)[:, None] for labels in grid]).astype("float32")
        shares = (members.T @ members) / np.maximum(present.T @ present, 1)
        np.fill_diagonal(shares, 0)
        return pd.DataFrame(shares, self.market.tickers[ever], self.market.tickers[ever])

    @cached_property
    def cross_sector(self) -> pd.DataFrame:
        """DynMSA's Table 6 (eq. 32 to 37): how much of each stock's company comes from other sectors."""
        columns = ["ticker", "name", "sector", "cross_sector_share", "most_connected_sector", "most_connected_share"]
        if self.market.sectors is None or self.market.names is None:
            return pd.DataFrame(columns=columns)
        tickers = self.co_clustering.index
        sectors = self.market.sectors[tickers]
        members = pd.get_dummies(sectors)
        strength = self.co_clustering.astype(float) @ members.astype(float)
        foreign = strength.mask(members, 0).div(strength.sum(axis=1).clip(lower=1e-12), axis=0)
        nearest = foreign.idxmax(axis=1).where(foreign.max(axis=1) > 0, "")
        parts = (tickers, self.market.names[tickers], sectors, foreign.sum(axis=1), nearest, foreign.max(axis=1))
        table = pd.DataFrame(dict(zip(columns, map(np.asarray, parts), strict=True)))
        return table.sort_values("cross_sector_share", ascending=False, kind="stable", ignore_index=True)

    @cached_property
    def members(self) -> pd.DataFrame:
        """On the last date: each stock's cluster, name, sector and silhouette."""
        from scipy.spatial.distance import squareform
        from sklearn.metrics import silhouette_samples

        columns = self.detail.columns
        labels = self.main[-1].labels[columns]
        table = pd.DataFrame({"cluster": labels + 1, "ticker": self.market.tickers[columns]})
        if self.market.sectors is not None and self.market.names is not None:
            table["name"], table["sector"] = (
                self.market.names.to_numpy()[columns],
                self.market.sectors.to_numpy()[columns],
            )
        defined = 1 < labels.max() + 1 < len(labels)
        table["silhouette"] = (
            silhouette_samples(squareform(self.distances), labels, metric="precomputed") if defined else 0.0
        )
        return table.sort_values(["cluster", "silhouette"], ascending=[True, False], kind="stable")

    @cached_property
    def distances(self) -> np.ndarray:
        """On the last date, condensed: the engine's own if it has any, else the root of 2 (1 - correlation)."""
        from scipy.spatial.distance import pdist

        own, stocks = getattr(self.detail.engine, "distances_", np.empty(0)), len(self.detail.columns)
        return np.asarray(own if np.shape(own) == (stocks * (stocks - 1) // 2,) else pdist(self.detail.scores.T))

    @property
    def confusion(self) -> pd.DataFrame | None:
        """On the last date: stocks by cluster and sector."""
        return pd.crosstab(self.members["cluster"], self.members["sector"]) if "sector" in self.members else None

    @property
    def findings(self) -> list[str]:
        table = self.history[self.history["lookback"] == next(iter(self.snapshots))]
        last, mean = table.iloc[-1], table.mean(numeric_only=True)
        over = f"On average over {len(table)} dates, stocks" if len(table) > 1 else "Stocks"
        sentences = [
            f"On {last['date']:%Y-%m-%d}, {self.engine} put {last['stocks']} stocks into {last['clusters']} clusters."
        ]
        if np.isfinite(mean["gap"]):
            sentences.append(
                f"{over} correlate at {mean['intra']:.2f} within a cluster and {mean['inter']:.2f} between clusters."
            )
        if "sector_ari" in table:
            sentences.append(
                f"For sectors the same figures are {mean['sector_intra']:.2f} and {mean['sector_inter']:.2f}; "
                f"clusters are fitted to these very returns, so some lead is expected. They match sectors with an "
                f"adjusted Rand index of {mean['sector_ari']:.3f} and a purity of {mean['sector_purity']:.3f}."
            )
        if len(table) > 2:
            breaks = ", ".join(table.loc[table["regime_break"], "date"].dt.strftime("%Y-%m")) or "none"
            sentences.append(
                f"From one month to the next they agree at {mean['ari']:.2f}, where 1 is no change. "
                f"Regime breaks: {breaks}."
            )
        return sentences
