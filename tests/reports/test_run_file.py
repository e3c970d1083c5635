import pandas as pd

import clustertrader as ct


def test_a_run_on_a_table_from_no_file_is_not_repeated_without_it(small, cli, files, tmp_path):
    traded = small.close * 1e4
    result = ct.backtest("equal-weight", ct.load_market("close.csv", fields={"traded_value": traded}))
    result.save("first", report=False)
    traded.to_parquet("traded.parquet")

    assert "fields.traded_value" in cli("backtest", "--config", "first/run.toml", status=2)
    cli("backtest", "--config", "first/run.toml", "--field", "traded_value=traded.parquet", "--no-report")
    assert (tmp_path / "results/returns.csv").read_text() == (tmp_path / "first/returns.csv").read_text()


def test_a_changed_file_of_rates_is_noted_and_outdates_a_sweeps_runs(small, cli, files):
    def write(rate):
        pd.Series(rate, small.dates, name="rate").to_csv("rates.csv")

    write(0.02)
    cli("sweep", "equal-weight", *files, "--grid", "band=0,0.01", "--risk-free", "rates.csv", "--no-report")
    write(0.05)

    output = cli("sweep", "--config", "sweep-results/run.toml", "--no-report")

    assert "rates.csv has changed" in output
    assert "already saved" not in output
