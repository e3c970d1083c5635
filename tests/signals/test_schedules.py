import numpy as np
import pandas as pd
import pytest

import clustertrader as ct
from clustertrader.market.calendar import month_number


@pytest.fixture(scope="module")
def market():
    """Without Good Friday, which ends a week, a month and a quarter, nor Easter Monday."""
    dates = pd.bdate_range("2024-03-06", "2024-07-09").drop(pd.to_datetime(["2024-03-29", "2024-04-01"]))
    returns = np.random.default_rng(0).normal(0, 0.01, (len(dates), 6))
    return ct.Market(pd.DataFrame(50 * np.cumprod(1 + returns, axis=0), dates, list("ABCDEF")), calendar="weekdays")


def decided(strategy, market, **settings):
    return ct.backtest(strategy, market, **settings).weights.index.strftime("%m-%d").tolist()


@pytest.mark.parametrize(
    ("schedule", "dates"),
    [
        ("weekly", ["03-07", "03-08", "03-15", "03-22", "03-28", "04-05"]),
        ("monthly", ["03-07", "03-28", "04-30", "05-31", "06-28"]),
        ("quarterly", ["03-07", "03-28", "06-28"]),
        (10, ["03-07", "03-21", "04-08", "04-22", "05-06", "05-20"]),
        ("daily", ["03-07", "03-08", "03-11", "03-12", "03-13", "03-14"]),
    ],
)
@pytest.mark.parametrize("spec", ["equal-weight", "contrarian"])
def test_any_strategy_takes_any_schedule_and_a_holiday_skips_nothing(spec, schedule, dates, market):
    assert decided(spec, market, schedule=schedule, start="2024-03-07")[:6] == dates
    assert decided(f"{spec}:schedule={schedule}", market, start="2024-03-07", broker="backtrader")[:6] == dates


def test_the_setting_replaces_a_signals_own_timing(market):
    assert decided("statarb-cartea:engine=single,window=20", market, schedule="monthly")[1:] == [
        "04-30",
        "05-31",
        "06-28",
    ]


def test_a_week_that_ends_in_an_outage_is_made_up(market):
    close = market.close
    close.loc["2024-03-15", "B":] = np.nan
    assert decided("equal-weight", ct.Market(close), schedule="weekly")[1:4] == ["03-08", "03-18", "03-22"]


class EveryOtherMonth(ct.signals.PeriodEnds):
    def period(self, day):
        return month_number(day) // 2


def test_a_schedule_of_the_users_own_is_stored_by_name(market):
    result = ct.backtest("equal-weight", market, schedule=EveryOtherMonth())
    assert result.settings["schedule"] == f"{__name__}:EveryOtherMonth"
    assert decided("equal-weight", market, **result.settings) == ["03-06", "04-30", "06-28"]


@pytest.mark.parametrize("schedule", ["weakly", 0, 2.5, True])
def test_a_bad_schedule_is_refused(schedule, market):
    with pytest.raises(ct.InputError, match="schedule"):
        ct.backtest("equal-weight", market, schedule=schedule)


def test_a_daily_signal_knows_the_month_of_its_last_decision(market):
    class Remembers(ct.signals.Contrarian):
        def blend(self, window, weights, previous):
            months[f"{window.date:%m-%d}"] = str(np.datetime64(previous.month, "M"))
            return weights

    months = {}
    ct.backtest(Remembers(), market)
    assert (months["03-28"], months["04-02"]) == ("2024-02", "2024-03")
