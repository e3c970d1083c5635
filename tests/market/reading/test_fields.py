"""Volume, high, low and traded value from price files, and fields from tables of their own."""

import numpy as np
import pandas as pd
import pytest

import clustertrader as ct
from clustertrader.market.reading import ReadOptions, read_field, read_prices
from tests.market.reading.samples import CLOSE, DAYS, OPEN, same, saved

VOLUME = (CLOSE * 0 + np.arange(1000, 1150).reshape(30, 5)).astype(float)
HIGH, LOW = np.maximum(OPEN, CLOSE) + 0.25, np.minimum(OPEN, CLOSE) - 0.25
# Dividends have made the plain prices a quarter higher than the adjusted ones.
BARS = {"Open": 1.25 * OPEN, "High": 1.25 * HIGH, "Low": 1.25 * LOW, "Close": 1.25 * CLOSE, "Adj Close": CLOSE}


def layouts(folder, tables):
    by_field = pd.concat(tables, axis=1, names=[None, "ticker"])
    long = by_field.stack(future_stack=True).reset_index()
    for name, key in (("stocks", "ticker"), ("days", "date")):
        (folder / name).mkdir()
        for part, rows in long.groupby(key):
            rows.drop(columns=key).to_csv(folder / name / f"{str(part)[:10]}.csv", index=False)
        yield folder / name
    yield from (by_field, by_field.swaplevel(axis=1), long, saved(folder, long.to_csv(index=False)))
    yield saved(folder, by_field.rename_axis(columns=[None, None]).to_csv())


def fields(content, folder, **options):
    prices = read_prices(saved(folder, content), ReadOptions(**options))
    return {name: frame.iloc[:, 0].tolist() for name, frame in prices.fields.items()}


def test_a_price_files_fields_in_every_layout(tmp_path):
    expected = {"high": HIGH, "low": LOW, "volume": VOLUME, "traded_value": VOLUME * 1.25 * CLOSE}
    for source in layouts(tmp_path, BARS | {"Volume": VOLUME}):
        prices = read_prices(source, ReadOptions())
        same(prices.plain_close, 1.25 * CLOSE)
        assert prices.fields.keys() == expected.keys()
        for name, frame in expected.items():
            same(prices.fields[name], frame)
        same(read_field(source, "traded_value", ReadOptions()), expected["traded_value"])


@pytest.mark.parametrize(
    ("content", "traded"),
    [
        ("Close,Volume\n10,500\n11,600", [5000, 6600]),
        ("Close,Adj Close,Volume\n20,9,500\n10,9.5,1000", [10_000, 10_000]),
        ("close,adjClose,volume,adjVolume\n20,9,500,1000\n10,9.5,1000,1000", [10_000, 10_000]),
        ("adjClose,volume,adjVolume\n10,500,1000\n10,1000,1000", [10_000, 10_000]),
        ("Adj Close,Volume\n9,500\n9.5,600", [4500, 5700]),
        ("PRC,VOL,CFACPR\n-20,500,2\n10,1000,1", [10_000, 10_000]),
        # Yahoo took a dividend of 1 out of a close of 20.
        ("Close,Volume,Dividends,Stock Splits\n19,500,0,0\n19,500,1,0", [10_000, 9500]),
        ("Close,Volume,Turnover\n10,500,5050\n11,600,", [5050, 6666]),
        ("Close,Turnover\n10,5050\n11,6500", [5050, 6500]),
        ("close,volume,amount\n10,5,5050\n11,6,6500", [5050, 6500]),  # lots
        ("close,vol,amount\n10,5,5.05\n11,6,6.5", [5050, 6500]),  # lots and thousands
        ("Close,Volume,Turnover\n10,500,0.05\n11,600,0.07", [5000, 6600]),  # a rate, or lakhs
        ("Close,Volume (000s)\n10,5\n11,6", [50_000, 66_000]),
        ("Price,Open,High,Low,Vol.\n10,10,10,10,1.5M\n11,11,11,11,600K", [15e6, 6.6e6]),
        ("Close,Volume\n10,500\n10,0", [5000, 0]),
        ("Close,Volume\n10,0\n11,600", [np.nan, 6600]),
        ("Close,Volume\n10,0\n11,0", None),
        ("Close,Volume\n10,\n11,", None),
        ("close,vol\n10,0.21\n11,0.22", None),
    ],
)
def test_traded_value(tmp_path, content, traded):
    dated = "\n".join(map(",".join, zip(["Date", "2024-01-02", "2024-01-03"], content.split("\n"), strict=True)))
    assert fields(dated, tmp_path).get("traded_value") == (traded and pytest.approx(traded, nan_ok=True))


def test_volumes_follow_the_prices_decimal_mark(tmp_path):
    for content in (
        "Date;Close;Volume\n2024-01-02;10,5;1.200\n2024-01-03;11;900",
        "Date;Close;Volume\n2024-01-02;10;1.200\n2024-01-03;11;900",
        'Date,Close,Volume\n2024-01-02,"10,5",1.200\n2024-01-03,11,900',
        'Date,Close,Volume\n2024-01-02,10.5,"1,200"\n2024-01-03,11,900',
    ):
        assert fields(content, tmp_path)["volume"] == [1200, 900]


def test_a_wrong_volume_high_or_low_is_a_gap(tmp_path):
    rows = ["2024-01-02,10,11,9,100", "2024-01-02,10,12,9,100", "2024-01-03,10,0,oops,-5", "2024-01-04,10,inf,9%,many"]
    found = fields("\n".join(["Date,Close,High,Low,Volume", *rows]), tmp_path)
    np.testing.assert_equal(
        [found[name] for name in ("high", "low", "volume")], [[x, np.nan, np.nan] for x in (12, 9, 100)]
    )


def test_tickers_named_like_fields_stay_tickers():
    frame = CLOSE.set_axis(["BETA", "LOW", "RET", "VOL", "X"], axis=1)
    prices = read_prices(frame, ReadOptions())
    same(prices.close, frame)
    assert not prices.fields
    for name in ("low", "volume", "beta"):
        same(read_field(frame, name, ReadOptions()), frame)


@pytest.mark.parametrize(
    ("name", "table"), [("volume", VOLUME - 1000), ("spread_bps", VOLUME / 8), ("score", VOLUME - 1075)]
)
def test_a_field_of_its_own_in_every_layout(tmp_path, name, table):
    plain = [table, table[::-1], saved(tmp_path, table.to_csv(), "wide.csv"), table.stack(future_stack=True)]
    for source in plain:
        same(read_field(source, name, ReadOptions()), table)
    for source in layouts(tmp_path, {name: table, "other": CLOSE}):
        same(read_field(source, name, ReadOptions()), table)


def test_sparse_rows_and_one_number_per_ticker(tmp_path):
    sparse = pd.DataFrame({"A": [30, np.inf, 0], "B": np.inf}, pd.date_range("2020", periods=3, freq="QS"))
    for source in (sparse, saved(tmp_path, sparse.to_csv())):
        same(read_field(source, "borrow_bps", ReadOptions()), sparse)
    rates = {"10001": 25_000.0, "B": np.inf, "NA": 0.0}
    texts = [
        f"{header}10001,25000\nB,inf\nNA,0\n"
        for header in ("", ",0\n", "ticker,borrow_bps\n", "Fees\nPapier,Satz\n", "Desk,A\nticker,fee\n")
    ]
    files = [saved(tmp_path, text, f"{i}.csv") for i, text in enumerate(texts)]
    frame = pd.DataFrame({"ticker": list(rates), "spread_bps": 5, "borrow_bps": rates.values()})
    for source in (rates, pd.Series(rates), frame, frame.set_index("ticker"), *files):
        same(read_field(source, "borrow_bps", ReadOptions()), pd.DataFrame(rates, pd.to_datetime(["1900-01-01"])))


@pytest.mark.parametrize(
    ("source", "name", "cause"),
    [
        (-VOLUME, "volume", "row 1, column '0700': volume must be finite and not negative, not -1000"),
        (VOLUME * np.inf, "mine", "mine must be finite"),
        (VOLUME * 0, "high", "a price of 0"),
        (VOLUME[::7], "traded_value", "daily values are needed"),
        ({"A": -1}, "spread_bps", "not negative"),
        ({"A": "wide", "B": 3}, "spread_bps", "'wide' is not a number"),
        ({"A": 5}, "volume", "no column holds dates"),
        (pd.DataFrame({"Open": 1.0, "Close": 2.0}, DAYS), "volume", "has no volume"),
        (pd.DataFrame({"Open": 1.0, "Close": 2.0}, DAYS), "mine", "has no mine"),
        (CLOSE.rename_axis(columns="ticker").stack().rename("close"), "spread_bps", "has no spread_bps"),
    ],
)
def test_wrong_fields(source, name, cause):
    with pytest.raises(ct.InputError) as caught:
        read_field(source, name, ReadOptions())
    assert cause in str(caught.value)


def test_a_volume_given_apart_meets_the_plain_close():
    market = ct.Market(pd.concat(BARS | {"Volume": VOLUME}, axis=1), fields={"volume": 2 * VOLUME})
    np.testing.assert_allclose(market.bars.fields["traded_value"], 2 * VOLUME * 1.25 * CLOSE)
