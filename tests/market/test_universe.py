"""Who may be held: own sessions, the most traded stocks, and survivors."""

from pathlib import Path

import backtrader as bt
import numpy as np
import pandas as pd
import pytest

import clustertrader as ct
from clustertrader.market.universe import HISTORY_MONTHS
from tests.market.screening.samples import market_of, panel

CASES = Path(__file__).parent / "reading/cases"


class Momentum(ct.signals.Signal):
    """A user's signal, which knows nothing of gaps."""

    lookback = ct.Lookback(days=5)

    def weights(self, window):
        growth = window.close.iloc[-1] / window.close.iloc[0]
        return growth / growth.sum()


def held(result):
    return [set(row.index[row != 0]) for _, row in result.weights.iterrows()]


def test_a_london_holiday_at_a_month_end_sells_nothing():
    market = ct.Market(CASES / "two_exchanges_month_end.csv")
    result = ct.backtest("equal-weight", market, jobs=1)
    weights = result.positions.iloc[-1] * market.close.iloc[-1] / result.equity.iloc[-1]
    assert weights.tolist() == pytest.approx([0.25] * 4, abs=0.02)


def test_holidays_do_not_keep_an_exchanges_stocks_out():
    result = ct.backtest("statarb:window=30,k=2", ct.Market(CASES / "two_exchanges_dropped.csv"), jobs=1)
    assert {"JP1", "JP2", "JP3", "JP4"} <= set(result.trades["ticker"])


def test_tokyo_stocks_are_held_in_every_month_beside_new_yorks(sp500, nikkei):
    close = pd.concat([sp500.close.iloc[:, :8], nikkei.close.iloc[:, :6]], axis=1, sort=True)["2018":"2021"]
    market = ct.Market(close.loc[:, close[:5].notna().any()])
    for date in market.dates[300::7].union(pd.to_datetime(["2019-04-30", "2019-05-06", "2019-12-31"])):
        assert market.window(date, ct.Lookback(months=12)).tickers.equals(market.tickers)


def test_one_missing_bar_sells_nothing_for_a_users_signal():
    close = panel(60)[0]
    close.loc["2021-02-26", "S02"] = np.nan
    assert ct.backtest(Momentum(), ct.Market(close), jobs=1).weights.loc["2021-02-26", "S02"] > 0.1


def test_stocks_that_are_never_eligible_are_named():
    close = panel(100, 8)[0]
    close.iloc[::2, 3] = close.iloc[:80, 5] = np.nan
    result = ct.backtest("statarb:engine=single,window=30", ct.Market(close), jobs=1)
    assert [note.split(": ")[1] for note in result.notes if note.startswith("Never eligible")] == ["S03, S05."]


def test_an_index_that_lacks_a_day_is_unchanged_on_it():
    market = ct.Market(CASES / "prices_six.csv", index=CASES / "index_one_holiday.csv")
    returns = market.window("2024-01-24", ct.Lookback(days=2)).market_returns
    assert returns.tolist() == pytest.approx([0, 50.65 / 50.3 - 1])
    assert any("index lacks 2024-01-23" in note for note in ct.backtest("statarb:window=20,k=2", market, jobs=1).notes)


def test_a_factor_file_may_lack_a_day_but_not_end_early():
    close = panel(40)[0]
    factors = pd.DataFrame({"Mkt-RF": 0.002, "RF": 0.0}, close.index[:35].delete(20))
    market = ct.Market(close, factors=factors)
    assert market.window(close.index[21], ct.Lookback(days=2)).market_returns.tolist() == pytest.approx([0, 0.002])
    with pytest.raises(ct.InputError, match="no factors for 2021-02-22"):
        ct.backtest("contrarian", market, jobs=1)


@pytest.mark.parametrize(
    ("delisted", "table", "survivors"),
    [(0, None, True), (3, None, False), (0, "no exits", True), (0, "exits", False), (3, "the living", True)],
)
def test_survivorship_is_judged_by_whether_stocks_leave(delisted, table, survivors):
    close = panel(300, 20)[0]
    close.iloc[150:, :delisted] = np.nan
    spans = pd.DataFrame({"ticker": close.columns, "start_date": "2020-01-01", "end_date": None})
    if table == "exits":
        spans.loc[:2, "end_date"] = "2021-06-01"
    market = ct.Market(close, membership=None if table is None else spans[delisted:])
    assert ("survivors' list" in ct.backtest("equal-weight", market, jobs=1).metrics["survivorship"]) == survivors


@pytest.fixture
def ranked():
    """Each stock trades twice as much as the next."""
    close, opens, values = panel(220, 8)
    return close, opens, values * 2.0 ** -np.arange(8)


def test_top_holds_the_most_traded_by_the_past_and_drops_the_rest(ranked):
    close, opens, values = ranked
    values.loc["2021-06-01":, "S06"] *= 1000
    market = market_of(close, opens, values, top=3)
    result = ct.backtest("equal-weight", market, jobs=1)

    assert market.tickers.tolist() == ["S00", "S01", "S02", "S06"]
    assert held(result) == [
        {"S00", "S01", "S06" if date >= pd.Timestamp("2021-07-30") else "S02"} for date in result.weights.index
    ]
    np.testing.assert_allclose(result.returns["benchmark"], result.returns["net"])
    earlier = market_of(*(table[:"2021-06-15"] for table in ranked), top=3)
    assert held(ct.backtest("equal-weight", earlier, jobs=1)) == held(result)[:6]


def test_names_at_the_edge_do_not_churn(ranked):
    close, opens, values = ranked
    wave = 0.1 * np.cos(np.arange(len(close)) / 20)
    values["S02"], values["S03"] = 3e8 * (1 + wave), 3e8 * (1 - wave)
    assert (values["S03"].rolling(63).median() > values["S02"].rolling(63).median()).any()
    assert market_of(close, opens, values, top=3).tickers.tolist() == ["S00", "S01", "S02"]


def test_top_ranks_index_members_and_their_coverage_counts_them_all(ranked):
    spans = pd.DataFrame({"ticker": ranked[0].columns[1:], "start_date": "2020-01-01", "end_date": None})
    market = market_of(*ranked, membership=spans, top=2)
    assert market.tickers.tolist() == ["S01", "S02"]
    assert market.coverage() == {"2021": 1.0}


def test_the_universe_forgets_where_the_prices_begin():
    close, opens, values = panel(900, 30)
    values *= np.exp(np.random.default_rng(1).normal(0, 0.02, values.shape).cumsum(axis=0))
    whole = market_of(close, opens, values, top=10)
    for date in close.index[400::60]:
        first = date - pd.DateOffset(months=HISTORY_MONTHS)
        short = market_of(*(table[first:date] for table in (close, opens, values)), top=10, calendar="weekdays")
        ours, theirs = (market.window(date, ct.Lookback()).tickers for market in (short, whole))
        assert len(ours) == 10 and ours.equals(theirs)


def test_a_users_cerebro_picks_the_same_top(ranked):
    close, opens, values = ranked
    values.loc["2021-06-01":, "S06"] *= 1000
    cerebro = bt.Cerebro(stdstats=False)
    ct.add_feeds(cerebro, close, opens)
    cerebro.addstrategy(ct.strategies.EqualWeight, top=3, fields={"traded_value": values})
    cerebro.addanalyzer(ct.ResultAnalyzer)
    result = cerebro.run()[0].analyzers[0].get_analysis()
    assert held(result) == held(ct.backtest("equal-weight", market_of(close, opens, values, top=3), jobs=1))


def test_top_is_saved_in_the_run_file_and_needs_traded_value(ranked, cli, tmp_path):
    ranked[0].to_csv("close.csv")
    ranked[2].to_csv("values.csv")
    command = "backtest", "equal-weight", "--prices", "close.csv", "--no-report", "--top"
    assert "--top ranks stocks by traded value" in cli(*command, "2", status=2)
    assert "1 or more" in cli(*command, "0", status=2)
    cli(*command, "2", "--field", "traded_value=values.csv", "--out", "first")
    cli("backtest", "--config", "first/run.toml", "--no-report", "--out", "again")
    assert "top = 2" in (tmp_path / "again/run.toml").read_text()
    assert (tmp_path / "again/returns.csv").read_text() == (tmp_path / "first/returns.csv").read_text()
