import shutil
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock

import clustertrader as ct
from clustertrader.market.download import download
from clustertrader.market.reading import read_ticker_list
from clustertrader.paper.price_source import PriceSource
from clustertrader.reports.run_file import read_run_file
from tests.market.download.fake_sources import SESSIONS, ZONE, public_tables, walk
from tests.market.download.saved import assert_saved, field, prices, snapshot

yfinance = pytest.importorskip("yfinance")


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
    assert "Unknown" not in ct.Market("data/prices.parquet", sectors="data/sectors.csv").sectors.tolist()
    cli("backtest", "--config", done.config, "--no-report")
    held = pd.read_parquet("results/weights.parquet") > 0
    assert held.iloc[0].to_dict() == {"AAA": True, "BBB": True, "BRK-B": True, "NA": False}
    assert held.iloc[-1].to_dict() == {"AAA": True, "BBB": False, "BRK-B": True, "NA": True}

    before = snapshot()
    server.tables = {"/early-members": b"<html>Moved</html>", "/members": public_tables()["/members"].split(b"BBB")[0]}
    assert [note.endswith("The saved table was kept.") for note in download().notes[:3]] == [True] * 3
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
    fewer = PriceSource(SimpleNamespace(data={}, tickers=["AAA"], sp500=False), Path("a.db"), False).load(update=False)
    assert fewer.field("volume").iloc[-1].to_dict() == {"AAA": 1000}


def test_traded_value_is_money_across_splits_and_dividends(yahoo):
    """100 shares a day at $50 until a 2-for-1 split and a dividend of 4%, then 200 at $24."""
    days = SESSIONS[(SESSIONS >= "2023-06-05") & (SESSIONS <= "2023-06-16")]
    yahoo.clock = pd.Timestamp("2023-06-14 18:00", tz=ZONE)
    yahoo.prices["AAA"] = yahoo.quotes["AAA"] = pd.Series(50.0, days)
    yahoo.volumes["AAA"] = 100
    download(["AAA"], factors=False)
    yahoo.clock += pd.Timedelta(days=2)
    yahoo.prices["AAA"] = pd.Series(24.0, days[1:])  # and Yahoo has lost the first day
    yahoo.quotes["AAA"], yahoo.volumes["AAA"] = pd.Series([25.0] * 7 + [24.0] * 2, days[1:]), 200
    config = download(factors=False).config

    assert field("traded_value")["AAA"].tolist() == [5000] * 8 + [4800] * 2
    assert field("volume")["AAA"].tolist() == [200] * 10
    np.testing.assert_allclose(field("high")["AAA"], [24.48] * 10)
    np.testing.assert_allclose(field("low")["AAA"], [23.76] * 10)
    named = tomllib.loads(config.read_text())["data"]["fields"]
    assert ct.load_market(**read_run_file(config).data).field("traded_value")["AAA"].iloc[0] == 5000
    assert named == {name: f"{name}.parquet" for name in ("traded_value", "volume", "high", "low")}


def test_a_volume_that_yahoo_lacks_is_unknown_and_not_zero(yahoo):
    yahoo.volumes = {"AAA": pd.Series(1000, SESSIONS).drop(SESSIONS[7]), "BBB": 0}
    assert "traded_value" not in download(["BBB"], factors=False).config.read_text()
    assert "traded_value" in download(["AAA"], factors=False).config.read_text()
    assert field("traded_value").isna().sum().to_dict() == {"AAA": 1, "BBB": 119}


def test_pence_become_pounds_and_currencies_are_not_mixed(cli, yahoo):
    yahoo.about = {"AAA": {"currency": "GBp"}, "BBB": {"currency": "GBP"}}
    assert "AAA in GBP; NA in USD" in cli("download", "AAA", "NA", "--no-factors", status=2)
    assert snapshot() == {}
    download(["AAA", "BBB"], factors=False)
    assert_saved("AAA", yahoo.prices["AAA"][:"2023-06-15"] / 100)
    assert_saved("BBB", yahoo.prices["BBB"][:"2023-06-15"])
    assert field("traded_value")["AAA"].iloc[0] == pytest.approx(1000 * 2 * yahoo.prices["AAA"].iloc[0] / 100)
    before = snapshot()
    del yahoo.prices["AAA"], yahoo.prices["BBB"]  # their currency is remembered
    assert "several currencies" in cli("download", "NA", "--no-factors", status=2)
    assert snapshot() == before


@pytest.fixture
def old_folder():
    """Saved by 0.1.0 from the same fakes, on 2023-06-15."""
    shutil.copytree(Path(__file__).with_name("saved_by_0_1_0"), "data")


def test_a_folder_from_0_1_0_carries_on(cli, yahoo, old_folder):
    cli("backtest", "--config", "data/run.toml", "--no-report")
    old_config, delisted = Path("data/run.toml").read_text(), yahoo.prices.pop("BBB")
    yahoo.clock += pd.Timedelta(days=5)
    yahoo.prices["AAA"] /= 2
    done = download(factors=False)

    assert done.failed.keys() == {"BBB"} and done.notes == []
    assert_saved("AAA", yahoo.prices["AAA"]["2023-05-15":"2023-06-20"])
    assert_saved("BBB", delisted["2023-05-15":"2023-06-15"])
    assert field("volume").count().to_dict() == {"AAA": 27, "BBB": 0, "BRK-B": 27, "NA": 27}
    assert pd.read_csv("data/sectors.csv", index_col=0).loc["BBB", "sector"] == "Health Care"
    assert done.config.read_text().startswith(old_config + "\n[data.fields]\n")
    cli("backtest", "--config", done.config, "--no-report")


def test_a_folder_from_0_1_0_outlasts_a_source_that_is_down(yahoo, server, old_folder):
    server.tables, before = {}, snapshot()
    yahoo.about = {"NA": {"currency": "CAD"}}  # 0.1.0 let currencies mix
    source, currencies = download(factors=False).notes
    assert source.endswith("The saved table was kept.") and "NA in CAD" in currencies
    assert all(snapshot()[name] == before[name] for name in ("membership.csv", "sectors.csv"))
