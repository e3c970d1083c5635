"""Signals and steps as users write them."""

import inspect
from dataclasses import dataclass, field

import backtrader as bt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import clustertrader as ct
from clustertrader.specs import can_spell, format_spec, parse_spec


@dataclass(kw_only=True)
class Picks(ct.signals.Signal):
    columns: tuple[int, ...] = (0,)
    sizes: dict = field(default_factory=dict)
    schedule = "daily"

    def weights(self, window):
        return {window.tickers[column]: self.sizes.get(column, 0.1) for column in self.columns}


class Opaque(ct.signals.Signal):
    def __init__(self, sizes=None):
        self.sizes = sizes

    def weights(self, window):
        return np.resize(0.01 if self.sizes is None else self.sizes, len(window.tickers))


class Forgetful(Opaque):
    def __init__(self, size=0.01):
        self.sizes = size


@dataclass(kw_only=True)
class Momentum(ct.signals.Signal):
    days: int = 5

    @property
    def lookback(self):
        return ct.Lookback(days=self.days)

    def weights(self, window):
        return {window.returns.sum().idxmax(): 1.0}


class Crowded(ct.signals.Signal):
    lookback = ct.Lookback(days=3)

    def weights(self, window):
        assert window.field("mood").shape == window.open.shape == window.close.shape
        return {(window.field("mood") * window.close / window.open).sum().idxmax(): 1.0}


scalars = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text("ab,=:'\"([] 1")
)
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.text("a,="), inner),
    max_leaves=5,
)


@given(st.lists(values, min_size=1, max_size=3))
def test_a_spec_gives_back_whatever_it_can_spell(given_values):
    parameters = {f"key{number}": value for number, value in enumerate(given_values)}
    assert all(map(can_spell, given_values))
    assert parse_spec(format_spec("my.module:Thing", parameters)) == ("my.module:Thing", parameters)


def test_tuples_and_tables_reach_run_toml_and_an_accounts_second_run(small, cli, files, tmp_path):
    signal, market = Picks(columns=(3, 5), sizes={5: 0.25}), ct.load_market("close.csv", "open.parquet")
    result = ct.backtest(signal, market)
    result.save("first", report=False)
    cli("backtest", "--config", "first/run.toml", "--out", "again", "--no-report")
    account = ct.PaperAccount(tmp_path / "a.db")
    account.run(signal, market, as_of="2000-03-01")

    second = account.run(market=market, as_of="2000-03-02")

    assert (tmp_path / "again/returns.csv").read_text() == (tmp_path / "first/returns.csv").read_text()
    assert set(second.orders["ticker"]) == set(result.weights.loc["2000-03-02"].loc[lambda row: row != 0].index)


@pytest.mark.parametrize("signal", [Opaque(np.array([0.01, 0.02])), Forgetful(0.02)])
def test_what_text_cannot_hold_is_never_repeated_as_another_strategy(signal, cli, files):
    market = ct.load_market("close.csv")
    ct.backtest(signal, market).save("one", report=False)
    ct.compare([signal, "equal-weight"], market).save("two", report=False)

    assert "text cannot hold" in cli("backtest", "--config", "one/run.toml", status=2)
    assert "text cannot hold" in cli("compare", "--config", "two/run.toml", status=2)


def test_a_sweep_takes_a_signal_object_and_tuples(small):
    found = ct.sweep(Picks(sizes={1: 0.5}), small, {"columns": [(1,), (1, 2)], "cost_bps": [0]})
    alone = ct.backtest(Picks(columns=(1, 2), sizes={1: 0.5}), small, cost_bps=0)
    assert found.returns.iloc[:, 1].tolist() == alone.returns["net"].tolist()


@pytest.mark.parametrize("outer_days", [2, 60])
def test_a_signal_inside_another_gets_its_own_look_back(outer_days, small):
    class Outer(ct.signals.Signal):
        lookback = ct.Lookback(days=outer_days)

        def weights(self, window):
            return Momentum(days=20).weights(window)

    market = ct.Market(small.close.dropna(axis=1))
    inner, outer = (ct.backtest(signal, market, start="2000-05-01").weights for signal in (Momentum(days=20), Outer()))
    assert outer.equals(inner)


def test_a_cluster_signal_gets_a_label_for_each_stock_and_may_override_weights(small):
    class Largest(ct.signals.ClusterSignal):
        engine = "sectors"
        lookback = ct.Lookback(days=20)

        def weights_from(self, window, labels):
            assert labels.shape == window.tickers.shape
            return dict.fromkeys(window.tickers[labels == 0], 0.1)

    class Halved(Largest):
        def weights(self, window):
            return super().weights(window) / 2

    whole, half = (ct.backtest(signal, small).weights for signal in (Largest(), Halved()))
    assert small.sectors[whole.iloc[0] > 0].nunique() == 1
    assert half.equals(whole / 2)


@pytest.mark.parametrize("bad", [np.nan, np.inf, None, "short"])
def test_what_blend_or_a_step_returns_is_checked(bad, small):
    def spoilt(weights):
        return weights[1:] if bad == "short" else None if bad is None else weights + bad

    class Blends(ct.signals.EqualWeight):
        def blend(self, window, weights, previous):
            return spoilt(weights)

    class Spoils:
        def apply(self, targets, window, holdings):
            return spoilt(targets)

    with pytest.raises(ct.InputError, match=r"Blends\.blend must give one finite weight"):
        ct.backtest(Blends(), small)
    with pytest.raises(ct.InputError, match="Spoils must give one finite weight"):
        ct.backtest("equal-weight", small, steps=[Spoils()])


@pytest.mark.parametrize("broker", ["panel", "backtrader"])
def test_a_step_sees_the_accounts_holdings_and_equity(broker, small):
    class Watches:
        def apply(self, targets, window, holdings):
            seen[window.date] = holdings.weights * holdings.equity
            return targets

    seen = {}
    result = ct.backtest("equal-weight", small, steps=[Watches()], broker=broker)
    held = (result.positions * small.close.ffill()).fillna(0).loc[list(seen)]
    np.testing.assert_allclose(list(seen.values()), held, atol=1e-6)


def test_fields_reach_signals_everywhere_under_the_same_guard_and_hashes(small, cli, files, tmp_path):
    mood = pd.DataFrame(np.random.default_rng(0).normal(size=small.close.shape), small.dates, small.tickers)
    mood.to_csv("mood.csv")
    market, cut, spec = ct.Market(small.close, small.open, fields={"mood": mood}), "2000-06-30", f"{__name__}:Crowded"
    expected = ct.backtest(Crowded(), market).weights
    later = ct.Market(small.close, small.open, fields={"mood": pd.concat([mood[:cut], -mood["2000-07-01":]])})
    cerebro = bt.Cerebro(stdstats=False)
    ct.add_feeds(cerebro, small.close, small.open)
    cerebro.addstrategy(ct.strategies.SignalStrategy, signal=Crowded(), fields={"mood": mood})

    cli("backtest", spec, *files, "--field", "mood=mood.csv", "--no-report")
    cli("paper", "run", spec, "--account", "a.db", *files, "--field", "mood=mood.csv", "--as-of", "2000-06-29")
    orders = ct.PaperAccount("a.db").run(as_of=cut).orders

    assert (ct.backtest(Crowded(), later).weights == expected).all(axis=1).loc[lambda same: ~same].index[
        0
    ] > pd.Timestamp(cut)
    assert later.digest() != market.digest()
    np.testing.assert_array_equal(cerebro.run()[0].decider.log.weights, expected)
    np.testing.assert_array_equal(pd.read_parquet("results/weights.parquet"), expected)
    assert orders.set_index("ticker")["shares"].idxmax() == expected.loc[cut].idxmax()
    (-mood).to_csv("mood.csv")
    assert "mood.csv has changed" in cli("backtest", "--config", "results/run.toml", "--no-report")
    with pytest.raises(ValueError, match="read-only"):
        market.window(cut, ct.Lookback(days=3)).field_values("mood")[0] = 1


def test_a_missing_field_gets_advice_in_the_users_own_terms(small, cli, files):
    with pytest.raises(ct.InputError, match=r"no field 'mood'.*fields=\{'mood': FILE\}"):
        ct.backtest(Crowded(), small)
    assert "--field mood=FILE" in cli("backtest", f"{__name__}:Crowded", *files, status=2)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("dynmsa-bottom:lookback_months=100000", "look-back"),
        ("statarb:window=1000000000000", "look-back"),
        ("statarb-cartea:stop_win=5", "stop_win"),
        ("equal-weight:max_weight=5", "max_weight"),
    ],
)
def test_absurd_values_are_refused(spec, cause, small):
    with pytest.raises(ct.InputError, match=cause):
        ct.backtest(spec, small)


def test_keywords_are_shown_and_a_misspelt_one_is_named(small):
    for function in (ct.backtest, ct.weights, ct.compare, ct.sweep):
        assert inspect.signature(function).parameters["cost_bps"].default == 5
    with pytest.raises(ct.InputError, match="Did you mean 'sectors'"):
        ct.load_market(small.close, sector=small.sectors)
