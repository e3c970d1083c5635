"""Files in forms that vendors use, with invented numbers. cases/expected.json has each one's command and result."""

import json
import shutil
from pathlib import Path

import backtrader as bt
import pandas as pd
import pytest

import clustertrader as ct
from clustertrader.cli.inputs import Inputs

FOLDER = Path(__file__).parent / "cases"
CASES = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))
# Of each expected message or remark, the words that must appear.
WORDS = {
    "sheets_pairs_untitled.csv": "two columns are called Close, and nothing names their stocks",
    "gbk_close_volume.csv": "Save it as UTF-8, or name its encoding, as in --encoding gbk",
    "gbk_ohlc.csv": "Save it as UTF-8",
    "spdr_blank_sectors.csv": "the Sector column is empty",
    "crsp_returns_only.csv": "it holds returns (RET); prices are needed",
    "stray_alerts": "Skipped: stray_alerts/AAA_alerts.csv",
}
REFUSED = {name for name, case in CASES.items() if "message" in case} | {"gbk_ohlc.csv"}


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    """Run a case's command beside its files. Gives the output on one line, and the market that was read."""
    shutil.copytree(FOLDER, tmp_path, dirs_exist_ok=True)
    made, make = [], Inputs.__init__
    monkeypatch.setattr(Inputs, "__init__", lambda self, options: (made.append(self), make(self, options))[1])

    def run(name, *more, status=0):
        output = cli(*CASES[name]["args"], *CASES[name]["options"], *more, status=status)
        return " ".join(output.split()), None if status else made[-1].market

    return run


def assert_prices(market, case):
    close = market.close[case["ticker"]].dropna()
    assert market.tickers.tolist() == case["tickers"]
    assert market.dates[[0, -1]].strftime("%Y-%m-%d").tolist() == [case["first_date"], case["last_date"]]
    assert close.iloc[[0, -1]].tolist() == pytest.approx([case["first_close"], case["last_close"]], rel=1e-12)


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case.get("args", [""])[0] == "check"])
def test_check(run, name):
    case = CASES[name]
    output, market = run(name, status=2 * (name in REFUSED))
    assert WORDS.get(name, "") in output
    if "tickers" in case and name not in REFUSED:
        assert_prices(market, case)
    if "sectors" in case:
        assert market.sectors.to_dict() == case["sectors"]
    for ticker, span in case.get("membership", {}).items():
        assert market.membership.set_index("ticker").loc[ticker].tolist() == pd.to_datetime(span).tolist()


def test_a_named_encoding(run):
    assert_prices(run("gbk_ohlc.csv", "--encoding", "gbk")[1], CASES["gbk_ohlc.csv"])
    assert "fields of one instrument" in run("gbk_close_volume.csv", "--encoding", "gbk", status=2)[0]
    assert "is not ascii text" in run("gbk_ohlc.csv", "--encoding", "ascii", status=2)[0]
    assert "'klingon' is no --encoding" in run("gbk_ohlc.csv", "--encoding", "klingon", status=2)[0]


def test_a_holiday_stays_a_gap(run):
    close = run("bdh_pairs_holiday.csv")[1].close["1111 JP Equity"]
    assert pd.isna(close["2024-03-07"]) and close["2024-03-08"] == 2551


def test_other_series_do_not_price_the_share(run):
    assert run("bhavcopy_series.csv")[1].close.loc["2024-03-11"].tolist() == [98.62, 39.14]


def test_a_london_holiday_sells_no_london_stock(run):
    run("two_exchanges_month_end.csv", "--out", "out")
    assert pd.read_parquet("out/weights.parquet").iloc[-1].tolist() == [0.25] * 4
    trades = pd.read_parquet("out/trades.parquet")
    assert ((trades["shares"] * trades["price"]).abs() > 100_000).sum() == 4  # the first purchases


def test_tokyo_stocks_trade_despite_their_holidays(run):
    run("two_exchanges_dropped.csv", "--out", "out")
    assert {"JP1", "JP2", "JP3", "JP4"} <= set(pd.read_parquet("out/trades.parquet")["ticker"])


def test_the_tear_sheet_shows_a_drawdown_that_never_ends(run):
    run("never_above_start.csv", "--out", "out")
    drawdown = json.loads(Path("out/metrics.json").read_text("utf-8"))["net"]["max_drawdown"]
    assert f"Max Drawdown</td><td>{-abs(drawdown):.2%}</td><td>{-abs(drawdown):.2%}" in Path(
        "out/tearsheet.html"
    ).read_text("utf-8")


def test_an_index_may_lack_a_day(run):
    assert "2024-01-23" in run("index_one_holiday.csv", "--out", "gap")[0].partition("Note:")[2]
    index = pd.read_csv("index_one_holiday.csv", index_col=0)
    index.reindex(pd.read_csv("prices_six.csv")["date"]).ffill().to_csv("index_one_holiday.csv")
    run("index_one_holiday.csv", "--out", "filled")
    assert Path("gap/returns.csv").read_bytes() == Path("filled/returns.csv").read_bytes()


def test_a_feed_that_runs_backwards():
    frame = pd.read_csv(FOLDER / "newest_first_feed.csv", index_col=0, parse_dates=True)
    cerebro = bt.Cerebro()
    cerebro.adddata(bt.feeds.PandasData(dataname=frame), name="AAA")
    cerebro.addstrategy(ct.strategies.EqualWeight)
    cerebro.addanalyzer(ct.ResultAnalyzer)
    with pytest.raises(ct.InputError, match=r"AAA.* runs backwards.*[Ss]ort it by date"):
        cerebro.run()
