import json
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pandas as pd
import pytest

import clustertrader as ct
from clustertrader.clustering import ENGINES
from clustertrader.signals import SIGNALS

EXAMPLES = Path(__file__).parents[2] / "examples"
# As release 0.1.0 wrote it. Every later release must run it.
RUN_FILE_FORMAT_1 = """
format_version = 1
strategy = "dynmsa-bottom:engine=dynmsa,select=bottom,lookback_months=6,size=10,small_size=5,residuals=raw,\
engine.seed=none,engine.threshold_step=0.05,engine.clean=true,engine.spectral_step=true,engine.small_size=5,\
engine.min_groups=5,engine.max_groups=10,engine.backend=igraph"

[data]
prices = "close.csv"
opens = "open.parquet"
sectors = "sectors.csv"

[settings]
start = "2000-07-31"
seed = 0
band = 0.0
whole_shares = false
regime = false
borrow_bps = 50.0
risk_free = 0.0
delisting_return = 0.0
end = "2001-01-31"
fill = "next-open"
cost_bps = 7.0
cash = 1000000.0
broker = "panel"

[hashes]
prices = "0000"

[versions]
clustertrader = "0.1.0"
"""


def read_returns(folder="results"):
    return pd.read_csv(Path(folder, "returns.csv"), index_col="date", parse_dates=True, float_precision="round_trip")


def test_backtest_writes_what_the_python_call_gives(cli, files):
    printed = cli("backtest", "statarb:k=4", *files, "--cost-bps", 2, "--max-weight", 0.1, "--no-report")
    market = ct.load_market(*files[1::2])
    result = ct.backtest("statarb:k=4", market, cost_bps=2, max_weight=0.1)

    assert read_returns().to_numpy().tolist() == result.returns.to_numpy().tolist()
    assert list(read_returns()) == ["net", "gross", "benchmark"]
    assert read_returns().index[0] == market.dates[61]
    assert pd.read_parquet("results/weights.parquet").to_dict() == result.weights.to_dict()
    assert result.weights.abs().max().max() == pytest.approx(0.1)
    assert json.loads(Path("results/metrics.json").read_text()) == result.metrics
    assert len(pd.read_parquet("results/trades.parquet")) == len(result.trades)
    assert f"{result.metrics['gross']['cagr']:.2%}" in printed
    assert all(word in printed for word in ("Sortino", "Downside", "R squared", "Alpha", "Turnover", "Break-even"))
    assert not list(Path("results").glob("*.html"))


def test_run_toml_repeats_a_run_and_flags_override_it(cli, files, tmp_path, monkeypatch):
    cli("backtest", "statarb:engine=laplacian,k=3,cost_bps=9", *files, "--seed", 4, "--whole-shares", "--no-report")
    first, config = read_returns(), tmp_path / "results/run.toml"
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")

    assert "statarb:engine=laplacian,engine.k=3\n" in cli("backtest", "--config", config, "--no-report")
    assert read_returns().equals(first)
    cli("backtest", "--config", config, "--no-report", "--cost-bps", 0, "--borrow-bps", 0)
    assert read_returns("results-2")["net"].equals(read_returns("results-2")["gross"])
    assert read_returns().equals(first)
    saved = tomllib.loads(config.read_text())
    assert len(saved["hashes"]["prices"]) == 64
    assert saved["versions"]["backtrader"]
    assert "is an input" in cli(
        "backtest", "--config", config, "--no-report", "--seed", 5, "--out", config.parent, status=2
    )
    assert read_returns(config.parent).equals(first)


def test_a_format_1_run_file_still_runs(cli, files):
    Path("run.toml").write_text(RUN_FILE_FORMAT_1)
    printed = cli("backtest", "--config", "run.toml", "--no-report")
    period = {"start": "2000-07-31", "end": "2001-01-31", "cost_bps": 7}
    market = ct.load_market(*files[1::2], screen=False)
    expected = ct.backtest("dynmsa-bottom:lookback_months=6,size=10", market, **period)

    assert read_returns()["net"].tolist() == expected.returns["net"].tolist()
    assert "close.csv has changed" in printed
    Path("run.toml").write_text(RUN_FILE_FORMAT_1.replace("format_version = 1", "format_version = 99"))
    assert "newer clustertrader" in cli("backtest", "--config", "run.toml", status=2)


def test_compare_and_its_run_toml(cli, files):
    printed = cli("compare", "contrarian", "statarb", *files, "--seeds", 2, "--no-report")
    summary = pd.read_csv("results/summary.csv")

    assert list(summary)[:4] == ["strategy", "net_sharpe", "gross_sharpe", "breakeven_bps"]
    assert summary["role"].tolist() == ["strategy"] * 2 + ["control"] * 3 + ["benchmark"]
    assert "95% interval" in printed
    cli("compare", "--config", "results/run.toml", "--no-report", "--out", "again")
    assert pd.read_csv("again/summary.csv").equals(summary)
    cli("compare", "--config", "results/run.toml", "--no-report", "--no-controls", "--out", "again")
    assert len(pd.read_csv("again/summary.csv")) == 3


def test_weights(cli, files):
    printed = cli("weights", "dynmsa-bottom:size=8", *files, "--to", "today.csv")
    table = pd.read_csv("today.csv")
    assert table["weight"].tolist() == [0.125] * 8
    assert all(ticker in printed for ticker in table["ticker"])


def test_list_names_every_strategy_engine_and_parameter(cli):
    printed = cli("list")
    assert all(name in printed for name in [*SIGNALS.built_in, *ENGINES.built_in, "lookback_months=12", "k=mp"])


def test_clusters_and_states_write_their_tables(cli, files, small):
    cli("clusters", "dynmsa", *files, "--lookback-months", "6,3", "--no-report")
    labels = pd.read_csv("results/labels.csv", parse_dates=["date"])
    assert list(labels) == ["date", "ticker", "cluster"]
    assert list(labels["date"].dt.strftime("%m-%d").unique()) == [
        "07-31",
        "08-31",
        "09-29",
        "10-31",
        "11-30",
        "12-29",
        "01-31",
    ]
    assert Path("results/labels_3_months.csv").exists()

    cli("clusters", "sponge:k=4", *files, "--whole-period", "--no-report", "--out", "results")
    labels = pd.read_csv("results/labels.csv", parse_dates=["date"])
    assert (set(labels["date"]), set(labels["cluster"])) == ({small.dates[-1]}, {1, 2, 3, 4})

    cli("states", *files, "--states", 3, "--no-report", "--out", "results")
    states = pd.read_csv("results/states.csv")
    assert (list(states), set(states["state"]), len(states)) == (["date", "state"], {1, 2, 3}, len(small.dates) - 20)
    assert pd.read_csv("results/transitions.csv", index_col=0).sum(axis=1).tolist() == pytest.approx([1] * 3)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("backtest statarb --prices nowhere.csv", "nowhere.csv does not exist"),
        ("backtest stat-arb", "Did you mean 'statarb'"),
        ("backtest", "Name a strategy"),
        ("backtest statarb:windw=5", "Did you mean 'window'"),
        ("backtest statarb:window", "key=value"),
        ("backtest statarb:engine=nope", "Unknown engine: 'nope'"),
        ("backtest statarb:window=abc", "window='abc'"),
        ("backtest statarb:k=0", "k=0"),
        ("backtest statarb:residuals=apt", "capm, ff3"),
        ("backtest statarb:residuals=ff3", "--factors"),
        ("backtest equal-weight:k=3", "Unknown parameter of equal-weight: 'k'"),
        ("backtest os:system:command=true", "must be a class"),
        ("backtest no_such:Thing", "Cannot load"),
        ("backtest statarb:window=400", "Too little history"),
        ("backtest statarb --start 2000-02-01", "first possible start is 2000-03-27"),
        ("backtest statarb --start 2030-01-01", "before the start"),
        ("backtest statarb --start 01/02/2000", "YYYY-MM-DD"),
        ("backtest statarb --start 2001-01-01 --end 2000-06-01", "after the end"),
        ("backtest dynmsa-bottom", "Too few stocks: the strategy needs 75"),
        ("backtest statarb:k=50", "Too few stocks"),
        ("backtest statarb --cost-bps -1", "cost_bps"),
        ("backtest statarb --cash nan", "finite"),
        ("backtest statarb --calendar NOPE", "Unknown calendar"),
        ("backtest statarb --config nowhere.toml", "nowhere.toml"),
        ("backtest statarb --out close.csv", "not a folder"),
        ("compare statarb contrarain", "Did you mean 'contrarian'"),
        ("sweep statarb --grid windw=20,30", "Did you mean 'window'"),
        ("sweep statarb --grid window", "KEY=A,B,C"),
        ("sweep statarb", "needs a grid"),
        ("clusters dynmsa --lookback-months 24", "Too little history"),
        ("clusters ward", "Did you mean 'pca-ward'"),
        ("states --start 2001-02-01", "Too little history"),
        ("states --states 1", "k=1"),
        ("weights dynmsa-top", "Too few stocks"),
    ],
)
def test_bad_input_gives_one_message_status_2_and_no_output(arguments, cause, cli, files):
    command, *rest = arguments.split()
    printed = cli(command, *files, *rest, status=2)

    assert cause in printed
    assert printed.count("\n") == 1
    assert not list(Path().glob("*results*"))


def test_help_loads_no_heavy_library():
    code = "import sys, clustertrader.cli; print({'numpy', 'pandas', 'backtrader'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_missing_extra_names_its_install_command(cli, files, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    printed = cli("sweep", "contrarian", "--grid", "band=0", "--scheduler", "127.0.0.1:1", *files, status=2)
    assert 'pip install ".[dask]"' in printed


def test_users_own_engine_and_signal_run_by_module_and_by_entry_point(cli, files, tmp_path, monkeypatch):
    for name in ("my_engine.py", "my_signal.py"):
        shutil.copy(EXAMPLES / name, tmp_path)
    cli("backtest", "my_signal:Momentum:size=4", *files, "--no-report")
    assert set((pd.read_parquet("results/weights.parquet") > 0).sum(axis=1)) == {4}
    cli("backtest", "statarb:engine=my_engine:ByVolatility,k=3", *files, "--no-report", "--jobs", 2, "--out", "results")
    by_module = read_returns()

    installed = tmp_path / "mine-1.0.dist-info"
    installed.mkdir()
    (installed / "METADATA").write_text("Name: mine\nVersion: 1.0\n")
    (installed / "entry_points.txt").write_text(
        "[clustertrader.engines]\nbands = my_engine:ByVolatility\n"
        "[clustertrader.signals]\nmomentum = my_signal:Momentum\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    cli("backtest", "statarb:engine=bands,k=3", *files, "--no-report", "--out", "named")
    assert read_returns("named").equals(by_module)
    cli("backtest", "--config", "named/run.toml", "--no-report", "--out", "again")
    assert read_returns("again").equals(by_module)
    assert "momentum" in cli("list")
