import numpy as np
import pandas as pd
import pytest

import clustertrader as ct
from clustertrader.signals import FixedWeights
from tests.toys import frame

CLOSE = frame(A=[100, 101, 99, 102, 103])
DAILY = pd.Series([1e-4, 1e-4, 2e-4, 3e-4], CLOSE.index[:4])
EARNED = [1e-4, 2e-4, 3e-4, 3e-4]  # the last rate holds


def in_cash(market, **settings):
    return ct.backtest(FixedWeights(CLOSE[:1] * 0), market, **settings)


@pytest.mark.parametrize("broker", ["panel", "backtrader"])
def test_cash_earns_the_factor_files_rate_unless_another_is_given(broker, tmp_path):
    (tmp_path / "f.csv").write_text(
        ",Mkt-RF,RF\n" + "".join(f"{d:%Y%m%d},0.5,{r * 100:.3f}\n" for d, r in DAILY.items())
    )
    market = ct.Market(CLOSE, factors=tmp_path / "f.csv")

    assert in_cash(market, broker=broker).returns["net"].tolist() == pytest.approx(EARNED)
    assert in_cash(ct.Market(CLOSE), risk_free=tmp_path / "f.csv").returns["net"].tolist() == pytest.approx(EARNED)
    assert not in_cash(market, risk_free=0).returns["net"].any()


@pytest.mark.parametrize("rates", [DAILY, (1 + DAILY) ** 252 - 1])
def test_a_series_or_a_file_of_daily_or_yearly_rates_and_its_run_file(rates, cli, tmp_path):
    CLOSE.to_csv(tmp_path / "close.csv")
    rates.rename("rate").to_csv(tmp_path / "rates.csv", index_label="date")
    market = ct.load_market(tmp_path / "close.csv")
    assert in_cash(market, risk_free=rates).returns["net"].tolist() == pytest.approx(EARNED)

    result = ct.backtest("equal-weight", market, risk_free=rates, max_weight=0.5)
    result.save("first", report=False)
    cli("backtest", "--config", "first/run.toml", "--out", "again", "--no-report")
    cli("backtest", "equal-weight:max_weight=0.5", "--prices", "close.csv", "--risk-free", "rates.csv", "--no-report")

    excess = result.returns["net"] - EARNED
    assert result.metrics["net"]["sharpe"] == pytest.approx(excess.mean() / excess.std() * np.sqrt(252), rel=0.01)
    for folder in ("again", "results"):
        np.testing.assert_allclose(pd.read_csv(f"{folder}/returns.csv")["net"], result.returns["net"])


@pytest.mark.parametrize(
    ("rates", "cause"),
    [
        (DAILY[2:], "begin on 2024-01-04"),
        (DAILY * 2e4, "fractions"),
        (DAILY * 5, "low yearly ones or high daily"),
        ("4%", "neither"),
    ],
)
def test_unusable_rates_are_refused(rates, cause):
    with pytest.raises(ct.InputError, match=cause):
        in_cash(ct.Market(CLOSE), risk_free=rates)


QUARTER = frame(A=[100.0 + day % 2 for day in range(63)])


def rate_notes(market, **settings):
    return [note for note in in_cash(market, **settings).notes if "risk-free rates" in note]


def test_yearly_rates_near_zero_are_not_read_as_daily():
    market, bills = ct.Market(QUARTER), np.resize([1e-4, 2e-4, 2e-4, 4e-4, 3e-4, 0, 1e-4], len(QUARTER))
    earned = in_cash(market, risk_free=pd.Series(-3.1e-4, QUARTER.index)).returns["net"]
    assert (1 + earned.mean()) ** 252 - 1 == pytest.approx(-3.1e-4)
    with pytest.raises(ct.InputError, match="low yearly ones"):
        in_cash(market, risk_free=pd.Series(bills, QUARTER.index))


def test_rates_that_could_be_either_are_daily_and_say_so():
    (note,) = rate_notes(ct.Market(QUARTER), risk_free=pd.Series(1e-4, QUARTER.index))
    assert "one session's each" in note


def test_rates_that_do_not_cover_the_run_are_noted():
    market, yearly = ct.Market(QUARTER), pd.Series(0.04, QUARTER.index)
    factors = pd.DataFrame({"Mkt-RF": 0.001, "RF": 1e-4}, QUARTER.index[20:])

    (early,), (late,) = rate_notes(market, risk_free=yearly[:20]), rate_notes(market.with_factors(factors))

    assert f"end on {QUARTER.index[19]:%Y-%m-%d}" in early
    assert f"begin on {QUARTER.index[20]:%Y-%m-%d}" in late
    assert rate_notes(market, risk_free=yearly[:-2]) == rate_notes(market, risk_free=yearly[::21]) == []
