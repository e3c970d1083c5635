import clustertrader as ct


def test_strategies_with_different_rates_are_each_measured_over_their_own(small):
    comparison = ct.compare(["contrarian:risk_free=0.05", "contrarian"], small)
    assert "Sharpe difference +0.00" in " ".join(comparison.verdicts)
