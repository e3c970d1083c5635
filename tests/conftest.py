import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

import clustertrader as ct
from clustertrader.cli import main

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

SHARED = Path(os.environ.get("CLUSTERTRADER_SHARED", Path(__file__).parents[2] / "shared"))
MISSING = [name for name in ("data", "alpaca") if not any((SHARED / name).glob("*"))]


def pytest_addoption(parser):
    parser.addoption("--require-reference", action="store_true", help="fail if the reference data is missing")


def pytest_configure(config):
    if MISSING and config.getoption("--require-reference"):
        raise pytest.UsageError(f"The reference data is required, but {SHARED} lacks: {', '.join(MISSING)}")


def pytest_terminal_summary(terminalreporter):
    if MISSING:
        terminalreporter.write_line(
            f"{SHARED} lacks {' and '.join(MISSING)}: tests on reference data were skipped, "
            "and the fake Alpaca's traffic was not checked against Alpaca's specs.",
            yellow=True,
        )


@pytest.fixture(scope="session")
def shared():
    if MISSING:
        pytest.skip("the reference data, which may not be redistributed, is not in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def data(shared):
    return shared / "data"


def load(folder, **tables):
    opens = folder / "open.parquet"
    return ct.load_market(folder / "close.parquet", opens if opens.exists() else None, folder / "sectors.csv", **tables)


@pytest.fixture(scope="session")
def sp500(data):
    return load(data / "sp500", membership=data / "sp500/membership.csv")


@pytest.fixture(scope="session")
def delisted(data):
    return load(data / "delisted")


@pytest.fixture(scope="session")
def nikkei(data):
    return load(data / "nikkei225")


@pytest.fixture(scope="session")
def statarb(data):
    return load(data / "statarb", factors=data / "statarb/F-F_Research_Data_Factors_daily.CSV")


@pytest.fixture(scope="session")
def small():
    """40 stocks over 300 sessions, with listings and delistings."""
    return ct.synthetic_market(stocks=40, years=1.2, seed=3)


@pytest.fixture
def files(small, tmp_path):
    """The small market on disk, as command-line options."""
    small.close.to_csv(tmp_path / "close.csv")
    small.open.to_parquet(tmp_path / "open.parquet")
    small.sectors.rename_axis("ticker").to_csv(tmp_path / "sectors.csv")
    return ["--prices", "close.csv", "--opens", "open.parquet", "--sectors", "sectors.csv"]


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Run a command in a scratch folder, and check its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        outcome = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
        assert outcome.exit_code == status, outcome.output
        return outcome.output

    return run
