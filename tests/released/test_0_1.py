"""What release 0.1.0 promised. `docs` holds the programs of its manual, and `stored` files that it wrote."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.test_docs import run_examples

HERE = Path(__file__).parent


@pytest.fixture
def stored(tmp_path):
    shutil.copytree(HERE / "stored", tmp_path, dirs_exist_ok=True)


def returns(folder):
    return pd.read_csv(f"{folder}/returns.csv", index_col="date")


@pytest.mark.parametrize("page", sorted((HERE / "docs").glob("*.txt")), ids=lambda page: page.stem)
def test_the_programs_of_its_manual_run_unchanged(page, cli, tmp_path, monkeypatch):
    for module in ("my_engine", "my_signal"):  # today's examples have the same names
        monkeypatch.setitem(sys.modules, module, None)
        del sys.modules[module]
    monkeypatch.syspath_prepend(tmp_path)
    run_examples(page, HERE / "docs", cli, tmp_path)


@pytest.mark.parametrize("command", ["backtest", "compare", "sweep"])
def test_its_run_files_repeat_their_results_despite_volume_and_a_factor_file(command, stored, cli):
    cli(command, "--config", f"{command}/run.toml", "--out", "again", "--no-report")
    cli(command, "--config", "again/run.toml", "--out", "thrice", "--no-report")

    expected = returns(command)
    for folder in ("again", "thrice"):
        np.testing.assert_allclose(returns(folder)[expected.columns], expected, rtol=0, atol=1e-12)


def test_the_same_files_without_the_run_file_get_todays_defaults(stored, cli):
    cli("backtest", "statarb:window=20,k=2", "--prices", "bars.csv", "--whole-shares", "--out", "new", "--no-report")
    assert not np.allclose(returns("new")["net"], returns("backtest")["net"], atol=1e-4)


@pytest.mark.parametrize("source", ["--config sweep/run.toml", "statarb:k=2 --prices close.csv"])
def test_its_sweep_carries_on(source, stored, cli):
    before = returns("sweep")

    output = cli("sweep", *source.split(), "--grid", "window=20,25,30", "--out", "sweep", "--no-report")

    assert "2 runs were already saved" in output
    assert returns("sweep").shape[1] == 3
    assert returns("sweep")[before.columns].equals(before)


def test_its_saved_runs_are_not_taken_where_the_costs_differ(stored, cli):
    output = cli("sweep", "--config", "sweep/run.toml", "--sell-tax-bps", "10", "--out", "sweep", "--no-report")
    assert "already saved" not in output
