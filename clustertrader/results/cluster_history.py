"""The clusters that a run traded on, numbered so that each keeps its number, and named."""

from functools import cached_property

import numpy as np
import pandas as pd

from clustertrader.clustering.naming import name_clusters
from clustertrader.clustering.scores import market_residuals, mate_correlations
from clustertrader.clustering.tracking import track_clusters
from clustertrader.market import Market
from clustertrader.market.calendar import to_dates
from clustertrader.portfolio.decision_log import DecisionLog

NO_CLUSTER = "No cluster"
CENTRALITY_SESSIONS = 126


class ClusterHistory:
    def __init__(self, market: Market, log: DecisionLog) -> None:
        self._market, self.days = market, np.array(log.days)
        self.numbers = track_clusters(np.array(log.labels)) + 1
        """Decisions by stocks. Clusters count from 1, and 0 is none."""

    @property
    def labels(self) -> pd.DataFrame:
        """`numbers` by date and ticker, with NaN for none."""
        values = np.where(self.numbers > 0, self.numbers.astype("float32"), np.nan)
        return pd.DataFrame(values, to_dates(self.days), self._market.tickers, copy=False)

    @cached_property
    def names(self) -> pd.Series:
        """By number: its main sectors, and the stocks that were longest in it."""
        market = self._market
        end = market.days.searchsorted(self.days[-1]) + 1
        closes = market.bars.quotes[max(end - CENTRALITY_SESSIONS, 0) : end]
        centrality = mate_correlations(market_residuals(closes[1:] / closes[:-1] - 1), self.numbers[-1] - 1)
        names = name_clusters(self.numbers - 1, market.tickers, market.sectors, np.nan_to_num(centrality))
        return pd.Series({number + 1: name for number, name in names.items()}, name="name").rename_axis("cluster")

    @cached_property
    def titles(self) -> np.ndarray:
        """Number and name together, at the position of each number."""
        return np.array([NO_CLUSTER, *(f"#{number} {name}" for number, name in self.names.items())])

    def of_holdings(self, days: np.ndarray) -> np.ndarray:
        """Days by stocks: each stock's latest cluster before that day, which is the one that it is held for."""
        rows = np.where(self.numbers > 0, np.arange(len(self.days), dtype="int32")[:, None], 0)
        decided = np.maximum(self.days.searchsorted(days) - 1, 0)
        return np.take_along_axis(self.numbers, np.maximum.accumulate(rows)[decided], axis=0)
