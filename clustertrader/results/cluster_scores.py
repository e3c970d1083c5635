"""Ranking engines on the returns that came after their clusters, beside sectors and chance."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from clustertrader.clustering.scores import HORIZON, next_correlation, stability
from clustertrader.market import Lookback, Market, Window
from clustertrader.market.calendar import to_dates
from clustertrader.results.cluster_series import ClusterSeries
from clustertrader.results.inference import DATES_PER_COSINE, Interval, mean_interval

SECTORS = "sectors"
MEASURES = ["next_correlation", "stability", "clusters"]


@dataclass(repr=False)
class Scoreboard:
    """Every partition is scored on the same dates and stocks: those that all the engines were given."""

    market: Market
    series: Sequence[ClusterSeries]
    seed: int

    def _shared_dates(self) -> Iterator[tuple[int, np.ndarray, dict[tuple[str, bool], np.ndarray]]]:
        """Each day, its stocks, and the partitions by name and by whether they are shuffled."""
        by_day = {each.name: {shot.day: shot for shot in each.snapshots} for each in self.series}
        for day in sorted(set.intersection(*map(set, by_day.values()))):
            stocks = np.logical_and.reduce([shots[day].offered for shots in by_day.values()])
            partitions: dict[tuple[str, bool], np.ndarray] = {}
            for name, shots in by_day.items():
                labels, shuffled = np.where(stocks, shots[day].labels, -1), np.full(len(stocks), -1)
                shuffled[stocks] = np.random.default_rng([self.seed, day % 2**32]).permutation(labels[stocks])
                partitions |= {(name, False): labels, (name, True): shuffled}
            if self.market.sector_codes is not None:
                partitions[SECTORS, False] = np.where(stocks, self.market.sector_codes, -1)
            yield day, stocks, partitions

    def _next_returns(self, day: int, stocks: np.ndarray) -> np.ndarray | None:
        rows = self.market.full_rows[self.market.days[self.market.full_rows] > day]
        if len(rows) < HORIZON:
            return None
        return Window(self.market, int(rows[HORIZON - 1]), Lookback()).returns_of(np.flatnonzero(stocks), since=day)

    @cached_property
    def _scored(self) -> pd.DataFrame:
        rows, before = [], None
        for day, stocks, partitions in self._shared_dates():
            later = self._next_returns(day, stocks)
            for key, labels in partitions.items():
                score = np.nan if later is None else next_correlation(later, labels[stocks])
                kept = np.nan if before is None else stability(before[key], labels)
                rows.append((*key, day, score, kept, len(np.unique(labels[labels >= 0]))))
            before = partitions
        table = pd.DataFrame(rows, columns=["engine", "shuffled", "date", *MEASURES])
        return table.assign(date=to_dates(table["date"].to_numpy(int))).astype(dict.fromkeys(MEASURES, float))

    def _series(self, name: str, *, shuffled: bool = False) -> pd.DataFrame:
        return self._scored[(self._scored["engine"] == name) & (self._scored["shuffled"] == shuffled)]

    @cached_property
    def leader(self) -> str:
        """The engine with the highest next correlation; the first, if there are no scores."""
        means = {each.name: self._series(each.name)["next_correlation"].mean() for each in self.series}
        return str(pd.Series(means).fillna(-1).idxmax())

    @property
    def chance(self) -> str:
        """The name of the row for the leader's clusters, refilled with stocks at random."""
        return "random (same sizes)" if any(each.name == "random" for each in self.series) else "random"

    @cached_property
    def by_date(self) -> pd.DataFrame:
        """`engine`, `date`, `next_correlation`, `stability` and `clusters`."""
        real = self._scored[self._scored["shuffled"].eq(False)]
        shuffled = self._series(self.leader, shuffled=True).assign(engine=self.chance)
        return (
            pd.concat([real, shuffled]).drop(columns="shuffled").sort_values("date", kind="stable", ignore_index=True)
        )

    @cached_property
    def means(self) -> pd.DataFrame:
        """A row per engine, for sectors and for chance, best first."""
        means = self.by_date.groupby("engine", sort=False)[MEASURES].mean().reset_index()
        return means.sort_values("next_correlation", ascending=False, kind="stable", ignore_index=True)

    @cached_property
    def intervals(self) -> pd.DataFrame:
        """`estimate`, `low` and `high` by `engine` and `measure`. A lead is paired by date."""
        engines, rows = [each.name for each in self.series], []
        for name in self.means["engine"]:
            own = self.by_date[self.by_date["engine"] == name]
            series = {measure: own[measure].to_numpy() for measure in ("next_correlation", "stability")}
            rivals = {SECTORS: self._series(SECTORS), "random": self._series(name, shuffled=True)}
            for rival, theirs in rivals.items():
                if name in engines and name != SECTORS and len(theirs):
                    series[f"lead_over_{rival}"] = series["next_correlation"] - theirs["next_correlation"].to_numpy()
            rows += [(name, measure, *mean_interval(values)) for measure, values in series.items()]
        return pd.DataFrame(rows, columns=["engine", "measure", *Interval._fields])

    @property
    def scored_dates(self) -> int:
        return int(self._series(self.leader)["next_correlation"].count())

    @property
    def findings(self) -> list[str]:
        if not self.scored_dates:
            shared = " that all share" if len(self.series) > 1 else ""
            return [f"These clusters have no out-of-sample score: no date{shared} has {HORIZON} sessions after it."]
        means, leader = self.means.set_index("engine"), self.leader

        def scored(name: str) -> str:
            count = round(means.at[name, "clusters"])
            return f"{means.at[name, 'next_correlation']:z.3f} with {counted(count, 'cluster')}"

        rivals = [f"sectors score {scored(SECTORS)}"] if SECTORS in means.index and leader != SECTORS else []
        rivals.append(f"random clusters of the same sizes score {means.at[self.chance, 'next_correlation']:z.3f}")
        best = f", the best of {len(self.series)}," if len(self.series) > 1 else ""
        dates = counted(self.scored_dates, "date")
        sentences = [
            f"Out of sample, {leader}{best} scores a next correlation of {scored(leader)}; {', and '.join(rivals)}. "
            f"That is how closely a stock follows its cluster mates over the next {HORIZON} sessions, with the market "
            f"taken out, on average over {dates}."
        ]
        rival = SECTORS if SECTORS in means.index else "random"
        leads = self.intervals[self.intervals["measure"] == f"lead_over_{rival}"]
        verdicts = [
            _verdict(row.engine, rival, Interval(row.estimate, row.low, row.high)) for row in leads.itertuples()
        ]
        if leads["low"].notna().any():
            sentences.append(" ".join(verdicts))
        elif len(leads):
            sentences.append(f"Intervals need {2 * DATES_PER_COSINE} scored dates, so any lead here may be luck.")
        return sentences


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def _verdict(name: str, rival: str, lead: Interval) -> str:
    outcome = "beats" if lead.low > 0 else "trails" if lead.high < 0 else "cannot be told from"
    return f"{name} {outcome} {rival} ({lead.estimate:+z.3f}, 95% interval {lead.low:+z.3f} to {lead.high:+z.3f})."
