import sys
import threading
import tomllib
from http.server import HTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock

import clustertrader as ct
from clustertrader.market.download import download, tables
from clustertrader.market.download import yahoo as client
from clustertrader.market.reading import read_ticker_list
from tests.market.download.fake_sources import SESSIONS, ZONE, Tables, Yahoo, public_tables, walk

yfinance = pytest.importorskip("yfinance")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    yfinance.set_tz_cache_location(str(tmp_path_factory.mktemp("yfinance")))
    with HTTPServer(("127.0.0.1", 0), Tables) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def yahoo(server, monkeypatch, tmp_path):
    fake, server.tables = Yahoo(), public_tables()
    fake.waits = []
    for name in ("get", "post"):
        monkeypatch.setattr(
            yfinance._http.requests.Session, name, lambda _, url, params=None, **__: fake.request(url, params)
        )
    yfinance.data.YfData.cache_get.cache_clear()
    for role in tables.SOURCES:
        monkeypatch.setitem(tables.SOURCES, role, f"http://127.0.0.1:{server.server_port}/{role}")
    for retried in (client.fetch_history, tables._get):
        monkeypatch.setattr(retried.retry, "sleep", fake.waits.append)
    monkeypatch.setattr(client, "now", lambda: fake.clock)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.chdir(tmp_path)
    return fake


def prices():
    return ct.Market("data/prices.parquet")


def assert_saved(ticker, expected):
    close = prices().close[ticker].dropna()
    assert close.index.tolist() == expected.index.tolist()
    np.testing.assert_allclose(close, expected)
    np.testing.assert_allclose(prices().open[ticker].dropna(), 0.99 * expected)


def snapshot():
    return {path.name: path.read_bytes() for path in Path("data").glob("[a-z]*")}


def test_two_commands_from_nothing_to_a_backtest(cli, yahoo):
    shown = cli("download", "aaa", "BRK.B", "--tickers", "NA,TYPO", "--start", "2023-02-01", "--end", "2023-06-01")
    assert "Failed: TYPO: Yahoo has no prices" in shown and "3 tickers; 1 failed" in shown
    assert_saved("BRK-B", yahoo.prices["BRK-B"]["2023-02-01":"2023-06-01"])
    assert ct.Market(prices().close, factors="data/factors.csv").factors.iloc[0, 0] == 0.005
    assert "factors" not in Path("data/run.toml").read_text()
    cli("backtest", "--config", "data/run.toml", "--no-report")
    assert pd.read_csv("results/returns.csv")["date"].iloc[-1] == "2023-06-01"
    assert yfinance.config.debug.hide_exceptions


def test_the_strategy_suits_the_number_of_stocks(cli, yahoo):
    yahoo.prices = {f"S{seed}": walk(seed) for seed in range(20)}
    config = download(list(yahoo.prices), factors=False).config
    assert tomllib.loads(config.read_text())["strategy"] == "statarb"
    cli("backtest", "--config", config, "--no-report", "--start", "2023-06-08")


def test_the_sp500_with_former_members(cli, yahoo, server):
    yahoo.prices["REUSED"] = walk(9)["2023-04-03":]
    done = download(sp500=True, start="2023-01-02")
    assert done.tickers == ["AAA", "BBB", "BRK-B", "NA"]
    assert done.failed.keys() == {"GONE", "REUSED"} and "reused" in done.failed["REUSED"]
    assert "'=B" in Path("data/sectors.csv").read_text()
    cli("backtest", "--config", done.config, "--no-report")
    held = pd.read_parquet("results/weights.parquet") > 0
    assert held.iloc[0].to_dict() == {"AAA": True, "BBB": True, "BRK-B": True, "NA": False}
    assert held.iloc[-1].to_dict() == {"AAA": True, "BBB": False, "BRK-B": True, "NA": True}

    before = snapshot()
    server.tables = {"/sectors": b"<html>Moved</html>", "/membership": public_tables()["/membership"][:43]}
    assert [note.endswith("The saved table was kept.") for note in download().notes] == [True] * 3
    assert snapshot() == before


@pytest.mark.parametrize(("time", "last"), [("11:00", "2023-06-14"), ("16:05", "2023-06-14"), ("16:30", "2023-06-15")])
def test_an_unfinished_bar_is_not_saved(yahoo, time, last):
    yahoo.clock = pd.Timestamp(f"2023-06-15 {time}", tz=ZONE)
    download(["AAA"], factors=False)
    assert_saved("AAA", yahoo.prices["AAA"][:last])


def test_an_update_has_one_basis_and_loses_nothing(yahoo):
    download(["AAA", "BBB", "NA", "BRK-B"], factors=False)
    old = dict(yahoo.prices)
    yahoo.clock += pd.Timedelta(days=5)
    yahoo.prices["AAA"] = old["AAA"] / 4  # a split
    yahoo.prices["BBB"] = (old["BBB"] * 0.98).drop([*SESSIONS[:30], SESSIONS[50]])  # a dividend, and lost days
    yahoo.prices["NA"] = walk(77)[SESSIONS[100] :]  # another company
    del yahoo.prices["BRK-B"]
    done = download(["AAA"], start="2023-05-01", factors=False)
    assert_saved("AAA", old["AAA"][:"2023-06-20"] / 4)
    assert_saved("BBB", old["BBB"][:"2023-06-20"] * 0.98)
    assert done.failed.keys() == {"NA", "BRK-B"}
    for ticker in done.failed:
        assert_saved(ticker, old[ticker][:"2023-06-15"])
    download(end="2023-03-01", factors=False)
    assert_saved("AAA", old["AAA"][:"2023-06-20"] / 4)


def test_rate_limits_and_outages_are_waited_out(yahoo):
    yahoo.trouble = {"AAA": [429] * 4 + [503] * 2 + [ConnectionError("reset")], "BBB": [429] * 10}
    done = download(["AAA", "BBB"], factors=False)
    assert done.tickers == ["AAA"] and "Rate limited" in done.failed["BBB"]
    assert yahoo.waits == [2, 4, 8, 16] * 2
    assert download(["AAA", "BBB"], factors=False).failed == {}
    assert yahoo.served == ["AAA", "BBB"]


@pytest.mark.parametrize(("hours", "fetched_again"), [(0, []), (24, ["AAA"])])
def test_an_interrupted_download_resumes_until_the_next_close(yahoo, hours, fetched_again):
    yahoo.trouble = {"BBB": [KeyboardInterrupt()]}
    with pytest.raises(KeyboardInterrupt):
        download(["AAA", "BBB"], factors=False)
    assert snapshot() == {}
    yahoo.clock += pd.Timedelta(hours=hours)
    download(["AAA", "BBB"], factors=False)
    assert yahoo.served == ["AAA", *fetched_again, "BBB"]
    assert prices().close.notna().all(axis=None) and not Path("data/.download").exists()


def test_a_failure_leaves_the_saved_files_alone(cli, yahoo, monkeypatch):
    download(list(yahoo.prices))
    before = snapshot()
    yahoo.clock += pd.Timedelta(days=1)
    yahoo.trouble = {ticker: [429] * 10 for ticker in yahoo.prices}
    shown = cli("download", status=2)
    assert "Failed: AAA, BBB, BRK-B" in shown and "1 tickers were not tried" in shown
    yahoo.trouble = {}

    def full_disk(frame, path):
        path.write_bytes(b"half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("clustertrader.market.download.folder.write_csv", full_disk)
    assert "No space left" in cli("download", status=2)
    assert snapshot() == before


def test_edits_to_the_run_file_are_kept():
    config = download(["AAA"], factors=False).config
    edited = "# mine\n" + config.read_text().replace("equal-weight", "contrarian") + "\n[settings]\ncost_bps = 9\n"
    config.write_text(edited)
    download(["BBB"], factors=False)
    assert config.read_text() == edited
    download(sp500=True, factors=False)
    assert config.read_text() == edited.replace(
        "[data]\n", '[data]\nsectors = "sectors.csv"\nmembership = "membership.csv"\n'
    )


def test_refusals(cli, server, monkeypatch):
    assert "--sp500" in cli("download", status=2)
    assert "not a ticker" in cli("download", "../x", status=2)
    assert "after --end" in cli("download", "AAA", "--start", "2023-02-01", "--end", "2023-01-01", status=2)
    assert "Failed: TYPO" in cli("download", "TYPO", status=2)
    assert "does not exist" in cli("download", "--tickers", "list.txt", status=2)
    server.tables = {}
    assert "503" in cli("download", "--sp500", status=2)
    assert not Path("data").exists()
    assert "factors could not be fetched" in cli("download", "AAA")
    Path("data/sectors.csv").write_text("mine")
    assert "sectors.csv was not saved by" in cli("download", "--sp500", status=2)
    with FileLock("data/.download.lock"):
        assert "Another download" in cli("download", status=2)
    pd.DataFrame({"mine": [1]}).to_parquet("data/prices.parquet")
    assert "prices.parquet was not saved by" in cli("download", "AAA", status=2)
    monkeypatch.setitem(sys.modules, "yfinance", None)
    assert "'download' extra" in cli("download", "AAA", status=2)


@pytest.mark.parametrize(
    "content",
    [
        "NA\r\nTRUE\r\n\r\n0700.HK",
        "\ufeffNA, TRUE, 0700.HK",
        "# mine\nNA TRUE\n0700.HK # Tencent\n",
        "Name;Symbol\nx;NA\ny;TRUE\nz;0700.HK\n",
    ],
)
def test_files_of_tickers(content):
    Path("list.txt").write_bytes(content.encode())
    assert read_ticker_list("list.txt") == ["NA", "TRUE", "0700.HK"]


def test_a_paper_account_trades_on_its_own_download(cli):
    cli("paper", "run", "equal-weight", "--account", "a.db", "--tickers", "aaa,BRK.B", "--as-of", "2023-05-01")
    cli("paper", "run", "--account", "a.db", "--as-of", "2023-05-02")
    assert set(ct.PaperAccount("a.db").status()["positions"]) == {"AAA", "BRK-B"}
