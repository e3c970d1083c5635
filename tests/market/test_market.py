import numpy as np
import pandas as pd
import pytest

import clustertrader as ct
from clustertrader.market.calendar import infer_calendar, to_days
from tests.toys import frame

NAN = np.nan


def walk(dates, stocks=4):
    steps = np.random.default_rng(0).normal(0, 0.01, (len(dates), stocks))
    return pd.DataFrame(50 * np.exp(steps.cumsum(axis=0)), dates, list("ABCDEF")[:stocks])


def sessions(code, start, end):
    import exchange_calendars

    return exchange_calendars.get_calendar(code, start=start, end=end).sessions


def test_eligibility_needs_a_recent_price_95_percent_of_closes_short_gaps_aside_and_membership():
    close = walk(pd.bdate_range("2024-01-02", periods=40), 6)
    close.iloc[-8:, 0] = NAN
    close.iloc[[0, 1, 9, 11, 20, 39], 1] = NAN  # listed for 38 of 40, which is 95%
    close.iloc[:3, 2] = NAN
    ends = [None, None, None, close.index[-1], None, None]  # the end date itself is outside
    starts = [close.index[0]] * 5 + [close.index[-1]]
    members = pd.DataFrame({"ticker": list("ABCDEF"), "start_date": starts, "end_date": pd.to_datetime(ends)})

    window = ct.Market(close, membership=members).window(close.index[-1], ct.Lookback(days=39))

    assert list(window.tickers) == ["B", "E", "F"]
    np.testing.assert_array_equal(window.close["B"], close["B"].ffill())
    assert (1 + window.returns["B"]).prod() == pytest.approx(close["B"].iloc[38] / close["B"].iloc[2])
    unscreened = ct.Market(close, membership=members, screen=False)
    assert list(unscreened.window(close.index[-1], ct.Lookback(days=39)).tickers) == ["E", "F"]


def test_a_window_ends_at_its_close_and_cannot_be_written():
    close = walk(pd.bdate_range("2024-01-02", periods=30))
    window = ct.Market(close).window(close.index[20], ct.Lookback(days=5))

    np.testing.assert_allclose(window.returns, close.pct_change()[16:21])
    assert window.close.index[-1] == close.index[20]
    with pytest.raises(ValueError, match="read-only"):
        window.return_values[0, 0] = 1


def test_months_are_whole_calendar_months_at_a_month_end():
    market = ct.Market(walk(pd.bdate_range("2019-10-01", "2020-03-31")))

    assert market.window("2020-02-28", ct.Lookback(months=3)).returns.index[0] == pd.Timestamp("2019-12-02")
    assert market.window("2020-02-13", ct.Lookback(months=3)).returns.index[0] == pd.Timestamp("2019-11-14")


def test_an_outage_makes_no_decision_and_is_left_out_of_windows():
    close = walk(pd.bdate_range("2024-01-02", periods=12), 5)
    close.iloc[[6, 7], 1:] = NAN
    market = ct.Market(close)

    assert np.flatnonzero(market.thin).tolist() == [6, 7]
    returns = market.window(close.index[8], ct.Lookback(days=1)).returns
    np.testing.assert_allclose(returns.iloc[0], close.iloc[8] / close.iloc[5] - 1)


def test_stale_stocks_are_flagged():
    close = frame(A=[1, 2, 3, 4, 5], B=[1, 1, 1, 1, 2], C=[1, 1, 2, 2, 3])
    assert ct.Market(close).window(close.index[-1], ct.Lookback(days=4)).stale.tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("code", "last", "ends"),
    [
        ("XNYS", "2024-03-28", True),
        ("XNYS", "2024-03-27", False),
        ("XTKS", "2024-03-28", False),
        ("XTKS", "2021-12-30", True),
    ],
)
def test_the_last_date_ends_its_month_by_the_inferred_calendar(code, last, ends):
    dates = sessions(code, "2020-01-06", last)
    assert infer_calendar(to_days(dates)) == code
    assert ct.Market(walk(dates)).ends_month(len(dates) - 1) is ends


def test_the_market_return_is_the_factor_file_else_the_index_else_the_mean():
    close = frame(A=[100, 110], B=[100, 104], SPY=[100, 101])
    factors = pd.DataFrame({"Mkt-RF": 0.02, "RF": 0.001}, close.index)

    def market_return(**tables):
        return ct.Market(close, **tables).window(close.index[-1], ct.Lookback(days=1)).market_returns[0]

    assert market_return() == pytest.approx(0.05)
    assert market_return(index="SPY") == pytest.approx(0.01)
    assert market_return(index="SPY", factors=factors) == pytest.approx(0.021)
    assert "SPY" not in ct.Market(close, index="SPY").tickers


def test_opens_on_another_adjustment_basis_are_refused():
    close = walk(pd.bdate_range("2024-01-02", periods=60))
    with pytest.raises(ct.InputError, match="opens of B"):
        ct.Market(close, close * [1, 1.1, 1, 1])


def test_coverage_counts_members_without_prices():
    close = walk(pd.bdate_range("2023-12-20", periods=20), 3)
    ends = pd.to_datetime([None, None, None, "2024-01-01"])
    members = pd.DataFrame({"ticker": list("ABCX"), "start_date": "2020-01-01", "end_date": ends})

    result = ct.backtest("equal-weight", ct.Market(close, membership=members))

    assert result.coverage == {"2023": 0.75, "2024": 1.0}
    assert "2023 75%" in result.metrics["survivorship"]
    assert "survivors' list" in result.metrics["survivorship"]


def test_the_synthetic_market_is_seeded_and_has_listings_delistings_and_a_crisis():
    market = ct.synthetic_market()
    close = market.close

    assert close.equals(ct.synthetic_market().close)
    assert not close.equals(ct.synthetic_market(seed=1).close)
    assert close.iloc[0].isna().any()
    assert close.iloc[-1].isna().any()
    volatility = close.pct_change(fill_method=None).mean(axis=1).rolling(40).std()
    assert volatility.max() > 2 * volatility.median()


def test_opens_match_other_spellings_and_missing_ones_are_noted():
    close = walk(pd.bdate_range("2024-01-02", periods=10), 2).rename(columns={"A": "BRK.B"})
    market = ct.Market(close, close[["BRK.B"]].set_axis(["brk-b"], axis=1) * 1.001)

    np.testing.assert_allclose(market.open["BRK.B"], close["BRK.B"] * 1.001)
    assert any("Only 50% of the closes have an open" in note for note in ct.backtest("equal-weight", market).notes)
