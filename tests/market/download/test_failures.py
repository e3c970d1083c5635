"""Yahoo's ways of failing, and what each leaves in the folder."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from clustertrader.errors import InputError
from clustertrader.market.download import download, histories
from tests.market.download.fake_sources import INVALID_CRUMB, SERVER_ERROR, SESSIONS, ZONE, walk
from tests.market.download.saved import assert_saved, field, prices

TODAY = 118  # the fake's clock, among SESSIONS


def last_days():
    return {ticker: f"{close.last_valid_index():%m-%d}" for ticker, close in prices().close.items()}


@pytest.mark.parametrize("reply", [SERVER_ERROR, INVALID_CRUMB, 503, 429], ids=["500", "401", "503", "429"])
@pytest.mark.parametrize("stage", ["zone_trouble", "trouble"])
def test_an_error_is_retried_at_either_request(yahoo, stage, reply):
    getattr(yahoo, stage)["AAA"] = [reply] * 4
    assert download(["AAA"], factors=False).failed == {}
    assert_saved("AAA", yahoo.prices["AAA"][:"2023-06-15"])


def test_only_yahoos_own_word_makes_a_failure_permanent(yahoo):
    yahoo.prices["ENDED"] = walk(5)[:20]
    done = download(["AAA", "TYPO", "ENDED"], start="2023-03-01", factors=False)
    assert done.failed == {"TYPO": "Yahoo has no prices", "ENDED": "Yahoo has no prices"} and yahoo.waits == []


@pytest.mark.parametrize("zone", [ZONE, "America/Sao_Paulo"], ids=["by the calendar", "by the other tickers"])
def test_missing_and_late_sessions_are_asked_for_again_and_then_named(cli, yahoo, zone):
    yahoo.about = {ticker: {"exchangeTimezoneName": zone} for ticker in yahoo.prices}
    late, holes = SESSIONS[TODAY - 1 : TODAY + 1], SESSIONS[40:60]
    yahoo.dropped = {"AAA": [SESSIONS[2:9], late], "BBB": [holes] * 9, "NA": [late] * 9}
    shown = cli("download", *yahoo.prices, "--no-factors")
    assert "BBB: Yahoo lacks 20 of its sessions, the last on 2023-03-24" in shown
    assert "NA: Yahoo's prices end early, on 2023-06-13" in shown and "4 tickers; 2 failed" in shown
    assert_saved("AAA", yahoo.prices["AAA"][:"2023-06-15"])  # no answer was whole, but together they are

    yahoo.served.clear()
    assert download(factors=False).failed.keys() == {"BBB", "NA"}
    assert sorted(yahoo.served) == sorted(yahoo.prices)  # a known gap costs no second request


def test_holidays_and_a_late_listing_are_not_gaps(yahoo):
    holidays = pd.to_datetime(["2023-01-02", "2023-01-16", "2023-02-20", "2023-04-07", "2023-05-29"])
    yahoo.prices = {"AAA": walk(0).drop(holidays), "NEW": walk(1).drop(holidays)["2023-03-01":]}
    assert download(["AAA", "NEW"], factors=False).failed == {}


def test_the_others_wait_for_a_ticker_that_failed_but_not_for_ever(yahoo):
    yahoo.clock -= pd.Timedelta(days=30)
    download(["AAA", "BBB"], factors=False)
    yahoo.clock += pd.Timedelta(days=30)
    yahoo.trouble = {"BBB": [SERVER_ERROR] * 99}
    done = download(factors=False)
    assert last_days() == {"AAA": "05-16", "BBB": "05-16"} and "BBB would look delisted" in done.notes[0]
    assert field("volume").index[-1] == pd.Timestamp("2023-05-16")
    yahoo.clock += pd.Timedelta(days=7)
    assert "BBB" in download(factors=False).failed and last_days() == {"AAA": "06-22", "BBB": "05-16"}
    yahoo.trouble = {}
    assert download(factors=False).failed == {} and last_days() == {"AAA": "06-22", "BBB": "06-22"}


def test_a_present_member_never_ends_early(yahoo):
    whole = dict(yahoo.prices)
    yahoo.clock -= pd.Timedelta(days=30)
    yahoo.prices |= {"NA": whole["NA"][:"2023-04-03"], "BBB": whole["BBB"][:"2023-03-31"]}
    done = download(sp500=True, start="2023-01-02", factors=False)
    assert "left out" in done.failed["NA"] and "BBB" not in done.failed  # BBB left the index when it ended
    assert last_days() == {"AAA": "05-16", "BBB": "03-31", "BRK-B": "05-16"}
    yahoo.clock += pd.Timedelta(days=30)
    yahoo.prices["NA"] = whole["NA"]
    del yahoo.prices["AAA"]
    assert "AAA would look delisted" in download(factors=False).notes[0]
    assert last_days() == {"AAA": "05-16", "BBB": "03-31", "BRK-B": "05-16", "NA": "05-16"}


def test_dead_tickers_are_remembered_for_a_month(yahoo):
    yahoo.prices["REUSED"] = walk(9)["2023-04-03":]
    del yahoo.prices["NA"]  # a present member is always asked for
    first = download(sp500=True, start="2023-01-02", factors=False)

    def asked_for(*named):
        yahoo.asked.clear()
        assert download(named, factors=False).failed == first.failed
        return set(yahoo.asked) & first.failed.keys()

    assert asked_for() == {"NA"}
    assert asked_for("GONE") == {"NA", "GONE"}
    Path("data/.failures.json").write_text("{")
    assert asked_for() == {"NA", "GONE", "REUSED"}
    yahoo.clock += pd.Timedelta(days=30)
    yahoo.asked.clear()
    download(factors=False)
    assert {"GONE", "REUSED"} <= set(yahoo.asked)


def test_a_long_run_is_paced_and_outlasts_the_rate_limit(yahoo, monkeypatch):
    monkeypatch.setattr(histories, "UNPACED", 4)
    monkeypatch.setattr(histories.time, "monotonic", lambda: sum(yahoo.waits))
    yahoo.prices, yahoo.limit_at = {f"S{seed}": walk(seed) for seed in range(12)}, 7
    done = download(list(yahoo.prices), factors=False)
    assert done.failed == {} and sorted(yahoo.served) == done.tickers == sorted(yahoo.prices)
    assert yahoo.waits[:3] == pytest.approx([0.4] * 3) and 60 in yahoo.waits


@pytest.mark.parametrize("seed", range(3))
def test_whatever_goes_wrong_saved_returns_are_true_and_gaps_are_named(yahoo, seed):
    rng, true = np.random.default_rng(seed), dict(yahoo.prices)
    for today in (40, 60, 63, 85, 110):
        yahoo.clock = (SESSIONS[today] + pd.Timedelta(hours=18)).tz_localize(ZONE)
        for ticker in true:
            yahoo.prices[ticker] = true[ticker] * rng.uniform(0.2, 2)  # adjusted anew
            yahoo.trouble[ticker] = [SERVER_ERROR] * rng.choice([0, 0, 0, 4, 10])
            yahoo.dropped[ticker] = [SESSIONS[rng.choice(np.arange(2, today + 1), 6, False)] for _ in range(2)]
        try:
            done = download(list(true), factors=False)
        except InputError:
            continue
        close = prices().close
        for ticker in close:
            basis = (close[ticker] / true[ticker]).dropna()
            np.testing.assert_allclose(basis, basis.iloc[-1])
            assert ticker in done.failed or close[ticker].isna().sum() <= 5  # the fake trades on holidays
        np.testing.assert_allclose(field("high"), 1.02 * close)


def test_a_resumed_run_asks_again_for_what_was_late(yahoo):
    yahoo.dropped, yahoo.trouble = {"AAA": [SESSIONS[TODAY : TODAY + 1]] * 3}, {"BBB": [503] * 10}
    assert download(["AAA", "BBB"], factors=False).failed.keys() == {"AAA", "BBB"}
    assert download(["AAA", "BBB"], factors=False).failed == {}


def test_an_old_gap_does_not_use_up_the_wait_for_an_outage(yahoo):
    yahoo.prices["BBB"] = yahoo.prices["BBB"].drop(SESSIONS[7])
    download(["AAA", "BBB"], factors=False)
    yahoo.clock += pd.Timedelta(days=14)
    yahoo.trouble = {"BBB": [503] * 10}
    download(factors=False)
    assert last_days() == {"AAA": "06-15", "BBB": "06-15"}
