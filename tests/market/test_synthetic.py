import numpy as np
import pytest

import clustertrader as ct


def test_recorded_arguments_keep_their_prices():
    """Run files hold the arguments alone. The sums are those of release 0.1.0."""
    market = ct.synthetic_market(30, 1, 7)
    assert market.recipe == {"stocks": 30, "years": 1, "seed": 7}
    assert [market.close.sum().sum(), market.open.sum().sum()] == pytest.approx(
        [675884.0379745894, 676791.6484697207], rel=1e-12
    )


@pytest.mark.parametrize(("edge", "least", "most"), [(0, -0.01, 0.01), (0.02, -0.06, -0.02)])
def test_returns_revert_only_with_a_planted_edge(edge, least, most):
    market = ct.synthetic_market(100, 4, peers=0.01, edge=edge)
    returns = market.close.dropna(axis=1).pct_change().dropna()
    own = returns.sub(returns.mean(axis=1), axis=0).to_numpy()
    assert least < np.mean(own[1:] * own[:-1]) / own.var() < most
    assert ct.synthetic_market(**market.recipe).close.equals(market.close)
