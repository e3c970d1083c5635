"""The risk forecast that a signal and its step share."""

import numpy as np
from sklearn.cluster import KMeans

import clustertrader as ct
from clustertrader.risk import RiskModel


def test_engines_that_differ_only_in_seed_get_their_own_forecasts():
    market = ct.synthetic_market(40, 1.2)

    def new_window():
        return market.window(market.dates[-1], ct.Lookback(days=5))

    models, window = [RiskModel(KMeans(12, n_init=1, random_state=seed)) for seed in (1, 2)], new_window()
    alone = [model.forecast(new_window()).labels for model in models]
    assert not np.array_equal(*alone)
    np.testing.assert_array_equal([model.shared_forecast(window).labels for model in models], alone)
