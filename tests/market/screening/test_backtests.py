"""What bad prices, and real crashes, do to a result."""

import numpy as np
import pandas as pd
import pytest

import clustertrader as ct
from tests.market.screening.samples import holding, market_of, panel


def notes(result):
    return " ".join(result.notes)


def growth(close, stock):
    return close[stock].dropna().iloc[-1] / close[stock].iloc[20]


@pytest.mark.parametrize("spec", ["contrarian", "statarb:engine=single"])
def test_a_wrong_tick_moves_sharpe_by_under_005_and_volatility_by_under_5_percent(spec):
    close, opens, _ = panel(500, 40)
    clean = ct.backtest(spec, ct.Market(close, opens), jobs=1)
    for factor, days in ((10, 1), (0.01, 2)):
        wrong = close.copy()
        wrong.iloc[200 : 200 + days, 7] *= factor
        result = ct.backtest(spec, ct.Market(wrong, opens), jobs=1)
        net, right = result.metrics["net"], clean.metrics["net"]
        assert net["sharpe"] == pytest.approx(right["sharpe"], abs=0.05)
        assert net["volatility"] == pytest.approx(right["volatility"], rel=0.05)
        assert (result.positions * close).div(result.equity, axis=0).abs().max().max() < 0.15
        assert "were set aside, and neither traded at nor booked: S07" in notes(result)


@pytest.mark.parametrize("then", ["trades on", "is delisted", "halts for long"])
@pytest.mark.parametrize("weight", [0.5, -0.5])
def test_a_real_crash_is_booked_in_full(then, weight):
    close = panel()[0]
    close.iloc[50:, 0] *= 0.1
    close.iloc[51 : {"trades on": 51, "is delisted": None, "halts for long": 90}[then], 0] = np.nan
    result = holding(ct.Market(close), {"S00": weight})
    assert result.equity.iloc[-1] / 1e6 - 1 == pytest.approx(weight * (growth(close, "S00") - 1), abs=1e-9)
    assert "booked as real" in notes(result) and "unconfirmed" not in notes(result)


def test_a_crash_reaches_the_windows_once_it_has_stood():
    close = panel()[0]
    close.iloc[50:, 0] *= 0.1
    returns = ct.Market(close).window(close.index[60], ct.Lookback(days=20)).returns["S00"]
    assert returns[close.index[50:53]].tolist() == [0, 0, 0]
    assert returns[close.index[53]] == pytest.approx(close.iloc[53, 0] / close.iloc[49, 0] - 1)


def test_a_move_that_is_unconfirmed_at_the_end_is_named_with_what_it_would_cost():
    close = pd.DataFrame(100.0, pd.bdate_range("2024-01-01", periods=30), ["A", "B"])
    close.iloc[-2:, 0] = 10
    result = holding(ct.Market(close), {"A": 0.5})
    assert result.equity.iloc[-1] == pytest.approx(1e6)
    assert "unconfirmed at the end are not in these figures: A (-90%, -45.00% of equity" in notes(result)


def test_an_order_fills_at_a_plausible_open_on_the_day_of_a_crash():
    close = pd.DataFrame(100.0, pd.bdate_range("2024-01-01", periods=30), ["A", "B"])
    close.iloc[21:, 0] = 10
    result = holding(ct.Market(close, close.shift().fillna(100)), {"A": 0.5}, fill="next-open")
    assert result.trades[["date", "price"]].to_numpy().tolist() == [[close.index[21], 100]]
    assert result.equity.iloc[-1] == pytest.approx(550_000)


@pytest.mark.parametrize("broker", ["panel", "backtrader"])
@pytest.mark.parametrize("move", [0.2, 10])
def test_a_split_that_traded_value_gives_away_moves_no_money(move, broker):
    close, opens, values = panel()
    basis = pd.DataFrame(1.0, close.index, close.columns)
    basis.iloc[50:, 0] = move
    clean, split = (market_of(close * scale, opens * scale, values) for scale in (1, basis))
    right, result = (holding(market, {"S00": 0.5}, broker=broker) for market in (clean, split))

    np.testing.assert_allclose(result.equity[close.index[53] :], right.equity[close.index[53] :], rtol=1e-9)
    assert result.positions["S00"].iloc[-1] == pytest.approx(right.positions["S00"].iloc[-1] / move)
    assert "taken for splits that the file lacks, and moved no money: S00" in notes(result)
    ours, theirs = (market.window(close.index[60], ct.Lookback(days=20)) for market in (split, clean))
    np.testing.assert_allclose(ours.close["S00"].iloc[[0, -1]], move * theirs.close["S00"].iloc[[0, -1]])


@pytest.mark.parametrize("with_volume", [False, True])
def test_a_file_that_is_plainly_unadjusted_is_refused_with_its_splits(with_volume):
    close, _, values = panel(250, 30)
    for row, column, ratio in ((60, 1, 2), (120, 5, 7), (200, 9, 0.1)):
        close.iloc[row:, column] /= ratio
    with pytest.raises(ct.InputError, match=r"S01 2-for-1 on 2021-03-29, S05 7-for-1 on .*, S09 1-for-10 on"):
        market_of(close, None, values if with_volume else None)
    np.testing.assert_array_equal(ct.Market(close, screen=False).close_values, close)


@pytest.mark.parametrize("fault", [np.s_[100, 3], np.s_[:120, :4]], ids=["one stray open", "another basis"])
def test_bad_opens_are_not_traded_at(fault):
    close, opens, _ = panel(250, 20)
    wrong, missing = opens.copy(), opens.copy()
    wrong.iloc[fault] *= 2
    missing.iloc[fault] = np.nan
    result, right = (ct.backtest("contrarian", ct.Market(close, table), jobs=1) for table in (wrong, missing))
    pd.testing.assert_series_equal(result.equity, right.equity)
    assert "stray open" in notes(result)


def test_a_day_without_trades_is_a_halt_and_a_flat_holiday_is_no_session():
    close, opens, values = panel()
    values.iloc[21:24, 0] = 0
    close.iloc[40] = close.iloc[39]
    result = holding(market_of(close, opens, values), {"S00": 0.5, "S01": 0.4}, fill="next-open")
    assert result.trades.set_index("ticker")["date"].to_dict() == {"S00": close.index[24], "S01": close.index[21]}
    assert close.index[21:].difference(result.returns.index).tolist() == [close.index[40]]
    assert "left out as holidays: 2021-03-01" in notes(result)

    as_read = holding(market_of(close, opens, values, screen=False), {"S00": 0.5}, fill="next-open")
    assert as_read.trades["date"].tolist() == [close.index[21]] and close.index[40] in as_read.returns.index


def test_volume_stands_in_for_traded_value():
    close, _, values = panel()
    market = ct.Market(close, fields={"volume": values / close})
    np.testing.assert_allclose(market.field("traded_value"), values)


def test_no_effect_is_claimed_for_a_spike_that_was_booked_both_ways():
    close = panel()[0]
    close.iloc[50, 0] *= 1.7
    note = next(note for note in holding(ct.Market(close), {"S00": 0.5}).notes if "S00" in note)
    assert "spike" in note and "equity" not in note


def test_compare_and_sweep_carry_a_backtests_notes():
    close, opens, _ = panel(150, 8)
    close.iloc[50, 0] *= 10
    market = ct.Market(close, opens)
    wanted = ct.backtest("contrarian", market, jobs=1).notes
    assert any("S00" in note for note in wanted)
    for study in (ct.compare(["contrarian"], market, jobs=1), ct.sweep("contrarian", market, {"band": [0]}, jobs=1)):
        assert all(note in notes(study) for note in wanted)


@pytest.mark.parametrize("name", ["us-wide", "india"])
def test_a_few_unadjusted_splits_do_not_stop_a_wide_market(data, name):
    assert any(found.outcome == "stood" for found in ct.Market(data / name / "close.parquet").bars.findings)


def test_the_real_faults(data):
    def read(name, tickers):
        parts = "close", "open", "traded_value"
        return [pd.read_parquet(data / name / f"{part}.parquet", columns=tickers) for part in parts]

    us = market_of(*read("us-wide", ["SMBK", "HLG", "EIX", "CLSN", "NVAX"]))
    believed = pd.DataFrame(us.close_values, us.dates, us.tickers)
    assert np.isnan([us.open.loc["2016-01-15", "SMBK"], believed.loc["2017-08-10", "HLG"]]).all()
    assert believed["EIX"].dropna().pct_change().abs().max() < 0.1
    assert believed["NVAX"].pct_change()["2016-09-16"] < -0.8 and not us.bars.screening.splits

    india = market_of(*read("india", ["GOLDBEES.NS", "TRIDENT.NS", "INFY.NS", "TCS.NS", "ITC.NS"]))
    assert pd.Timestamp("2014-04-24") not in india.dates
    for date in ("2011-10-31", "2019-12-31"):
        assert india.window(date, ct.Lookback(days=60)).returns.abs().max().max() < 0.25
