"""The `paper` commands, and the account file."""

import json
import os
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import clustertrader as ct
from clustertrader.paper import wall_clock
from tests.paper.fixtures import TODAY, new_york_prices

pytest_plugins = ["tests.paper.fixtures"]

RUN = ("paper", "run", "--account", "a.db")
CLOSE = new_york_prices()[0]


@pytest.fixture
def clock(monkeypatch):
    """New York's time, which only sleeping moves."""
    clock = SimpleNamespace(now=None)
    clock.set = lambda time: setattr(clock, "now", pd.Timestamp(time, tz="America/New_York").tz_convert("UTC"))
    monkeypatch.setattr(wall_clock, "now", lambda: clock.now)

    def tick(seconds):
        clock.now += pd.Timedelta(seconds=seconds)

    monkeypatch.setattr(wall_clock, "pause", tick)
    return clock


@pytest.fixture
def downloads(monkeypatch, clock):
    """Stands in for the download: prices up to the clock's day, finished or not."""
    calls = []

    def download(tickers=None, out=None, *, sp500=False, start=None, end=None, factors=True):
        calls.append((tickers, sp500, factors))
        out.mkdir(exist_ok=True)
        CLOSE.loc[: f"{clock.now.tz_convert('America/New_York'):%Y-%m-%d}"].to_parquet(out / "close.parquet")
        (out / "run.toml").write_text('[data]\nprices = "close.parquet"\n')
        return SimpleNamespace(config=out / "run.toml", failed={"GONE": "no data"}, notes=[])

    def index_table(source):
        if source == "early members":
            return b"ticker,start_date,end_date\nS000,2020-01-02,\n"
        rows = [f"{ticker},{ticker},Name,energy,2020-01-02,,2020-01-02" for ticker in CLOSE]
        rows.append("LEFT,1,Name,energy,2020-01-02,2024-01-02,2020-01-02")
        return "\n".join(["symbol,cik,name,sector,date_added,date_removed,created_at", *rows]).encode()

    monkeypatch.setattr("clustertrader.paper.price_source.download", download)
    monkeypatch.setattr("clustertrader.market.download.tables.fetch", index_table)
    return calls


@pytest.fixture
def opened(cli):
    CLOSE.to_csv("close.csv")
    cli(*RUN, "contrarian", "--prices", "close.csv", "--cash", 5000, "--as-of", "2024-02-01")


def status_of(cli):
    return json.loads(cli("paper", "status", "--account", "a.db", "--json"))


def files_here():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file() and path.suffix != ".runs"}


def test_later_commands_need_only_the_account(cli, opened, tmp_path, monkeypatch):
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    for date in CLOSE.loc["2024-02-02":"2024-02-12"].index:
        cli("paper", "run", "--account", "../a.db", "--as-of", f"{date:%Y-%m-%d}")
    monkeypatch.chdir(tmp_path)

    result = ct.backtest("contrarian", ct.Market(CLOSE), start="2024-02-01", end="2024-02-12", cash=5000)
    status = status_of(cli)
    assert status["equity"] == pytest.approx(result.equity.iloc[-1])
    assert (status["orders"], len(status["open_orders"])) == (8 * 12, 12)
    weights = result.positions.iloc[-1] * CLOSE.loc["2024-02-12"] / result.equity.iloc[-1]
    assert [row["drift"] for row in status["holdings"]] == pytest.approx(list(weights - result.weights.iloc[-1]))
    assert f"benchmark {result.metrics['benchmark']['total_return']:.2%}" in cli("paper", "status", "--account", "a.db")

    output = cli("paper", "report", "--account", "a.db")
    assert output.count(f"returned {result.metrics['net']['total_return']:.2%}") == 2 and "+0.0 bp" in output
    returns = pd.read_csv("paper-report/returns.csv")
    assert returns["net"].tolist() == pytest.approx(result.returns["net"].tolist())
    assert pd.read_csv("paper-report/fills.csv")["price"].tolist() == pytest.approx(result.trades["price"].tolist())
    assert "Sharpe" in Path("paper-report/tearsheet.html").read_text()

    assert "12 orders sent" in cli("paper", "flatten", "--account", "a.db")
    assert status_of(cli)["positions"] == {}


def test_a_backtests_run_file_just_works(cli):
    CLOSE.to_csv("close.csv")
    factors = pd.DataFrame(0.02, CLOSE.index[:40].strftime("%Y%m%d"), ["Mkt-RF", "SMB", "HML", "RF"])
    factors["Mkt-RF"] = np.linspace(-1, 1, 40)
    factors.rename_axis("").to_csv("factors.csv")
    settings = ["--cost-bps", 7, "--end", "2024-02-20", "--broker", "backtrader", "--no-report"]
    cli("backtest", "statarb:window=20,k=2", "--prices", "close.csv", "--factors", "factors.csv", *settings)

    for date in ("2024-03-20", "2024-03-21"):
        assert "factor files lag" in cli(*RUN, "--config", "results/run.toml", "--as-of", date)
    cli(*RUN, "statarb:window=20,k=2", "--as-of", "2024-03-22")

    result = ct.backtest(
        "statarb:window=20,k=2", ct.Market(CLOSE), start="2024-03-20", cost_bps=7, risk_free="factors.csv"
    )
    assert result.risk_free > 0.02
    assert status_of(cli)["equity"] == pytest.approx(result.equity["2024-03-22"])


def test_a_dry_run_changes_nothing(cli):
    CLOSE.to_csv("close.csv")
    for date in ("2024-02-01", "2024-02-02"):
        before, run = files_here(), (*RUN, "contrarian", "--prices", "close.csv", "--as-of", date)
        output = cli(*run, "--dry-run")
        assert "12 orders would be sent" in output and "S011" in output and files_here() == before
        cli(*run)
    before = files_here()
    assert "12 orders would be sent" in cli("paper", "flatten", "--account", "a.db", "--dry-run")
    assert files_here() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["equal-weight"], "trades contrarian, not equal-weight"),
        (["--venue", "alpaca"], "is on the local venue"),
        (["--cash", "1"], "has cash=5000.0, not 1.0"),
        (["--as-of", "2024-01-31"], "cannot go back"),
        (["--as-of", "2024-06-03"], "stale"),
        (["--as-of", "yesterday"], "not a date"),
        (["--prices", "close.csv", "--sp500"], "only one of"),
        (["--prices", "absent.csv"], "absent.csv"),
        (["--watch", "--dry-run"], "no --as-of or --dry-run"),
        (["--max-move", "2"], "max_move"),
        ([], "stale"),
    ],
)
def test_bad_input_gives_one_message_and_leaves_the_account(cli, opened, arguments, message):
    before = files_here()
    assert message in cli(*RUN, *arguments, status=2)
    assert files_here() == before


def test_what_is_not_an_account_is_refused(cli, opened):
    with closing(sqlite3.connect("other.db")) as other, closing(sqlite3.connect("a.db")) as newer:
        other.execute("CREATE TABLE t (x)")
        newer.execute("PRAGMA user_version = 3")
    for name, message in (
        ("a.db", "format 3, which needs a newer"),
        ("other.db", "not a clustertrader account"),
        ("close.csv", "not a usable account file"),
        (".", "is a folder"),
        ("absent.db", "There is no account"),
    ):
        for command in ("run", "status", "report", "flatten"):
            assert message in cli("paper", command, "--account", name, status=2)


def test_a_first_run_that_fails_leaves_no_account(cli):
    CLOSE.to_csv("close.csv")
    assert "Too little history" in cli(*RUN, "statarb", "--prices", "close.csv", "--as-of", "2024-02-01", status=2)
    assert "Pass --prices, --tickers or --sp500" in cli(*RUN, "statarb", status=2)
    assert not Path("a.db").exists()


@pytest.mark.parametrize(
    ("now", "saved", "message"),
    [
        ("2024-02-16 18:00", "2024-02-16 17:00", "12 orders sent"),
        ("2024-02-20 12:00", "2024-02-16 17:00", "12 orders sent"),  # the 19th is a holiday
        ("2024-02-16 12:00", "2024-02-16 11:00", "unfinished"),
        ("2024-02-16 18:00", "2024-02-16 11:00", "saved before the close"),
        ("2024-02-20 18:00", "2024-02-16 17:00", "stale"),
    ],
)
def test_only_the_last_finished_session_is_traded(cli, clock, now, saved, message):
    CLOSE.loc[:"2024-02-16"].to_csv("close.csv")
    clock.set(saved)
    os.utime("close.csv", (clock.now.timestamp(),) * 2)
    clock.set(now)
    assert message in cli(*RUN, "equal-weight", "--prices", "close.csv", status=0 if "sent" in message else 2)


def test_prices_are_downloaded_beside_the_account(cli, clock, downloads):
    clock.set("2024-02-16 12:00")
    assert "2 orders would be sent" in cli(*RUN, "equal-weight", "--tickers", "S000, s001,GONE", "--dry-run")
    assert files_here() == {}

    assert "could not be downloaded: GONE" in cli(*RUN, "equal-weight", "--tickers", "S000, s001,GONE")
    assert status_of(cli)["date"] == "2024-02-15"
    clock.set("2024-02-16 18:00")
    cli(*RUN)

    assert status_of(cli)["positions"].keys() == {"S000", "S001"}
    assert downloads == [(["S000", "S001", "GONE"], False, False)] * 3 and Path("a.db.prices/run.toml").exists()


def test_alpaca_takes_only_tickers_and_tables_from_files(cli, venue, clock, downloads):
    clock.set("2024-01-31 18:00")
    assert "LEFT" not in cli(*RUN, "equal-weight", "--venue", "alpaca", "--sp500", "--cash", 12_000)
    assert downloads == [] and status_of(cli)["date"] == "2024-02-14"
    sizes = [float(order["qty"]) for order in venue.orders]
    assert sizes == pytest.approx(list(1000 / 1.005 / venue.close.iloc[TODAY]))

    CLOSE.iloc[:5, :4].to_csv("old.csv")
    Path("members.csv").write_text("ticker,start_date,end_date\nS000,2020-01-01,\nS001,2020-01-01,2024-02-01\n")
    tables = ["--prices", "old.csv", "--membership", "members.csv", "--index", "S003", "--allow-unmatched"]
    assert "1 order sent" in cli("paper", "run", "equal-weight", "--account", "b.db", "--venue", "alpaca", *tables)
    assert "only the local venue" in cli(*RUN, "--as-of", "2024-02-14", status=2)


def test_an_index_account_follows_a_members_rename(paper_account, clock, downloads, monkeypatch):
    clock.set("2024-02-14 18:00")
    paper_account.run("equal-weight", sp500=True)
    result = ct.backtest("equal-weight", ct.Market(CLOSE), start="2024-02-14", end="2024-02-21")
    pairs = [("S000", "NEW", "2024-02-20"), ("S001", "S002", "2024-02-20"), ("S003", "NEW", "2015-01-02")]
    renames = pd.DataFrame(pairs, columns=["old", "new", "date"]).astype({"date": "datetime64[us]"})
    monkeypatch.setattr(
        "clustertrader.paper.price_source.sp500_tables", lambda folder: SimpleNamespace(renames=renames)
    )
    monkeypatch.setattr(sys.modules[__name__], "CLOSE", CLOSE.rename(columns={"S000": "NEW"}))
    clock.set("2024-02-21 18:00")

    assert "S000 is now NEW, and the account has carried it over." in paper_account.run().notes
    expected = result.positions.iloc[-1].rename({"S000": "NEW"}).to_dict()
    assert paper_account.status()["positions"] == pytest.approx(expected)


def test_watching_trades_each_session_and_outlasts_late_prices(paper_account, clock, downloads, monkeypatch):
    clock.set("2024-03-26 18:00")
    watch = paper_account.watch("equal-weight", sp500=True)
    cycles = [next(watch)[0] for _ in range(4)]
    expected = [("2024-03-26", True), ("2024-03-27", False), ("2024-03-28", True), ("2024-04-01", False)]
    assert [(cycle.date, cycle.decided) for cycle in cycles] == expected  # the 29th is Good Friday

    with monkeypatch.context() as late:
        late.setattr(sys.modules[__name__], "CLOSE", CLOSE.loc[:"2024-04-01"])
        assert "stale" in str(next(watch)[0])
    assert next(watch)[0].date == "2024-04-02"
    assert f"{clock.now.tz_convert('America/New_York'):%d %H:%M}" == "02 16:30"


def test_watching_alpaca_wakes_at_the_open_to_finish(cli, venue, clock, monkeypatch):
    def sleep(seconds):
        if venue.is_open:
            raise KeyboardInterrupt
        venue.morning(TODAY + 1)
        clock.now = venue.now.tz_convert("UTC")

    clock.now = venue.now.tz_convert("UTC")
    monkeypatch.setattr(wall_clock, "pause", sleep)
    output = cli(*RUN, "equal-weight", "--venue", "alpaca", "--tickers", "S000,S001", "--watch", status=1)

    assert output.count("Not finished") == 1
    assert "Next cycle at 2024-02-15 14:31 UTC" in output and "Next cycle at 2024-02-15 21:20 UTC" in output


def test_tickers_stay_text_in_queries_pages_and_csv_files(paper_account, tmp_path):
    names = ["'); DROP TABLE orders; --", "<script>alert(1)</script>", "=1+1"]
    market = ct.Market(CLOSE.iloc[:, :3].set_axis(names, axis=1))
    for date in ("2024-02-01", "2024-02-02"):
        paper_account.run("equal-weight", market, as_of=date)

    record = paper_account.report(tmp_path / "out")

    assert paper_account.status()["positions"].keys() == set(names)
    assert "No backtest could be run" in record.notes[-1]
    assert "&lt;script&gt;alert" in (page := (tmp_path / "out/report.html").read_text()) and names[1] not in page
    assert ",'=1+1," in (tmp_path / "out/fills.csv").read_text()
