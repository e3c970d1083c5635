"""Point-in-time index membership."""

import numpy as np
import pandas as pd

from clustertrader.market.calendar import to_days


class Membership:
    """Spans during which a ticker is a member: from its start up to, not including, its end."""

    def __init__(self, spans: pd.DataFrame, tickers: pd.Index) -> None:
        self.spans = spans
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

    def coverage(self, days: np.ndarray, close: np.ndarray) -> dict[str, float]:
        """By year, the share of member-days that have a price."""
        counts = np.zeros((len(days), 2))
        for row, day in enumerate(days):
            members = self._all_on(day)
            counts[row] = np.count_nonzero(close[row, members[: self._width]] > 0), np.count_nonzero(members)
        totals = pd.DataFrame(counts).groupby(days.astype("datetime64[D]").astype("datetime64[Y]").astype(str)).sum()
        return (totals[0] / totals[1].clip(lower=1)).to_dict()
