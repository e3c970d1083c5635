"""What engines found, and how well it lasted: the tables of the `clusters` command."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from clustertrader.clustering.naming import name_clusters
from clustertrader.clustering.scores import market_residuals, mate_correlations
from clustertrader.market import Market
from clustertrader.results import cluster_mates
from clustertrader.results.cluster_scores import Scoreboard, counted
from clustertrader.results.cluster_series import ClusterSeries, Detail

LISTED_BREAKS = 6


@dataclass(repr=False)
class ClusterStudyResult:
    market: Market
    series: list[ClusterSeries]
    """One for each engine and look-back. All are scored; the tables of members and mates describe the first."""
    detail: Detail
    seed: int
    notes: list[str]

    def __repr__(self) -> str:
        return "\n".join(self.findings)

    @property
    def main(self) -> ClusterSeries:
        return self.series[0]

    @property
    def title(self) -> str:
        engines = dict.fromkeys(each.engine for each in self.series)
        return self.market.label(f"Clusters by {', '.join(engines)}")

    @cached_property
    def scoreboard(self) -> Scoreboard:
        return Scoreboard(self.market, self.series, self.seed)

    @property
    def scores(self) -> pd.DataFrame:
        """`engine`, `next_correlation`, `stability` and `clusters`, best first, with rows for sectors and chance."""
        return self.scoreboard.means

    @property
    def scores_by_date(self) -> pd.DataFrame:
        """`scores` for each `date`, before they are averaged."""
        return self.scoreboard.by_date

    @property
    def intervals(self) -> pd.DataFrame:
        """95% intervals of the scores and of each engine's leads: `engine`, `measure`, `estimate`, `low` and `high`."""
        return self.scoreboard.intervals

    @property
    def labels(self) -> pd.DataFrame:
        """`date`, `ticker` and `cluster`. Clusters are numbered from 1 as they appear, and keep their numbers."""
        return self.main.labels

    @cached_property
    def history(self) -> pd.DataFrame:
        """A row for each engine, look-back and date: in-sample correlations, counts and agreements."""
        return pd.concat([each.figures for each in self.series], ignore_index=True)

    @property
    def spectral_step(self) -> pd.DataFrame:
        """For DynMSA: the mean change that the spectral step made, with a paired t-test over the dates."""
        columns = ["lookback", "engine", "measure", "dates", "improved", "mean_change", "t", "p_value"]
        return pd.DataFrame([row for each in self.series for row in each.spectral_step], columns=columns)

    @cached_property
    def co_clustering(self) -> pd.DataFrame:
        """For each two stocks, the share of their dates on which they were in one cluster; zero for a stock itself."""
        return cluster_mates.co_clustering(self.main.grid, self.market.tickers)

    @cached_property
    def cross_sector(self) -> pd.DataFrame:
        """How much of each stock's company comes from other sectors; empty without them.

        `share_by_date` counts each date once. `cross_sector_share`, which orders the rows, is DynMSA's Table 6.
        """
        sectors = self.market.sectors
        if sectors is None:
            return pd.DataFrame(columns=["ticker", "name", "sector", "cross_sector_share", "share_by_date"])
        pooled = cluster_mates.pooled_cross_sector(self.co_clustering, sectors)
        table = pd.DataFrame({"name": self.market.names, "sector": sectors}).loc[pooled.index]
        table = table.join([pooled, cluster_mates.cross_sector_by_date(self.main.grid, sectors).loc[pooled.index]])
        table = table.rename_axis("ticker").reset_index()
        return table.sort_values("cross_sector_share", ascending=False, kind="stable", ignore_index=True)

    @cached_property
    def _centrality(self) -> np.ndarray:
        """On the last date, each of the market's stocks' correlation with its mates, the market taken out."""
        columns, centrality = self.detail.columns, np.zeros(len(self.market.tickers))
        centrality[columns] = mate_correlations(market_residuals(self.detail.scores), self.main.grid[-1, columns])
        return centrality

    @cached_property
    def clusters(self) -> pd.DataFrame:
        """A row per cluster that ever was: its `name`, its `stocks` on the last date, and its dates.

        One that still exists is named after its members now, and any other after those of its whole life.
        """
        grid, tickers, sectors = self.main.grid, self.market.tickers, self.market.sectors
        names = name_clusters(grid, tickers, sectors) | name_clusters(grid[-1], tickers, sectors, self._centrality)
        table = self.labels.groupby("cluster")["date"].agg(first_date="min", last_date="max", dates="nunique")
        table.insert(0, "name", [names[number - 1] for number in table.index])
        table.insert(1, "stocks", np.bincount(grid[-1] + 1, minlength=len(table) + 1)[1:])
        return table.reset_index()

    @cached_property
    def members(self) -> pd.DataFrame:
        """A row per stock of the last date, most central first in each cluster. The index is its place in `detail`."""
        from scipy.spatial.distance import squareform
        from sklearn.metrics import silhouette_samples

        columns, grid = self.detail.columns, self.main.grid[:, self.detail.columns]
        labels = grid[-1]
        table = pd.DataFrame({"cluster": labels + 1, "ticker": self.market.tickers[columns]})
        if self.market.sectors is not None and self.market.names is not None:
            table["name"] = self.market.names.to_numpy()[columns]
            table["sector"] = self.market.sectors.to_numpy()[columns]
        defined = 1 < len(set(labels)) < len(labels)
        table["silhouette"] = (
            silhouette_samples(squareform(self.distances), labels, metric="precomputed") if defined else 0.0
        )
        table["mate_correlation"] = self._centrality[columns]
        table["since"] = self.main.dates[-np.logical_and.accumulate(grid[::-1] == labels).sum(axis=0)]
        table["cluster_name"] = self.clusters["name"].to_numpy()[labels]
        return table.sort_values(["cluster", "mate_correlation"], ascending=[True, False], kind="stable")

    @cached_property
    def distances(self) -> np.ndarray:
        """On the last date, condensed: the engine's own if it has any, else the root of 2 (1 - correlation)."""
        from scipy.spatial.distance import squareform
        from sklearn.metrics import euclidean_distances

        own, stocks = getattr(self.detail.engine, "distances_", np.empty(0)), len(self.detail.columns)
        if np.shape(own) == (stocks * (stocks - 1) // 2,):
            return np.asarray(own)
        return squareform(euclidean_distances(self.detail.scores.T.astype(float)), checks=False)

    @property
    def confusion(self) -> pd.DataFrame | None:
        """On the last date: stocks by cluster and sector."""
        return pd.crosstab(self.members["cluster"], self.members["sector"]) if "sector" in self.members else None

    @property
    def findings(self) -> list[str]:
        table = self.main.figures
        last, mean = table.iloc[-1], table.mean(numeric_only=True)
        count = counted(last["clusters"], "cluster")
        latest = f"On {last['date']:%Y-%m-%d}, {self.main.name} put {last['stocks']} stocks into {count}."
        if np.isfinite(last["pair_intra"] - last["pair_inter"]):
            latest += (
                f" On the returns that they were fitted to, two stocks correlate at {last['pair_intra']:z.3f} within a "
                f"cluster and {last['pair_inter']:z.3f} across clusters"
            )
            if np.isfinite(last.get("sector_pair_intra", np.nan) - last.get("sector_pair_inter", np.nan)):
                latest += f"; for sectors, {last['sector_pair_intra']:z.3f} and {last['sector_pair_inter']:z.3f}"
            latest += "."
        sentences = [*self.scoreboard.findings, *self._steadiness(), latest]
        if "sector_ari" in table:
            sentences.append(
                f"{'On average they' if len(table) > 1 else 'They'} match sectors with an adjusted Rand index of "
                f"{mean['sector_ari']:z.3f} and a purity of {mean['sector_purity']:.3f}."
            )
        return sentences

    def _steadiness(self) -> list[str]:
        table = self.main.figures
        steady = self.scores.set_index("engine")["stability"].get(self.main.name, np.nan)
        if np.isnan(steady):
            return []
        breaks = table.loc[table["regime_break"], "date"].dt.strftime("%Y-%m").tolist()
        earlier = f"{len(breaks) - LISTED_BREAKS} earlier ones, then " if len(breaks) > LISTED_BREAKS else ""
        listed = f" Regime breaks: {earlier}{', '.join(breaks[-LISTED_BREAKS:])}." if breaks else ""
        return [
            f"From one month to the next, the stability of {self.main.name} is {steady:z.2f}, where 1 is no change and "
            f"0 is chance.{listed}"
        ]
