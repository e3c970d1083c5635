"""Once the prices are right, the account is."""

import numpy as np
import pandas as pd
import pytest

import clustertrader as ct
from clustertrader.paper.store.opening import open_account
from clustertrader.paper.store.schema import STRATEGY
from tests.paper.fixtures import new_york_prices

pytest_plugins = ["tests.paper.fixtures"]

DATES = new_york_prices()[0].index


def flat(**prices):
    return pd.DataFrame(prices or {"A": 100.0, "B": 100.0}, DATES)


def run(account, table, row, spec="equal-weight", **options):
    market = ct.Market(table.loc[: DATES[row]], calendar="XNYS")
    return account.run(spec, market, as_of=DATES[row], cost_bps=0, **options)


def decisions_of(account):
    with open_account(account.path, scratch=True) as file:
        rows = file.decisions(STRATEGY)
    return pd.DataFrame(list(rows.values()), pd.to_datetime(list(rows), unit="D")).fillna(0.0)


@pytest.mark.parametrize("ratio", [2, 0.1, 10, 1.02], ids=["split", "reverse split", "large split", "dividend"])
@pytest.mark.parametrize(("row", "late"), [(8, 1), (8, 6), (20, 1), (21, 2), (5, 1)])  # row 20 ends January
def test_an_adjustment_that_comes_late_loses_nothing(paper_account, ratio, row, late):
    raw, adjusted = flat(), flat(A=100 / ratio, B=100.0)
    raw.iloc[row:, 0] /= ratio
    for today in sorted({4, row - 1, row, row + late - 1}):
        run(paper_account, raw, today, max_move=1)
    run(paper_account, adjusted, row + late)

    status = paper_account.status()
    assert status["equity"] == pytest.approx(1e6) == status["benchmark_equity"]
    assert status["positions"] == pytest.approx({"A": 5000 * ratio, "B": 5000})
    assert paper_account.record().returns.abs().max(axis=None) < 1e-12


def test_a_correction_counts_on_the_same_evening_and_is_journalled(paper_account):
    wrong = flat()
    wrong.iloc[8, 0] = 80
    for row in (4, 8):
        run(paper_account, wrong, row)
    assert paper_account.status()["equity"] == pytest.approx(9e5)

    cycle = run(paper_account, flat(), 8)

    expected = (
        "Restated from 2024-01-12, on revised prices of A: the last run's equity of 900,000.00 became 1,000,000.00"
    )
    assert (cycle.notes, cycle.sent, paper_account.status()["equity"]) == ([f"{expected}."], [], pytest.approx(1e6))
    assert paper_account.record().changes["change"].tolist() == [expected]


def test_a_bankruptcy_on_a_wrong_price_is_taken_back(paper_account):
    wrong, short = flat(), ct.signals.FixedWeights(pd.DataFrame({"A": [-1.0]}, DATES[[4]]))
    wrong.iloc[7, 0] = 240
    for row in (4, 8):
        cycle = run(paper_account, wrong, row, short, borrow_bps=0)
    assert "Bankrupt" in cycle.notes[-1]
    run(paper_account, flat(), 9, short)
    assert (paper_account.status()["equity"], paper_account.status()["date"]) == (pytest.approx(1e6), "2024-01-16")


def test_a_flattening_at_a_wrong_price_is_made_again_at_the_right_one(paper_account):
    wrong = flat()
    wrong.iloc[8, 0] = 120
    for row in (4, 8):
        run(paper_account, wrong, row)
    paper_account.flatten()
    assert paper_account.status()["cash"] == pytest.approx(1.1e6)
    run(paper_account, flat(), 9)
    assert (paper_account.status()["cash"], paper_account.status()["positions"]) == (pytest.approx(1e6), {})


def test_stocks_that_lack_the_last_bar_at_a_month_end_are_kept(paper_account):
    close, _ = new_york_prices(10)
    late = close.copy()
    late.iloc[20, :4] = np.nan
    run(paper_account, close, 15)
    cycle = run(paper_account, late, 20)
    assert cycle.decided and "S000, S001, S002, S003" in cycle.notes[-1]
    assert [row["target"] for row in paper_account.status()["holdings"]] == pytest.approx([0.1] * 10)

    run(paper_account, close, 22)
    result = ct.backtest("equal-weight", ct.Market(close), start=DATES[15], end=DATES[22], cost_bps=0)
    assert paper_account.status()["positions"] == pytest.approx(result.positions.iloc[-1].to_dict())


def test_tickers_in_another_case_are_the_same_stocks(paper_account):
    close, _ = new_york_prices(4)
    for row, spelling in ((15, str.upper), (17, str.lower), (20, str.upper), (35, str.lower)):
        run(paper_account, close.rename(columns=spelling), row)
    result = ct.backtest("equal-weight", ct.Market(close), start=DATES[15], end=DATES[35], cost_bps=0)
    assert paper_account.status()["positions"] == pytest.approx(result.positions.iloc[-1].rename(str.lower).to_dict())


@pytest.mark.parametrize("layout", ["history moves", "both are kept", "no overlap", "old one dropped"])
@pytest.mark.parametrize("stated_on", [24, 38], ids=["at once", "after it was settled"])
def test_a_stated_rename_carries_the_holding_over(paper_account, layout, stated_on):
    close, _ = new_york_prices(4)
    old, new = close["S000"].iloc[:23], close["S000"].iloc[0 if layout in ("history moves", "both are kept") else 23 :]
    after = close.drop(columns="S000").assign(
        NEW=new, **{"S000": old} if layout in ("both are kept", "no overlap") else {}
    )
    for row in (15, 20, 22):
        run(paper_account, close, row)
    if stated_on > 24:
        assert "settled to cash" in " ".join(run(paper_account, after, 36).notes)
    assert "S000 is now NEW" in " ".join(run(paper_account, after, stated_on, rename={"s000": "new"}).notes)
    for row in (40, 42):
        run(paper_account, after, row, rename={"S000": "NEW"})

    renamed = ct.Market(close.rename(columns={"S000": "NEW"}))
    result = ct.backtest("equal-weight", renamed, start=DATES[15], end=DATES[42], cost_bps=0)
    status = paper_account.status()
    assert status["positions"] == pytest.approx(result.positions.iloc[-1].to_dict())
    assert status["benchmark_equity"] == pytest.approx(result.equity.iloc[-1])


@pytest.mark.parametrize(("names", "message"), [({"X": "B"}, "never seen X"), ({"A": "X"}, "no prices")])
def test_a_rename_must_name_real_tickers(paper_account, names, message):
    run(paper_account, flat(), 4)
    with pytest.raises(ct.InputError, match=message):
        run(paper_account, flat(), 5, rename=names)


def test_prices_that_keep_only_their_last_days_lose_no_history(paper_account):
    close, _ = new_york_prices(5)
    settings = {"schedule": 9, "cost_bps": 0}
    for row in range(10, 45):
        recent = close.iloc[row - 4 : row + 1] / (2 if row > 30 else 1)
        if row in (25, 26):
            recent.iloc[24 - row, 1] *= 1.1
        paper_account.run("contrarian", ct.Market(recent, calendar="XNYS"), as_of=DATES[row], **settings)
    result = ct.backtest("contrarian", ct.Market(close), start=DATES[10], end=DATES[44], **settings)
    assert list(decisions_of(paper_account).index) == list(result.weights.index) == list(DATES[10:45:9])
    np.testing.assert_allclose(paper_account.record().result.equity, result.equity, rtol=1e-9)


def test_an_adjustment_in_good_time_leaves_the_past_as_it_was(paper_account):
    close, _ = new_york_prices(5)
    for row in (10, 12, 14):
        run(paper_account, close, row, "contrarian", whole_shares=True, cash=5000, fee_per_share=0.01)
    before = paper_account.record()
    assert not run(paper_account, close / 20, 15, "contrarian").notes
    after = paper_account.record()
    pd.testing.assert_frame_equal(after.fills.head(len(before.fills)), before.fills)
    pd.testing.assert_series_equal(after.result.equity.iloc[:-1], before.result.equity)


class Vendor:
    """Gives each evening's file. What it gets wrong, it puts right some sessions later."""

    def __init__(self, close, opens, first, last, random):
        self.close, self.opens = close, opens

        def faults(count, sizes):
            rows = random.integers(first, last - 1, count)
            ends = np.minimum(rows + random.integers(0, 14, count), last)
            return list(
                zip(rows, ends, random.integers(0, close.shape[1], count), random.choice(sizes, count), strict=True)
            )

        self.actions = faults(14, [2, 3, 0.1, 0.5, 1.5, 1.003, 1.02])
        self.wrong_bars = faults(16, [0.88, 1.25, 1.01, 100, np.nan, np.nan])
        self.lost_stocks, self.lost_days = faults(2, [0]), faults(2, [0])

    def on(self, today):
        close, opens = self.close.to_numpy()[: today + 1].copy(), self.opens.to_numpy()[: today + 1].copy()
        for row, adjusted, column, ratio in self.actions:
            for table in (close, opens):
                table[0 if today >= adjusted else row :, column] /= ratio
        for number, (row, corrected, column, error) in enumerate(self.wrong_bars):
            for table in [[close], [opens], [close, opens]][number % 3] if row <= today < corrected else ():
                table[row, column] *= error
        stocks = [self.close.columns[column] for row, back, column, _ in self.lost_stocks if row < today < back]
        days = [self.close.index[row] for row, back, *_ in self.lost_days if row < today < back]
        frames = (pd.DataFrame(table, self.close.index[: today + 1], self.close.columns) for table in (close, opens))
        return [frame.drop(index=days, columns=stocks) for frame in frames]


@pytest.mark.parametrize(
    ("seed", "spec", "fill"),
    [(0, "equal-weight", "next-open"), (1, "contrarian", "next-open"), (13, "contrarian", "same-close")],
)
def test_sixty_sessions_of_revised_prices_end_with_nothing_that_the_final_prices_do_not_explain(
    paper_account, seed, spec, fill
):
    random, first, last = np.random.default_rng(seed), 25, 85
    vendor = Vendor(*new_york_prices(10, last + 1, seed), first, last, random)
    settings, restated = {"fill": fill, "borrow_bps": 0}, 0
    for today in [first, *(row for row in range(first + 1, last) if random.random() < 0.8), last]:
        try:
            market = ct.Market(*vendor.on(today), calendar="XNYS")
            cycle = paper_account.run(spec, market, as_of=market.dates[-1], max_move=1, max_order=100, **settings)
        except ct.InputError as refusal:  # the prices are still that wrong
            assert today < last and ("not adjusted for splits" in str(refusal) or "bankrupt" in str(refusal))
            continue
        restated += any(note.startswith("Restated") for note in cycle.notes)
    close, opens = vendor.on(last)
    record, status = paper_account.record(), paper_account.status()
    assert restated > 5

    # The same decisions, had the prices been right all along.
    replay = ct.backtest(ct.signals.FixedWeights(decisions_of(paper_account)), market, **settings)
    np.testing.assert_allclose(record.result.equity, replay.equity, rtol=1e-9)
    assert status["positions"] == pytest.approx(replay.positions.iloc[-1].loc[lambda held: held != 0].to_dict())
    equal = ct.backtest("equal-weight", market, start=close.index[first], **settings)
    assert status["benchmark_equity"] == pytest.approx(equal.equity.iloc[-1], rel=1e-9)

    # And by hand: each fill's money earns what the final prices say, from its day to the last.
    fills = record.fills
    paid = (opens if fill == "next-open" else close).stack()[list(zip(fills["date"], fills["ticker"], strict=True))]
    growth = close.iloc[-1][fills["ticker"]].to_numpy() / paid.to_numpy()
    gain = (fills["shares"] * fills["price"] * (growth - 1) - fills["fee"]).sum()
    assert status["equity"] == pytest.approx(1e6 + gain, rel=1e-9)
