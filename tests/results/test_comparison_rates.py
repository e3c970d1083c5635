import clustertrader as ct


def test_strategies_with_different_rates_are_each_measured_over_their_own(small):
    comparison = ct.compare(["contrarian:risk_free=0.05", "contrarian"], small)
    first, second = (result.metrics["net"]["sharpe"] for result in comparison.results)
    assert abs(first - second) < 0.05
    assert f"Sharpe difference +{abs(first - second):.2f}" in str(comparison)
