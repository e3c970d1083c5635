"""Long-only weights that spread risk across and within clusters."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from clustertrader.market import Lookback, Window
from clustertrader.parameters import Count, NonNegative, Share
from clustertrader.signals.signal import ClusterSignal


@dataclass(kw_only=True)
class ClusterRisk(ClusterSignal):
    """Monthly, long only: low-risk stocks within each cluster, and the mix of clusters with least variance."""

    engine: Any = "pca-ward"
    lookback_months: Count = 12
    cap: Share = 0.03
    """The most in any one name, or twice an equal weight where that is more."""
    cluster_cap: Share = 0.25
    """The most in any one cluster, or its share of the stocks where that is more."""
    shrinkage: NonNegative = 0.1

    @property
    def lookback(self) -> Lookback:
        return Lookback(months=self.lookback_months)

    def weights_from(self, window: Window, labels: np.ndarray) -> np.ndarray:
        raise NotImplementedError
