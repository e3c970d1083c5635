"""`benchmark=`: one instrument beside equal weight."""

import json
import tomllib

import numpy as np
import pandas as pd
import pytest

import clustertrader as ct
from clustertrader.reports.tables import metrics_table
from tests.toys import frame


@pytest.fixture
def spy(small):
    return small.close["SYN0001"].rename("SPY")


def test_holidays_and_the_edges_of_its_history_by_hand():
    close = frame(A=[10, 11, 12, 11, 12, 13, 12])
    prices = frame(SPY=[np.nan, 100, 110, np.nan, 99, 198, np.nan])["SPY"].dropna()
    result = ct.backtest(ct.signals.FixedWeights(frame(A=[1])), ct.Market(close), benchmark=prices)

    np.testing.assert_allclose(result.returns["SPY"], [np.nan, 0.1, 0, -0.1, 1, np.nan])
    assert result.metrics["instrument"]["total_return"] == pytest.approx(0.98)
    assert list(metrics_table(result))[-1] == "SPY from 2024-01-04 to 2024-01-09"
    assert any("SPY has prices for 4 of the 6 sessions" in note for note in result.notes)


def test_it_changes_nothing_else(small, spy):
    plain, beside = (ct.backtest("equal-weight", small, benchmark=given) for given in (None, spy))
    assert beside.returns.drop(columns="SPY").equals(plain.returns)
    net, held = beside.returns["net"], spy.pct_change()[beside.returns.index]
    assert beside.metrics["instrument"]["net"]["beta"] == pytest.approx(net.cov(held) / held.var())
    assert ct.backtest("equal-weight", small, benchmark="SYN0001").returns["SYN0001"].equals(beside.returns["SPY"])


def test_it_reaches_every_output_and_run_toml_repeats_it(cli, files, spy, tmp_path):
    spy[20:].to_csv(tmp_path / "spy.csv")
    assert "SPY" in cli(
        "backtest", "equal-weight", *files, "--benchmark", "spy.csv", "--start", "2000-01-05", "--out", "one"
    )
    for name in ("report.html", "tearsheet.html"):
        assert f"<th>SPY from {spy.index[21]:%Y-%m-%d}</th>" in (tmp_path / "one" / name).read_text("utf-8")
    run = tomllib.loads((tmp_path / "one/run.toml").read_text())
    assert run["settings"]["benchmark"] == str(tmp_path / "spy.csv")

    assert "than SPY" in cli(
        "compare", "contrarian:cost_bps=90", "--config", "one/run.toml", "--no-report", "--out", "two"
    )
    row = pd.read_csv(tmp_path / "two/summary.csv", index_col="role").loc["instrument"]
    assert row["net_sharpe"] == pytest.approx(
        json.loads((tmp_path / "one/metrics.json").read_text())["instrument"]["sharpe"]
    )


def test_unusable_benchmarks_are_refused(small, spy):
    for given, message in [
        (spy.shift(9000, "D"), "miss the run"),
        (small.close, "one series"),
        ("nowhere.csv", "nowhere"),
    ]:
        with pytest.raises(ct.InputError, match=message):
            ct.backtest("equal-weight", small, benchmark=given)


def test_a_sweep_draws_it_and_saves_it_in_run_toml(small, tmp_path):
    found = ct.sweep("contrarian", small, {"cost_bps": [1, 5]}, benchmark="SYN0001", jobs=1)
    line = found.plot("growth").data[-1]
    prices = small.close["SYN0001"]
    assert line.name == "SYN0001"
    assert line.y[-1] == pytest.approx(prices.iloc[-1] / prices.shift()[line.x[0]], abs=1e-5)
    found.save(tmp_path, report=False)
    assert tomllib.loads((tmp_path / "run.toml").read_text())["settings"]["benchmark"] == "SYN0001"
