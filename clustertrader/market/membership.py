"""Point-in-time index membership."""

from itertools import pairwise

import numpy as np
import pandas as pd

from clustertrader.market.calendar import to_days
from clustertrader.market.gaps import count_across


class Membership:
    """Spans during which a ticker is a member: from its start up to, not including, its end."""

    def __init__(self, spans: pd.DataFrame, tickers: pd.Index) -> None:
        self.spans, self._tickers = spans, tickers
        self._priced_elsewhere = pd.Series(dtype=int)
        self._starts = to_days(spans["start_date"])  # NaT becomes the smallest integer
        self._ends = np.where(spans["end_date"].isna(), np.iinfo("int64").max, to_days(spans["end_date"]))
        self._width = len(tickers)
        # Members without prices get columns past those of the market.
        everyone = tickers.append(pd.Index(spans["ticker"].unique(), dtype=object).difference(tickers))
        self._columns = everyone.get_indexer(spans["ticker"])
        self._everyone = len(everyone)

    def _all_on(self, day: int) -> np.ndarray:
        members = np.zeros(self._everyone, bool)
        members[self._columns[(self._starts <= day) & (day < self._ends)]] = True
        return members

    def on(self, day: int) -> np.ndarray:
        """For each of the market's tickers, whether it is a member."""
        return self._all_on(day)[: self._width]

    def narrowed(self, kept: np.ndarray, days: np.ndarray, close: np.ndarray) -> "Membership":
        """For a market of the columns `kept`. Members in the others still count as priced."""
        narrow = Membership(self.spans, self._tickers[kept])
        dropped = np.isin(np.arange(self._width), kept, invert=True)
        narrow._priced_elsewhere = pd.Series(self._counts(days, (close > 0) & dropped)[:, 0], days)
        return narrow

    def _counts(self, days: np.ndarray, priced: np.ndarray) -> np.ndarray:
        """For each day, the members that are `priced`, and all members."""
        counts = np.zeros((len(days), 2), int)
        changes = np.union1d([0, len(days)], days.searchsorted(np.append(self._starts, self._ends)))
        for first, stop in pairwise(changes):
            members = self._all_on(days[first])
            counts[first:stop, 0] = count_across(priced[first:stop] & members[: self._width])
            counts[first:stop, 1] = np.count_nonzero(members)
        counts[:, 0] += self._priced_elsewhere.reindex(days, fill_value=0).to_numpy()
        return counts

    def exits(self, first: int, last: int) -> int:
        """How many spans end after the day `first`, up to `last`, without another that carries on."""
        ending = (first < self._ends) & (self._ends <= last)
        starts = set(zip(self._columns.tolist(), self._starts.tolist(), strict=True))
        return len(set(zip(self._columns[ending].tolist(), self._ends[ending].tolist(), strict=True)) - starts)

    def coverage(self, days: np.ndarray, close: np.ndarray) -> dict[str, float]:
        """By year, the share of member-days that have a price."""
        years = days.astype("datetime64[D]").astype("datetime64[Y]").astype(str)
        totals = pd.DataFrame(self._counts(days, close > 0)).groupby(years).sum()
        return (totals[0] / totals[1].clip(lower=1)).to_dict()
