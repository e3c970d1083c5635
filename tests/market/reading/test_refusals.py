"""A wrong or ambiguous table gets a message with the file, the place, the cause and the option."""

import gzip
import tracemalloc
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

import clustertrader as ct
from clustertrader.market.reading import limits
from tests.market.reading.samples import CLOSE, DAYS, FACTORS, LONG, MEMBERSHIP, SECTORS, refusal, same, saved

WRONG = {
    "date,A\n01/02/2024,10\n01/03/2024,11\n": ["line 2", "'01/02/2024'", "`date_order="],
    "date,A\n13/01/2024,10\n01/14/2024,11\n": ["line 2", "'13/01/2024'", "`date_order="],
    "date,A\n2024-02-29,10\n2024-02-30,11\n": ["line 3", "is not a date"],
    "date,A\n2024-01-02,10\nsoon,11\n2024-01-04,12\n": ["line 3", "'soon' is not a date"],
    "date,A\nsoon,10.5\n2024-01-03,11\n2024-01-04,12\n": ["line 2", "'soon' is not a date"],
    "date,A\n2024-11-01,9\n2024-12-01,9\n15/01/2024,9\n": ["line 2", "day and month may be swapped"],
    "date;A\n2024-01-02;1.234\n2024-01-03;1.240\n": ["line 2", "column 'A'", "`decimal="],
    "date;A\n2024-01-02;1,5\n2024-01-03;1,6\n2024-01-04;1.7\n": ["line 4", "`decimal="],
    "date,A\n2024-01-02,10\n2024-01-02,11\n": ["line 2", "A has two prices on 2024-01-02", "`duplicates="],
    "date,A,B\n2024-01-02,10,5\n2024-01-03,11,0\n": ["line 3", "column 'B'", "`nonpositive="],
    "date,A,B\n2024-01-02,10,5\n2024-01-03,11,about 5\n": ["line 3", "column 'B'", "not a number"],
    "date,A\n2024-01-02,1.5%\n2024-01-03,0.5%\n": ["line 2", "not returns"],
    "date,A,B\n2024-01-02,10,500\n2024-01-03,11,1,200\n": ["line 3", "4 cells"],
    "date,A,B\n2024-01-02,10,500\n2024-01-03,501\n2024-01-04,11,502\n": ["line 3", "2 cells"],
    'date,close,note\n2024-01-02,10,"x\n2024-01-03,11,y\n2024-01-04,12,z\n': ["line 2", "quote"],
    "date,A,\n2024-01-02,10,5.5\n2024-01-03,11,5.6\n": ["column '3'", "no header"],
    "2024-01-02,10.5\n2024-01-03,11.5\n": ["line 1", "no header"],
    "date,ticker,close\n2024-01-02,A,10\n2024-01-02,,11\n": ["line 3", "ticker is blank"],
    "date,A\n2024-01,10\n2024-02,11\n": ["monthly"],
    "date,A\n1900-01-02,10\n2024-01-03,11\n": ["100 years"],
    "date,Kurs,Volumen\n2024-01-02,10,500\n": ["`columns={'close': NAME"],
    "date,A\nsoon,10\n2024-01-03,11\n2024-01-04,12\n": ["line 2", "'soon' is not a date"],
    "date,A\n2024-01-03,11\n4 Jnu 2024,12\n": ["line 3", "is not a date"],
    "Date,Time,Close\n" + "".join(f"2024-01-02,10:0{minute},5\n" for minute in range(5)): ["intraday"],
    "date,A\n": ["no rows"],
    "date,A\n2024-01-02,\n": ["no prices"],
    "": ["empty"],
}


@pytest.mark.parametrize("content", WRONG)
def test_wrong_prices(tmp_path, content):
    message = refusal(saved(tmp_path, content))
    assert [part for part in ["prices.csv", *WRONG[content]] if part not in message] == [], message


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("date,A\n01/02/2024,10\n", {"date_order": "dmy"}, {"2024-02-01": 10}),
        ("date,A\n01/02/2024,10\n", {"date_order": "mdy"}, {"2024-01-02": 10}),
        ("date,A\n24/01/02,10\n", {"date_order": "ymd"}, {"2024-01-02": 10}),
        ("date;A\n2024-01-02;1.234\n", {"decimal": ","}, {"2024-01-02": 1234}),
        ("date;A\n2024-01-02;1.234\n", {"decimal": "."}, {"2024-01-02": 1.234}),
        ("date,A\n2024-01-02,10\n2024-01-02,10\n", {}, {"2024-01-02": 10}),
        ("date,A\n2024-01-02,10\n2024-01-02,11\n", {"duplicates": "first"}, {"2024-01-02": 10}),
        ("date,A\n2024-01-02,10\n2024-01-02,11\n", {"duplicates": "last"}, {"2024-01-02": 11}),
        ("date,A\n2024-01-02,10\n2024-01-03,-1\n", {"nonpositive": "missing"}, {"2024-01-02": 10}),
    ],
)
def test_options_settle_it(tmp_path, content, options, expected):
    close = ct.load_market(saved(tmp_path, content), **options).close["A"]
    assert close.rename(lambda day: f"{day:%Y-%m-%d}").to_dict() == expected


def test_returns_and_rows_that_are_not_daily(small):
    returns = small.close.pct_change(fill_method=None).iloc[1:]
    for frame in (returns, returns * 100, returns + 1):
        assert "returns" in refusal(frame, nonpositive="missing")
    for frequency, word in (("h", "intraday"), ("W-FRI", "weekly"), ("ME", "monthly")):
        frame = CLOSE.set_axis(pd.date_range("2020-01-06", periods=30, freq=frequency))
        assert word in refusal(frame, duplicates="last")
    assert "monthly" in refusal(CLOSE, factors=FACTORS.set_axis(pd.date_range("2020", periods=30, freq="ME")))


@pytest.mark.parametrize(
    "source",
    [
        None,
        3,
        [1],
        pd.DataFrame(),
        CLOSE.reset_index(drop=True),
        CLOSE.T,
        CLOSE > 0,
        CLOSE[[]],
        CLOSE * np.nan,
        "absent.csv",
        CLOSE.map(lambda x: [x]),
    ],
)
def test_things_that_are_not_tables(source):
    assert "prices" in refusal(source)
    for role in ("sectors", "factors") if source is not None else ():
        assert role in refusal(CLOSE, **{role: source})


@pytest.mark.parametrize(
    "name", ["a.parquet", "a.xlsx", "a.xls", "a.zip", "a.csv.gz", "a.csv.xz", "a.csv.bz2", "a.csv"]
)
def test_damaged_files(tmp_path, name):
    for content in (np.random.default_rng(0).bytes(3000), gzip.compress(CLOSE.to_csv().encode())[:-40]):
        assert name in refusal(saved(tmp_path, content, name))


def test_tables_that_match_few_tickers():
    for role, table in (("sectors", SECTORS), ("membership", MEMBERSHIP)):
        other = table.assign(ticker=[f"{name} US" if name != "NA" else name for name in table["ticker"]])
        message = refusal(CLOSE, **{role: other})
        assert "only 1 of the 5" in message and "0700 US" in message and "`allow_unmatched=" in message
        assert getattr(ct.load_market(CLOSE, **{role: other}, allow_unmatched=True), role) is not None


def test_wrong_sectors_membership_and_factors():
    twice = pd.concat([SECTORS, SECTORS[:1].assign(sector="Games")])
    assert "row 6: 0700 is in two sectors" in refusal(CLOSE, sectors=twice)
    assert ct.load_market(CLOSE, sectors=twice, duplicates="last").sectors["0700"] == "Games"
    foreign = SECTORS.set_axis(["Papier", "Firma", "Branche"], axis=1)
    assert "`columns={'ticker': NAME, 'sector': NAME}`" in refusal(CLOSE, sectors=foreign)
    named = ct.load_market(CLOSE, sectors=foreign, columns={"ticker": "Papier", "sector": "Branche"})
    assert named.sectors["NA"] == "Finance"
    assert "row 2: the membership ends before" in refusal(CLOSE, membership=MEMBERSHIP.assign(end_date="2000-01-03"))
    assert "`date_order=" in refusal(CLOSE, membership=MEMBERSHIP.assign(start_date="01/02/1995"))
    assert "`duplicates=" in refusal(CLOSE, factors=pd.concat([FACTORS, FACTORS[:1] * 2]))
    assert "daily rate" in refusal(CLOSE, factors=FACTORS.assign(RF=4.5))
    renamed = FACTORS.rename(columns={"Mkt-RF": "Markt"})
    assert "`columns={'market': NAME" in refusal(CLOSE, factors=renamed)
    same(ct.load_market(CLOSE, factors=renamed, columns={"market": "Markt"}).factors, FACTORS / 100)


def test_factors_that_end_before_the_prices(tmp_path):
    market = ct.Market(CLOSE, factors=saved(tmp_path, FACTORS[:20].to_csv(), "ff.csv"))
    with pytest.raises(ct.InputError, match=r"ff\.csv .*2023-01-30.*`end="):
        ct.backtest("contrarian", market, fill="next-close")


def test_too_many_tickers_in_every_form(tmp_path):
    wide = pd.DataFrame(np.full((2, 10_001), 5.0), DAYS[:2]).add_prefix("T")
    long = wide.stack().rename_axis(["date", "ticker"]).reset_index(name="close")
    long.to_parquet(tmp_path / "long.parquet")
    files = [saved(tmp_path, wide.to_csv()), saved(tmp_path, long.to_csv(), "long.csv"), tmp_path / "long.parquet"]
    for source in (wide, long, *files):
        assert "limit of 10,000 tickers" in refusal(source)
    assert len(ct.Market(wide.iloc[:, 1:]).tickers) == 10_000


def peak_bytes_to_refuse(source, cause):
    tracemalloc.start()
    try:
        assert cause in refusal(source)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_small_inputs_that_would_take_much_memory(tmp_path):
    bomb = saved(tmp_path, gzip.compress(b"date,A\n") + gzip.compress(b"2024-01-02,1\n" * 10**6) * 400, "a.csv.gz")
    assert peak_bytes_to_refuse(bomb, "200 times its size") < 50e6
    diagonal = pd.DataFrame({"date": pd.date_range("1930", periods=30_000), "ticker": np.arange(30_000) % 9000})
    assert peak_bytes_to_refuse(diagonal.assign(close=5.0), "dates times tickers") < 50e6
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(2 * 10**9 + 1)
    assert peak_bytes_to_refuse(tmp_path / "huge.csv", "2,000,000,000 bytes") < 1e6


def test_limits_on_unpacked_size_and_sparse_workbooks(tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    book.active.append(["date", "A"])
    for row in range(2, 1500):
        book.active.cell(row, 16_384, 1)
    book.save(tmp_path / "sparse.xlsx")
    monkeypatch.setitem(limits.LIMITS, "workbook cells", 10**6)
    assert "1,000,000 workbook cells" in refusal(tmp_path / "sparse.xlsx")
    monkeypatch.setitem(limits.LIMITS, "bytes", 3000)
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", LONG.to_csv())
    for path in (tmp_path / "a.zip", saved(tmp_path, gzip.compress(LONG.to_csv().encode()), "a.gz")):
        assert "unpacked, has more than the limit of 3,000 bytes" in refusal(path)
