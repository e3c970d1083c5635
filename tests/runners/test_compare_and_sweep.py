import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import clustertrader as ct
from clustertrader.clustering import spectral
from clustertrader.runners.experiment import Experiment

ROOT = Path(__file__).parents[2]


class Flaky(ct.signals.Signal):
    """Holds one stock. It fails for `column=3`, and is slow where a test must interrupt it."""

    def __init__(self, column=0, pause=0.0):
        self.column, self.pause = column, pause

    def weights(self, window):
        time.sleep(self.pause)
        if self.column == 3:
            raise ZeroDivisionError("boom")
        return {window.tickers[self.column]: 1.0}


FLAKY = f"{__name__}:Flaky"


@pytest.fixture
def embeddings(monkeypatch):
    """Counts the eigenproblems solved in this process."""
    calls, solve = [], spectral.top_eigenpairs
    monkeypatch.setattr(spectral, "top_eigenpairs", lambda *arguments: calls.append(1) or solve(*arguments))
    return calls


def test_compare_shares_one_start_universe_and_benchmark(small):
    specs = ["contrarian", "equal-weight", "dynmsa-top:size=10,lookback_months=6"]
    comparison = ct.compare(specs, small, controls=False, seeds=1)

    assert comparison.summary["strategy"].tolist() == [*specs, "benchmark"]
    assert comparison.returns[specs[2]].equals(ct.backtest(specs[2], small).returns["net"])
    assert comparison.returns["equal-weight"].equals(comparison.returns["benchmark"])
    assert {result.weights.index[0] for result in comparison.results} == {pd.Timestamp("2000-07-03")}
    assert "not distinguishable from the equal-weight benchmark" in comparison.verdicts[1]


def test_controls_seeds_costs_and_years_equal_separate_backtests(small, embeddings):
    comparison = ct.compare(["statarb"], small, seeds=3, jobs=1)
    assert len(embeddings) == len(comparison.results[0].weights)  # the seeds share them

    def sharpe(spec):
        return ct.backtest(spec, small).metrics["net"]["sharpe"]

    summary = comparison.summary.set_index("strategy")["net_sharpe"]
    for control in ("sectors", "random", "single"):
        assert summary[f"statarb [{control}]"] == sharpe(f"statarb:engine={control}")
    assert comparison.by_seed["net_sharpe"].tolist() == [sharpe(f"statarb:seed={seed}") for seed in range(3)]
    assert comparison.by_cost.loc[5, "statarb"] == pytest.approx(summary["statarb"])
    assert comparison.by_cost.loc[10, "statarb"] == pytest.approx(sharpe("statarb:cost_bps=10"), abs=0.02)
    assert (1 + comparison.by_year["statarb"]).prod() - 1 == pytest.approx(comparison.summary["net_total_return"][0])
    best = summary.filter(like="[").idxmax()
    assert comparison.intervals["sharpe_difference"][1] == pytest.approx(summary["statarb"] - summary[best])


def test_a_real_edge_and_a_real_loss_get_their_verdicts(small):
    tomorrow = small.close.pct_change(fill_method=None).shift(-1).fillna(0)
    signals = [ct.signals.FixedWeights(sign * np.sign(tomorrow) / 40) for sign in (1, -1)]
    good, bad = ct.compare(signals, small, fill="same-close").verdicts
    assert "makes money" in good
    assert "better than the equal-weight" in good
    assert "loses money" in bad
    assert "worse than the equal-weight" in bad


def test_a_sweep_clusters_once_and_equals_separate_backtests(small, embeddings):
    found = ct.sweep("statarb", small, {"signal_days": [5, 60], "cost_bps": [0, 5], "seed": [0, 1]}, jobs=1)

    assert len(embeddings) == len(found.returns) + 1
    name = "statarb:signal_days=5,cost_bps=5,seed=1"
    assert found.returns[name].equals(ct.backtest(name, small).returns["net"])
    assert "No edge is shown" in found.verdicts[1]
    assert found.summary.equals(ct.sweep("statarb", small, found.run_file["study"]["grid"], jobs=2).summary)


def test_walk_forward_pays_for_each_switch(small):
    found = ct.sweep(FLAKY, small, {"column": [0, 1, 2, 4, 5, 6]}, cost_bps=10)
    forward = found.walk_forward
    charged = np.array([found.returns.loc[date, name] for date, name in forward["strategy"].items()]) - forward["net"]
    switched = (forward["strategy"] != forward["strategy"].shift()).to_numpy()[1:]
    assert switched.any()
    np.testing.assert_allclose(charged[1:], 0.002 * switched, atol=1e-12)
    assert found.statistics["measured_over"] == "the benchmark"


def test_failing_runs_are_reported_and_do_not_stop_the_rest(small):
    found = ct.sweep(FLAKY, small, {"column": [0, 3, 1]})
    assert found.summary["error"].tolist() == ["", "ZeroDivisionError: boom", ""]
    assert found.summary["net_sharpe"].notna().tolist() == [True, False, True]

    found = ct.sweep("statarb", small, {"window": [1, 30, 5000], "residuals": ["capm", "ff3"]})
    assert list(found.outcomes) == ["statarb:window=30,residuals=capm"]
    assert len(found.returns) == len(small.dates) - 31
    assert "5 of 6 runs failed" in " ".join(found.notes)


def test_saved_runs_serve_only_the_same_data_and_settings(small, tmp_path):
    def resumed(market=small, **settings):
        return ct.sweep(FLAKY, market, {"column": [0, 1]}, out=tmp_path, **settings).resumed

    assert (resumed(), resumed(), resumed(jobs=1)) == (0, 2, 2)
    assert (resumed(cost_bps=1), resumed(start="2000-03-01"), resumed(end="2000-12-01")) == (0, 0, 0)
    assert resumed(ct.Market(small.close)) == resumed(ct.Market(small.close**1.01)) == 0


def test_saved_runs_do_not_outlive_an_edit_to_the_users_signal(small, tmp_path, monkeypatch):
    module = tmp_path / "edited_signal.py"
    module.write_text((ROOT / "examples/my_signal.py").read_text())
    monkeypatch.syspath_prepend(tmp_path)

    def resumed():
        return ct.sweep("edited_signal:Momentum", small, {"size": [3]}, out=tmp_path).resumed

    assert (resumed(), resumed()) == (0, 1)
    module.write_text(module.read_text().replace("nlargest", "nsmallest"))
    assert resumed() == 0


def start(*arguments, cwd):
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    if os.name == "posix":  # tests started in the background would hand down an ignored Ctrl-C
        quiet["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    return subprocess.Popen(
        [sys.executable, "-m", *arguments], cwd=cwd, env=environment, start_new_session=True, **quiet
    )


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


SLOW_SWEEP = ["sweep", f"{FLAKY}:pause=0.02", "--grid", "column=0,1,2,4,5,6,7,8", "--no-report", "--out", "results"]


def test_a_killed_sweep_resumes(cli, files, tmp_path, monkeypatch):
    process = start("clustertrader", *SLOW_SWEEP, *files, "--jobs", "1", cwd=tmp_path)
    wait_for(lambda: len(list(tmp_path.glob("results/runs/*.json"))) >= 2)
    process.kill()
    process.wait()
    saved, ran, outcome = len(list(tmp_path.glob("results/runs/*.json"))), [], Experiment.summary
    monkeypatch.setattr(Experiment, "summary", lambda experiment, run: ran.append(run) or outcome(experiment, run))

    cli(*SLOW_SWEEP, *files, "--jobs", "1")

    assert 0 < len(ran) == 8 - saved
    cli(*SLOW_SWEEP, *files, "--jobs", "1", "--out", "fresh")
    assert (tmp_path / "results/summary.csv").read_text() == (tmp_path / "fresh/summary.csv").read_text()
    assert json.loads((tmp_path / "results/statistics.json").read_text())["runs"] == 8


@pytest.mark.skipif(os.name != "posix", reason="signals a process group")
def test_ctrl_c_leaves_no_worker_and_no_partial_file(files, tmp_path):
    import psutil

    process = start("clustertrader", *SLOW_SWEEP, "--grid", "pause=0.1", *files, "--jobs", "2", cwd=tmp_path)
    wait_for(lambda: any(tmp_path.glob("results/runs/*.json")))
    children = psutil.Process(process.pid).children(recursive=True)

    os.killpg(process.pid, signal.SIGINT)

    assert process.wait(30) == 1
    assert children
    wait_for(lambda: not any(child.is_running() and child.status() != "zombie" for child in children), 10)
    assert [path.name for path in (tmp_path / "results").iterdir()] == ["runs"]
    assert all(json.loads(path.read_text()) for path in (tmp_path / "results/runs").iterdir())


def test_a_dask_cluster_that_loses_a_worker_gives_identical_results(cli, files, tmp_path):
    distributed = pytest.importorskip("distributed")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address, local = (
        f"tcp://127.0.0.1:{port}",
        ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )
    command = [
        "sweep",
        "statarb",
        "--grid",
        "window=30,50",
        "--grid",
        "signal_days=1,2,3,5,10,20",
        "--no-report",
        *files,
    ]
    processes = [start("distributed.cli.dask_scheduler", "--port", str(port), *local, cwd=tmp_path)]
    try:
        worker = ["distributed.cli.dask_worker", address, "--no-nanny", "--nthreads", "2", *local]
        processes += [start(*worker, cwd=tmp_path) for _ in range(2)]
        with distributed.Client(address, timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
        processes.append(
            sweeping := start("clustertrader", *command, "--scheduler", address, "--out", "dask", cwd=tmp_path)
        )
        wait_for(lambda: any(tmp_path.glob("dask/runs/*.json")))
        processes[1].kill()
        assert len(list(tmp_path.glob("dask/runs/*.json"))) < 12
        assert sweeping.wait(120) == 0
    finally:
        for process in processes:
            process.kill()
            process.wait()

    cli(*command, "--jobs", "1", "--out", "results")

    for name in ("summary.csv", "returns.csv", "statistics.json"):
        assert (tmp_path / "dask" / name).read_text() == (tmp_path / "results" / name).read_text()
