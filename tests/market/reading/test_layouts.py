import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import clustertrader as ct
from tests.market.reading.samples import CLOSE, DAYS, FIELDS, LONG, OPEN, refusal, same, saved


def bars(ticker):
    """Unadjusted prices twice the adjusted ones, as Yahoo's site gives them."""
    open_, close = 2 * OPEN[ticker], 2 * CLOSE[ticker]
    high, low = np.maximum(open_, close) * 1.004, np.minimum(open_, close) * 0.996
    return pd.DataFrame({"Open": open_, "High": high, "Low": low, "Close": close, "Adj Close": CLOSE[ticker]})


ALL_BARS = pd.concat({ticker: bars(ticker) for ticker in CLOSE}, axis=1)
SHAPES = {
    "by ticker": ALL_BARS,
    "by field": ALL_BARS.swaplevel(axis=1).sort_index(axis=1),
    "flattened": ALL_BARS.set_axis([f"{ticker}_{field}" for ticker, field in ALL_BARS], axis=1),
    "field first": ALL_BARS.set_axis([f"{field}_{ticker}" for ticker, field in ALL_BARS], axis=1),
    "stacked": ALL_BARS.stack(0, future_stack=True),
    "ticker then date": pd.concat({ticker: bars(ticker) for ticker in CLOSE}, names=["Symbol"]),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_adjusted_close_is_preferred_and_opens_follow_it(tmp_path, shape):
    frame = SHAPES[shape]
    frame.to_excel(tmp_path / "prices.xlsx")
    sources = [frame, saved(tmp_path, frame.to_csv())] + [tmp_path / "prices.xlsx"] * (frame.index.nlevels == 1)
    for source in sources:
        market = ct.Market(source)
        same(market.close, CLOSE)
        same(market.open, OPEN)
        same(ct.Market(CLOSE, source).open, OPEN)


def test_choosing_a_close_keeps_opens_on_its_basis():
    same(ct.load_market(ALL_BARS, columns={"close": "Close"}).open, 2 * OPEN)
    same(ct.load_market(ALL_BARS, columns={"close": "Adj Close"}).open, OPEN)


def test_opens_in_any_layout(tmp_path):
    (tmp_path / "opens").mkdir()
    for ticker in OPEN:
        OPEN[ticker].rename("Open").to_csv(tmp_path / "opens" / f"{ticker}.csv")
    same(ct.Market(CLOSE, tmp_path / "opens").open, OPEN)
    for frame in (OPEN, LONG.drop(columns="close"), FIELDS[["Open"]], OPEN.stack(), OPEN.add_suffix(".Open")):
        same(ct.Market(CLOSE, frame).open, OPEN)
        same(ct.Market(CLOSE, saved(tmp_path, frame.to_csv())).open, OPEN)
    assert "no opens" in refusal(CLOSE, LONG.drop(columns="open"))


def test_series_stacks_and_melts():
    same(ct.Market(CLOSE["NA"]).close, CLOSE[["NA"]])
    assert ct.Market(CLOSE["NA"].rename(None)).tickers.tolist() == ["STOCK"]
    same(ct.Market(CLOSE.stack()).close, CLOSE)
    same(ct.Market(CLOSE.reset_index().melt("date")).close, CLOSE)
    same(ct.Market(LONG.astype({"ticker": "category"}).sample(frac=1, random_state=0)).close, CLOSE)


@pytest.mark.parametrize(
    "names",
    [["DAY", "LOW", "OPEN", "TIME", "X"], ["CODE", "LAST", "OPEN", "PRC", "TIC"], [1301, 6758, 7203, 8306, 9984]],
)
def test_tickers_that_look_like_something_else(tmp_path, names):
    close, opens = CLOSE.set_axis(names, axis=1), OPEN.set_axis(names, axis=1)
    long = close.rename_axis(columns="ticker").stack().rename("close")
    for frame in (close, close.rename_axis(None), long, pd.concat({"Close": close, "Open": opens}, axis=1)):
        for source in (frame, saved(tmp_path, frame.to_csv())):
            market = ct.Market(source, saved(tmp_path, opens.to_csv(), "opens.csv"))
            same(market.close, close.rename(columns=str))
            same(market.open, opens.rename(columns=str))


def test_a_slip_in_a_ticker_does_not_split_the_stock():
    slipped = LONG.copy()
    slipped.loc[slipped.index[slipped["ticker"] == "TRUE"][[0, 7]], "ticker"] = ["true", " TRUE"]
    same(ct.Market(slipped).close, CLOSE)


def test_blank_tickers_remarks_and_dropped_cells(tmp_path):
    close = CLOSE.assign(ZZZ=np.nan)
    same(ct.Market(saved(tmp_path, close.assign(Remarks="checked").to_csv())).close, close)
    close = CLOSE.copy()
    close.iloc[[5, *range(20, 30)], -1] = np.nan
    same(ct.Market(saved(tmp_path, close.to_csv().replace(",\n", "\n"))).close, close)


def test_an_adjusted_close_that_is_only_partly_there():
    failed = pd.concat({"Adj Close": CLOSE[["NA"]] * np.nan, "Close": CLOSE.assign(NA=np.nan)}, axis=1)
    same(ct.Market(failed).close, CLOSE.assign(NA=np.nan))
    partial = bars("NA")
    partial.iloc[4, -1] = np.nan
    assert ct.Market(partial).close.max().item() == CLOSE["NA"].drop(DAYS[4]).max()
    partial.iloc[:15, -1] = np.nan
    assert "no adjusted close on 15 days" in refusal(partial)


def test_a_folder_with_stray_files(tmp_path, caplog):
    for ticker, suffix in zip(CLOSE, [".csv", ".csv.gz", ".CSV", ".txt", ".csv"], strict=True):
        bars(ticker).dropna().to_csv(tmp_path / f"{ticker}{suffix}")
    for name in ("README.txt", ".DS_Store", "~$book.xlsx", "run.toml", "summary.csv"):
        saved(tmp_path, "ticker,note\nNA,fine\n", name)
    market = ct.Market(tmp_path)
    same(market.close, CLOSE)
    same(market.open, OPEN)
    assert "summary.csv" in caplog.text
    (2 * bars("NA")).to_parquet(tmp_path / "NA.parquet")
    assert "both hold NA" in refusal(tmp_path)


@pytest.mark.parametrize("names", [["Avaus", "Ylin", "Alin", "Loppu"], list("ohlc")])
def test_unknown_field_names_are_never_tickers(names):
    frame = bars("NA").iloc[:, :4].set_axis(names, axis=1)
    assert "`columns={'close': NAME" in refusal(frame)
    market = ct.load_market(frame, columns={"close": names[3], "open": names[0]})
    np.testing.assert_allclose(market.open_values[:, 0], 2 * OPEN["NA"])
    assert "no column 'Typo'" in refusal(frame, columns={"close": "Typo"})


def test_a_long_table_under_unknown_names():
    frame = LONG.set_axis(["Tag", "Papier", "Anfang", "Ende"], axis=1)
    assert "`columns={'ticker': NAME, 'close': NAME}`" in refusal(frame)
    same(ct.load_market(frame, columns={"ticker": "Papier", "close": "Ende"}).close, CLOSE)


def test_weekends_stay_only_where_the_market_trades():
    every_day = CLOSE.reindex(pd.date_range(DAYS[0], DAYS[-1]))
    crypto = np.linspace(100, 200, len(every_day))
    for frame in (every_day.assign(BTC=crypto), every_day.ffill().assign(BTC=crypto)):
        assert list(ct.Market(frame).dates) == list(DAYS)
    assert len(ct.Market(CLOSE.set_axis(pd.date_range("2023-01-02", periods=30))).dates) == 30


@given(
    rows=st.integers(1, 60),
    columns=st.integers(1, 6),
    level=st.sampled_from([1, 100, 45_000]),
    noise=st.sampled_from([0, 0.01]),
    frequency=st.sampled_from("BD"),
    seed=st.integers(0, 99),
)
def test_toy_frames_trip_nothing(rows, columns, level, noise, frequency, seed):
    values = level * np.cumprod(1 + np.random.default_rng(seed).normal(0, noise, (rows, columns)), axis=0)
    frame = pd.DataFrame(values, pd.date_range("2024-01-05", periods=rows, freq=frequency), list("ABCDEF")[:columns])
    same(ct.Market(frame).close, frame)


def test_the_market_does_not_share_memory_with_the_frame():
    values = CLOSE.to_numpy().copy()
    market = ct.Market(pd.DataFrame(values, DAYS, CLOSE.columns, copy=False))
    values[:] = 1
    same(market.close, CLOSE)


def test_columns_that_only_sound_as_if_they_mattered():
    index = CLOSE["NA"].rename("Total Return")
    assert ct.Market(index).close["Total Return"].tolist() == index.tolist()
    others = {"constituents": 500, "close_adjustment": 0.5, "adj_open": 1.0}
    market = ct.Market(pd.DataFrame({"open": OPEN["NA"], "close": CLOSE["NA"]} | others))
    assert (market.close["STOCK"].tolist(), market.open["STOCK"].tolist()) == (
        CLOSE["NA"].tolist(),
        OPEN["NA"].tolist(),
    )
