import pandas as pd

import clustertrader as ct


def test_capacity_is_a_file_a_chart_and_a_sentence(cli, files, small, tmp_path):
    (small.close * 0 + 2e7).to_csv(tmp_path / "traded.csv")
    options = [*files, "--field", "traded_value=traded.csv", "--sell-tax-bps", 3, "--no-report"]
    printed = cli("backtest", "contrarian", *options, "--out", "one")
    market = ct.load_market("close.csv", "open.parquet", fields={"traded_value": "traded.csv"})
    result = ct.backtest("contrarian", market, sell_tax_bps=3)
    result.plot(), result.summary()
    assert "capacity_limits" not in vars(result)  # neither waited for the reruns

    assert "5 bp a trade plus impact of 0.5 plus 3 bp on sales" in printed
    assert result.capacity_limits.sentence in printed
    assert result.capacity_limits.sentence in cli("compare", "contrarian", *options, "--out", "two")
    saved = pd.read_csv("one/capacity.csv")
    assert list(saved) == ["cash", "net_return", "net_sharpe"]
    assert {"Capacity: net return", "Capacity: net Sharpe"} <= {chart.title for chart in result.page().all_charts}
    drawn = result.plot("capacity: net sharpe").data[0]
    assert (list(drawn.x), list(drawn.y)) == (saved["cash"].round(5).tolist(), saved["net_sharpe"].round(5).tolist())
