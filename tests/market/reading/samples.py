"""Small clean tables, and the ways in which people save them."""

import csv
import io
import re

import numpy as np
import pandas as pd
import pytest

import clustertrader as ct

TICKERS = ["0700", "7203.T", "BRK.B", "NA", "TRUE"]
DAYS = pd.bdate_range("2023-01-02", periods=30, name="date")
_random = np.random.default_rng(0)
_levels = [8, 2500, 45, 1200, 150] * np.cumprod(1 + _random.normal(0, 0.01, (30, 5)), axis=0)
CLOSE = pd.DataFrame(_levels.round(2), DAYS, TICKERS)
CLOSE.iloc[3, 2] = np.nan
OPEN = (CLOSE * _random.uniform(0.99, 1.01, CLOSE.shape)).round(2)
LONG = pd.concat({"open": OPEN, "close": CLOSE}, axis=1, names=[None, "ticker"]).stack(future_stack=True).reset_index()
FIELDS = pd.concat({"Close": CLOSE, "High": (CLOSE + 2).round(2), "Open": OPEN}, axis=1, names=["Price", "Ticker"])
SECTORS = pd.DataFrame(
    {
        "ticker": TICKERS,
        "name": ["Tencent", "Toyota", "Berkshire, Inc.", "Banque Nationale Québec", "TrueCar"],
        "sector": ["Media", "Cars", "Finance", "Finance", "Cars"],
    }
)
MEMBERSHIP = pd.DataFrame(
    {
        "ticker": [*TICKERS, "GONE"],
        "start_date": ["1996-01-02", "2001-06-25", "2010-02-16", "2020-03-04", "2023-01-17", "1999-12-08"],
        "end_date": [None, "2023-01-20", None, None, None, "2017-06-19"],
    }
)
FACTORS = pd.DataFrame(_random.normal(0, 1, (30, 3)).round(2), DAYS, ["Mkt-RF", "SMB", "HML"]).assign(RF=0.017)


def rows_of(frame, index=True):
    return list(csv.reader(io.StringIO(frame.to_csv(index=index))))


def text_of(rows, separator=",", **style):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n", **style).writerows(rows)
    return text.getvalue()


def each_cell(rows, pattern, change):
    return [[change(cell) if re.fullmatch(pattern, cell) else cell for cell in row] for row in rows]


def numbers(rows, change):
    return each_cell(rows, r"-?\d+\.\d+", change)


def dates(rows, spelling):
    return each_cell(rows, r"\d{4}-\d\d-\d\d", lambda cell: pd.Timestamp(cell).strftime(spelling))


def saved(folder, content, name="prices.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def same(found, expected):
    assert found.columns.tolist() == expected.columns.tolist()
    assert found.index.tolist() == expected.index.tolist()
    np.testing.assert_allclose(found.to_numpy(), expected.to_numpy(float), rtol=1e-12)


def refusal(*tables, **options):
    with pytest.raises(ct.InputError) as caught:
        ct.load_market(*tables, **options)
    return str(caught.value)
