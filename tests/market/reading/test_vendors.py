"""The vendors' own files, against values read from them by plain pandas."""

import numpy as np
import pandas as pd
import pytest

import clustertrader as ct
from clustertrader.market.reading import ReadOptions, read_factors, read_prices
from tests.market.reading.samples import refusal


@pytest.fixture
def vendor(data):
    return lambda name: data / "vendor" / f"{name}.csv"


@pytest.mark.parametrize("name", ["yfinance_multi_new", "yfinance_multi_old", "yfinance_single_new_7203T"])
def test_yfinance_headers(vendor, name):
    expected = pd.read_csv(vendor(name), header=[0, 1], index_col=0)["Adj Close"]
    expected = expected[pd.to_datetime(expected.index).day_of_week < 5].dropna(how="all")
    market = ct.Market(vendor(name))
    assert market.tickers.tolist() == expected.columns.tolist() and market.sessions_per_year == 252
    assert market.dates.strftime("%Y-%m-%d").tolist() == expected.index.str[:10].tolist()
    np.testing.assert_allclose(market.close, expected)


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("yahoo_single_AAPL", ["Open", "Close", "Adj Close"]),
        ("alphavantage_python_SPY", ["1. open", "4. close", "5. adjusted close"]),
        ("yfinance_history_tz_AAPL", ["Open", "Close", "Close"]),
    ],
)
def test_single_instruments(vendor, name, columns):
    raw, market = pd.read_csv(vendor(name), index_col=0), ct.Market(vendor(name))
    opens, close, adjusted = raw[columns].to_numpy().T
    assert market.dates.strftime("%Y-%m-%d").tolist() == raw.index.str[:10].tolist()
    np.testing.assert_allclose(market.close_values[:, 0], adjusted)
    np.testing.assert_allclose(market.open_values[:, 0], opens * adjusted / close)


def test_nasdaq_kaggle_and_wide(vendor):
    close = ct.Market(vendor("nasdaq_com_AAPL")).close
    assert (close.index[-1], close.iloc[-1, 0]) == (pd.Timestamp("2023-07-21"), 191.94)
    expected = pd.read_csv(vendor("kaggle_all_stocks_5yr_long")).pivot(index="date", columns="Name", values="close")
    np.testing.assert_allclose(ct.Market(vendor("kaggle_all_stocks_5yr_long")).close_values, expected)
    market = ct.load_market(vendor("wide_alphavantage_xlf"), sectors={"BRK-B": "Insurance"}, allow_unmatched=True)
    assert len(market.tickers) == 17 and market.sectors["BRK.B"] == "Insurance"


@pytest.mark.parametrize(
    ("name", "columns", "third"),
    [
        ("stooq_polish_aapl_us_d", {"close": "Zamkniecie", "open": "Otwarcie"}, ("2019-10-09", 56.101)),
        ("european_semicolon_vienna", {"close": "Schlusspreis", "open": "Eröffnungspreis"}, ("2000-01-05", 4.9375)),
    ],
)
def test_foreign_headers(vendor, name, columns, third):
    assert "`columns=" in refusal(vendor(name))
    market = ct.load_market(vendor(name), columns=columns)
    assert len(market.tickers) == 1
    assert market.close.loc[third[0]].item() == market.open.loc[third[0]].item() == third[1]


@pytest.mark.parametrize("name", ["investing_com_sp500_monthly", "crsp_wrds_monthly_long"])
def test_monthly_files(vendor, name):
    assert "monthly, and daily prices are needed" in refusal(vendor(name))


def test_the_factor_library(data):
    factors = read_factors(data / "factors/F-F_Research_Data_Factors_daily.CSV", ReadOptions())
    assert factors.loc["1926-07-01"].tolist() == pytest.approx([0.0009, -0.0025, -0.0027, 0.0001])


def test_our_dividend_adjustment_matches_the_vendors(vendor):
    raw = pd.read_csv(vendor("alphavantage_python_SPY"), index_col=0)
    ours, theirs = ct.Market(raw.drop(columns="5. adjusted close")).close_values[:, 0], raw["5. adjusted close"]
    assert ours[0] < 0.99 * raw["4. close"].iloc[0]
    np.testing.assert_allclose(ours / ours[-1], theirs / theirs.iloc[-1], rtol=1e-5)


def test_traded_value_is_free_of_yahoos_dividends(vendor):
    raw = pd.read_csv(vendor("yfinance_multi_new"), header=[0, 1], index_col=0).xs("AAPL", axis=1, level=1).dropna()
    # As Yahoo would have adjusted it on the file's last day.
    adjusted = raw["Adj Close"] * raw["Close"].iloc[-1] / raw["Adj Close"].iloc[-1]
    for frame in (raw, raw.drop(columns="Adj Close").assign(Close=adjusted)):
        traded = read_prices(frame, ReadOptions()).fields["traded_value"]
        np.testing.assert_allclose(traded.iloc[:, 0], raw["Close"] * raw["Volume"], rtol=1e-5)
    assert read_prices(vendor("yfinance_multi_new"), ReadOptions()).fields["traded_value"]["EURUSD=X"].isna().all()
