import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import clustertrader as ct
from clustertrader.clustering import ENGINES
from clustertrader.portfolio.decider import Memory
from clustertrader.portfolio.limits import apply_limits
from clustertrader.runners.run import Run, short_spec
from clustertrader.signals import SIGNALS
from clustertrader.signals.selection import choose
from clustertrader.signals.weighting import fill_to_cap
from clustertrader.specs import parse_spec
from tests.toys import frame

SMALL_SPECS = [
    "equal-weight",
    "contrarian",
    "dynmsa-bottom:size=10,lookback_months=6",
    "dynmsa-top:size=10,lookback_months=6",
    "cluster-risk:lookback_months=6",
    "statarb:window=130",
    "statarb-cartea:window=130",
    "statarb-steady:window=130,partitions=2",
]


def like(market, close=None, opens=None):
    close, opens = market.close if close is None else close, market.open if opens is None else opens
    return ct.Market(close, opens, market.sectors, market.membership)


def test_selection_by_hand():
    """Two in a small cluster leave 5 seats; 6, 7 and 12 stocks earn 1.2, 1.4 and 2.4; the tie goes to the first."""
    labels = np.repeat([0, 1, 2, 3], [2, 6, 7, 12])
    preference = np.arange(27.0)

    assert choose(preference, labels, 7, 5).tolist() == [0, 1, 2, 8, 9, 15, 16]
    assert choose(-preference, labels, 7, 5).tolist() == [0, 1, 7, 13, 14, 25, 26]
    assert choose(-preference, labels, 1, 5).tolist() == [1]


@given(st.lists(st.integers(1, 30), min_size=1, max_size=12), st.integers(1, 80))
def test_selection_fills_exactly_its_seats(sizes, seats):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    chosen = choose(np.random.default_rng(0).random(len(labels)), labels, seats, 5)
    assert len(set(chosen)) == min(seats, len(labels))


def test_bottom_takes_the_least_correlated_stock_and_top_the_most():
    random = np.random.default_rng(0)
    returns = 0.01 * (random.normal(size=(90, 1)) + random.normal(size=(90, 8)) * [0.05, 1, 1, 1, 1, 1, 1, 9])
    market = ct.Market(frame(**dict(zip("ABCDEFGH", (1 + returns).cumprod(axis=0).T, strict=True))))

    assert ct.weights("dynmsa-bottom:engine=single,size=1,lookback_months=3", market).to_dict() == {"H": 1}
    assert ct.weights("dynmsa-top:engine=single,size=1,lookback_months=3", market).to_dict() == {"A": 1}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", {"A": -0.25, "B": -0.25, "C": 0.5, "D": -0.5, "E": 0.5}),
        (",share=0.5", {"A": -0.5, "C": 0.5, "D": -0.5, "E": 0.5}),
        (",threshold=0.02", {"A": -1, "C": 1}),
    ],
)
def test_statarb_by_hand(options, expected):
    """The leads are +4%, +1% and -5% in one sector, +1.5% and -1.5% in the next. F has no partner."""
    totals = {"A": 0.07, "B": 0.04, "C": -0.02, "D": 0.06, "E": 0.03, "F": 0.1}
    close = frame(**{ticker: 100 * (1 + total / 4) ** np.arange(5) for ticker, total in totals.items()})
    market = ct.Market(close, sectors=dict(zip("ABCDEF", "xxxyyz", strict=True)))
    assert ct.weights(f"statarb:engine=sectors,window=4,residuals=raw{options}", market).to_dict() == expected


def test_a_stale_stock_is_not_held_and_is_listed(small):
    close = small.close
    close["SYN0001"] = close["SYN0001"].iloc[::5].reindex(close.index).ffill()
    result = ct.backtest("dynmsa-bottom:size=20,lookback_months=6", ct.Market(close))

    assert not result.weights["SYN0001"].any()
    assert result.metrics["left_out_of_clustering"] == ["SYN0001"]
    assert any("pca-ward" in note for note in result.notes)


def test_cartea_rebalances_every_third_day_or_at_a_stop(small):
    def gaps(options):
        result = ct.backtest(f"statarb-cartea:{options}", small, fill="same-close", cost_bps=0, borrow_bps=0)
        rows = small.dates.get_indexer(result.weights.index)
        equity = result.equity[result.weights.index].to_numpy()
        return np.diff(rows), equity[1:] / equity[:-1] - 1

    assert set(gaps("stop_win=none")[0]) == {3}
    for options, sign in (("stop_win=0.004", 1), ("stop_win=none,stop_loss=0.004", -1)):
        days, gains = gaps(options)
        assert (days < 3).sum() > 5
        assert (sign * gains[days < 3] > 0.0035).all()


def test_steady_is_neutral_and_trades_far_less(small):
    steady, plain = (ct.backtest(spec, small) for spec in ("statarb-steady", "statarb"))

    np.testing.assert_allclose(steady.weights.clip(lower=0).sum(axis=1), 1)
    np.testing.assert_allclose(steady.weights.sum(axis=1), 0, atol=1e-12)
    assert steady.metrics["turnover_per_day"] < plain.metrics["turnover_per_day"] / 2


def test_cluster_risk_is_invested_capped_and_calmer_than_equal_weight():
    result = ct.backtest("cluster-risk", ct.synthetic_market(120, 2))

    np.testing.assert_allclose(result.weights.sum(axis=1), 1, atol=1e-8)
    assert 0 <= result.weights.min().min() <= result.weights.max().max() <= 0.03
    assert result.metrics["net"]["volatility"] < result.metrics["benchmark"]["volatility"]


@given(st.integers(0, 10_000), st.floats(0.06, 0.5))
def test_limits_hold_and_keep_a_neutral_book_neutral(seed, cap):
    weights = np.random.default_rng(seed).standard_t(3, 20)
    weights -= weights.mean()

    limited = apply_limits(weights, cap, 1.5)
    filled = fill_to_cap(np.abs(weights), cap)

    assert np.abs(limited).max() <= cap + 1e-12
    assert np.abs(limited).sum() <= 1.5 + 1e-12
    assert limited.sum() == pytest.approx(0, abs=1e-12)
    assert (limited * weights >= 0).all()
    assert filled.sum() == pytest.approx(1)
    assert filled.max() <= cap
    assert np.ptp((filled / np.abs(weights))[filled < cap * (1 - 1e-9)]) < 1e-9


@pytest.mark.parametrize("spec", SMALL_SPECS)
def test_no_later_price_changes_a_weight_and_no_column_order_or_scale_changes_a_result(spec, small):
    base = ct.backtest(spec, small)
    cut = base.weights.index[len(base.weights) // 2]
    random = np.random.default_rng(0)
    shock = np.where((small.dates > cut)[:, None], random.uniform(0.8, 1.2, small.close.shape), 1)
    shock[small.dates > cut, :5] = np.nan
    order, scale = random.permutation(small.tickers), 2.0 ** random.integers(-3, 4, 40) * 1.37

    shocked = ct.backtest(spec, like(small, small.close * shock, small.open * shock))
    truncated = ct.backtest(spec, like(small, small.close[:cut]))
    shuffled = ct.backtest(spec, like(small, small.close[order]))
    rescaled = ct.backtest(spec, like(small, small.close * scale, small.open * scale))

    assert shocked.weights[:cut].equals(base.weights[:cut])
    assert not shocked.weights.equals(base.weights)
    assert truncated.weights.equals(base.weights[:cut])
    assert shuffled.returns.equals(base.returns)
    np.testing.assert_allclose(rescaled.returns, base.returns, atol=1e-7)


@pytest.mark.parametrize("spec", ["statarb", "dynmsa-bottom:size=10,lookback_months=6"])
def test_results_do_not_depend_on_jobs_or_the_start_date(spec, small):
    one, three = (ct.backtest(spec, small, jobs=jobs) for jobs in (1, 3))
    later = ct.backtest(spec, small, start=one.weights.index[3])

    assert one.returns.equals(three.returns)
    assert one.weights.equals(three.weights)
    assert later.weights.equals(one.weights[3:])
    assert ct.weights(spec, small, end=one.weights.index[4]).equals(one.weights.iloc[4].loc[lambda row: row != 0])


@pytest.mark.parametrize("engine", ENGINES.built_in)
def test_any_engine_drives_either_signal(engine, small):
    selected = ct.weights(f"dynmsa-bottom:engine={engine},size=12", small)
    neutral = ct.weights(f"statarb:engine={engine}", small)

    assert selected.tolist() == [1 / 12] * 12
    assert (neutral[neutral > 0].sum(), neutral[neutral < 0].sum()) == pytest.approx((1, -1))


def test_a_month_end_in_an_outage_is_made_up_on_the_next_session(small):
    close = small.close
    close.loc["2000-03-31", close.columns[3:]] = np.nan
    dates = ct.backtest("equal-weight", ct.Market(close)).weights.index[:5]
    assert list(dates.strftime("%m-%d")) == ["01-03", "01-31", "02-29", "04-03", "04-28"]


def test_the_regime_overlay_holds_less_in_the_crisis_and_sees_no_future():
    market = ct.synthetic_market(40, 4.5)
    exposure = ct.backtest("equal-weight", market, regime=True).weights.sum(axis=1)
    crisis = market.dates[int(0.6 * len(market.dates)) + 15]

    assert exposure.max() == pytest.approx(1)
    assert exposure[: crisis + pd.Timedelta(days=15)].iloc[-1] < 0.8
    past_only = ct.backtest("equal-weight:regime=true", like(market, market.close[:crisis])).weights.sum(axis=1)
    assert past_only.equals(exposure[:crisis])


def test_a_decision_survives_json_and_a_change_of_tickers():
    saved = json.dumps(Memory(19000, np.array([0.1, 0, -1 / 3])).to_json(pd.Index(["A", "B", "C"])))
    decision = Memory.from_json(json.loads(saved), pd.Index(["C", "D"]))
    assert (decision.day, decision.weights.tolist()) == (19000, [-1 / 3, 0])


@pytest.mark.parametrize("name", SIGNALS.built_in)
def test_a_spelt_out_spec_builds_the_same_signal(name):
    run = Run.of(name, {})
    assert Run.of(run.spec, {}).signal == run.signal
    assert short_spec(run.spec) == name


def test_specs():
    assert parse_spec("my.module:Thing:engine=other:Kind, k=3") == ("my.module:Thing", {"engine": "other:Kind", "k": 3})
    run = Run.of("statarb:engine=laplacian,k=9,window=90,cost_bps=2", {"cost_bps": 7})
    assert (run.signal.engine, run.signal.window, run.settings.cost_bps) == (ct.clustering.Laplacian(k=9), 90, 2)


def test_a_signal_that_returns_nan_or_an_ineligible_stock_is_stopped(small):
    class Given(ct.signals.Signal):
        def __init__(self, answer):
            self.answer = answer

        def weights(self, window):
            return self.answer

    with pytest.raises(ct.InputError, match="finite weight"):
        ct.backtest(Given({"SYN0000": np.nan}), small)
    with pytest.raises(ct.InputError, match="XYZ, which is not eligible"):
        ct.backtest(Given({"XYZ": 1}), small)
