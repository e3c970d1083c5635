"""A stock splits 2-for-1 on its fourth day and pays 1 on its sixth. Each vendor says so in its own way."""

import numpy as np
import pandas as pd
import pytest

import clustertrader as ct
from tests.market.reading.samples import CLOSE, DAYS, saved

PLAIN = np.array([100, 102, 104, 51, 50, 49.5, 50.5, 51])
SPLIT = np.array([1, 1, 1, 2, 1, 1, 1, 1.0])
PAID = np.array([0, 0, 0, 0, 0, 1, 0, 0.0])
SHARES = SPLIT.cumprod()
PRICE_RETURNS = (PLAIN * SPLIT)[1:] / PLAIN[:-1] - 1
RETURNS = ((PLAIN + PAID) * SPLIT)[1:] / PLAIN[:-1] - 1
TOTAL = 100 * np.r_[1, 1 + RETURNS].cumprod()


def returns_of(folder, close="close", **columns):
    frame = pd.DataFrame({"ticker": "A", close: PLAIN, "open": PLAIN * 0.99} | columns, DAYS[:8])
    market = ct.Market(saved(folder, frame.to_csv()))
    np.testing.assert_allclose(market.open_values, 0.99 * market.close_values)
    return market.close["A"].pct_change().iloc[1:].to_numpy()


@pytest.mark.parametrize(
    "columns",
    [
        {"RET": ["C", *RETURNS.round(6)]},
        {"RET": [-66, *RETURNS.round(6)], "CFACPR": 2 / SHARES, "DIVAMT": PAID},
        {"DlyRet": [0.01, *RETURNS]},
        {"CFACPR": 8 / SHARES, "DIVAMT": np.where(PAID, PAID, np.nan)},
        {"ajexdi": 2 / SHARES, "trfd": 1.3 * (1 + PAID / PLAIN).cumprod(), "divd": PAID},
        {"adj_factor": TOTAL / PLAIN},
        {"adj_factor": PLAIN / TOTAL, "dividend": PAID},
        {"splitFactor": SPLIT, "divCash": PAID},
        {"Split Ratio": 1 / SPLIT, "Ex-Dividend": PAID},
        {"Stock Splits": np.where(SPLIT > 1, SPLIT, 0), "Dividends": PAID},
        *(
            {name: TOTAL}
            for name in ("AdjustmentClose", "adj_prc", "close_qfq", "Adj. Last", "TOT_RETURN_INDEX_GROSS_DVDS")
        ),
    ],
    ids=" ".join,
)
def test_total_returns(tmp_path, columns):
    np.testing.assert_allclose(returns_of(tmp_path, **columns), RETURNS, atol=1e-6)


@pytest.mark.parametrize(
    "columns", [{"CFACPR": 2 / SHARES}, {"AdjustmentFactor": 1 / SPLIT}, {"split": SPLIT, "dividend": 2}]
)
def test_splits_alone(tmp_path, columns):
    np.testing.assert_allclose(returns_of(tmp_path, **columns), PRICE_RETURNS, atol=1e-12)


@pytest.mark.parametrize(
    "columns",
    [
        {"Stock Splits": np.where(SPLIT > 1, SPLIT, 0), "Dividends": PAID},
        {"Dividends": PAID},
        {"splitFactor": SPLIT, "divCash": PAID},
        {"adj_factor": TOTAL / PLAIN},
        {"ret": np.r_[0, RETURNS]},
        {"ret": np.r_[0, RETURNS] * 100},
        {"ret": np.r_[RETURNS, 0]},
        {"ret": np.log1p(np.r_[0, RETURNS])},
    ],
)
def test_closes_that_are_adjusted_already_stay(columns):
    np.testing.assert_array_equal(
        ct.Market(pd.DataFrame({"Close": TOTAL} | columns, DAYS[:8])).close_values[:, 0], TOTAL
    )


def test_a_split_during_a_halt_and_across_a_file_per_day(tmp_path):
    rows = pd.DataFrame({"date": DAYS[:8], "TICKER": "A", "PRC": -PLAIN, "CFACPR": 2 / SHARES})
    rows.loc[3, "PRC"] = 0
    for day in range(8):
        rows[day : day + 1].to_csv(tmp_path / f"{day}.csv", index=False)
    np.testing.assert_allclose(ct.Market(tmp_path).close["A"], np.delete(PLAIN * SHARES / 2, 3))


def crsp(closes):
    return closes.rename_axis(columns="TICKER").stack().dropna().reset_index(name="PRC")


@pytest.mark.parametrize("own_row", [False, True])
@pytest.mark.parametrize("loss", [-0.3, -0.9, -1, 0.1])
def test_the_delisting_return_reaches_the_account(loss, own_row):
    closes = pd.DataFrame({"A": 10.0, "B": 20.0}, pd.bdate_range("2023-01-23", periods=45, name="date"))
    closes.iloc[15:, 1] = np.nan
    rows = crsp(closes).set_index(["date", "TICKER"])
    rows.loc[(closes.index[14 + own_row], "B"), "DLRET"] = loss
    market = ct.Market(rows)
    assert market.close["B"].dropna().iloc[-2:].tolist() == pytest.approx([20, 20 * (1 + loss)], abs=0.003)
    result = ct.backtest("equal-weight", market, fill="next-close", cost_bps=0, jobs=1)
    assert (1 + result.returns["net"]).prod() - 1 == pytest.approx(loss / 2, abs=1e-3)


def test_a_stock_is_its_identifier():
    closes = CLOSE.set_axis(["1", "2", "3", "4", "5"], axis=1)
    rows = crsp(closes).rename(columns={"TICKER": "PERMNO"})
    early, late = ({"1": "FB", "2": "X", "3": "Y", "4": "KEPT"}, {"1": "META", "2": "Z", "3": "X", "4": ""})
    rows["TICKER"] = rows["PERMNO"].map(early).where(rows["date"] < DAYS[9], rows["PERMNO"].map(late))
    sectors = pd.DataFrame({"permno": list("12345"), "ticker": ["META", "Z", "X", "KEPT", ""], "sector": list("abcde")})
    market = ct.Market(rows, sectors=sectors)
    assert market.sectors.to_dict() == {"META": "a", "2": "b", "3": "c", "KEPT": "d", "5": "e"}
    np.testing.assert_array_equal(market.close[["META", "2", "3", "KEPT", "5"]], closes)
    assert ct.load_market(rows, columns={"ticker": "PERMNO"}).tickers.tolist() == list("12345")


def test_a_last_return_without_a_price_is_the_delisting_return():
    rows = pd.DataFrame({"DlyCalDt": DAYS[:3], "Ticker": "A", "DlyPrc": [10, 11, 0], "DlyRet": [0, 0.1, -0.5]})
    assert ct.Market(rows).close["A"].tolist() == [10, 11, 5.5]
