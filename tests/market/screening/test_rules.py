import numpy as np
import pandas as pd
import pytest

from clustertrader.market.gaps import carried
from clustertrader.market.screening.closes import screen_closes
from clustertrader.market.screening.holidays import find_holidays
from clustertrader.market.screening.opens import stray_opens
from tests.market.screening.samples import panel


@pytest.fixture
def bars():
    return [table.to_numpy(copy=True) for table in panel()]


def verdicts(*tables):
    return [(doubt.rows, doubt.outcome) for doubt in screen_closes(*tables)[1]]


def test_clean_prices_are_not_even_copied(bars):
    close, opens, values = bars
    assert screen_closes(close, opens, values)[0] is close
    assert not len(stray_opens(opens, close, close)[0])
    assert not np.any(find_holidays(close, values))


@pytest.mark.parametrize("days", [1, 2, 3])
@pytest.mark.parametrize("factor", [0.01, 0.1, 0.5, 2, 10, 100])
@pytest.mark.parametrize("with_volume", [False, True])
def test_a_wrong_close_is_held_back_and_the_next_right_one_is_believed(bars, factor, days, with_volume):
    close, _, values = bars
    close[50 : 50 + days, 2] *= factor
    values[50 : 50 + days, 2] *= factor  # as volume times the close
    assert verdicts(close, None, values if with_volume else None) == [(list(range(50, 50 + days)), "undone")]


def test_a_crash_stands_on_its_fourth_close_or_at_once_on_heavy_trading(bars):
    close, opens, values = bars
    close[50:, 2] *= 0.2
    opens[50:, 2] *= 0.2
    assert verdicts(close, opens) == [([50, 51, 52], "stood")]
    assert verdicts(close[:52], opens[:52]) == [([50, 51], "unconfirmed")]
    values[50, 2] *= 10
    assert verdicts(close, opens, values) == []


def test_a_halving_is_believed_of_a_stock_that_has_been_wild(bars):
    close = bars[0]
    close[45:, 2] *= 0.8
    close[50:, 2] *= 0.5
    assert verdicts(close) == []


def test_a_price_after_a_long_halt_is_taken_as_it_comes(bars):
    close = bars[0]
    close[50:, 2:4] *= 0.1
    close[42:50, 2] = close[49, 3] = np.nan
    assert [doubt.column for doubt in screen_closes(close)[1]] == [3]


@pytest.mark.parametrize(
    ("move", "money", "outcomes"),
    [(20, 1, ["split"]), (4, 1, []), (0.01, 1, ["split"]), (0.01, 0.02, ["stood"]), (0.1, 1, [])],
)
def test_a_split_during_a_long_halt_is_told_from_a_collapse(bars, move, money, outcomes):
    close, _, values = bars
    close[100:, 2] *= move * close[29, 2] / close[100, 2]
    values[100:, 2] *= money
    close[30:100, 2] = np.nan
    assert [outcome for _, outcome in verdicts(close, None, values)] == outcomes


def test_a_tripling_within_a_quarters_halt_is_no_gain(bars):
    close, _, values = bars
    close[70:, 2] *= 5
    close[40:70, 2] = np.nan
    assert verdicts(close, None, values) == [([70, 71, 72], "split")]


@pytest.mark.parametrize(
    ("move", "change", "outcome"),
    [
        (0.2, None, "split"),
        (10, None, "split"),
        (0.28, None, "stood"),
        (0.2, "as few shares traded as before", "stood"),
        (0.2, "one busy day", "stood"),
        (0.2, "during the session", "stood"),
        (0.2, "after a halt", "stood"),
        (0.2, "constant traded value", "stood"),
    ],
)
def test_only_what_has_every_mark_of_a_split_is_taken_for_one(bars, move, change, outcome):
    close, opens, values = bars
    close[50:, 2] *= move
    opens[50 + (change == "during the session") :, 2] *= move
    values[50:, 2] *= move if change == "as few shares traded as before" else 1
    values[50, 2] *= 4 if change == "one busy day" else 1
    if change == "after a halt":
        close[48:50, 2] = np.nan
    if change == "constant traded value":
        values[:] = 1e6

    (doubt,) = screen_closes(close, opens, values)[1]

    assert doubt.outcome == outcome
    assert outcome == "stood" or doubt.ratio == pytest.approx(1 / move)


def test_without_traded_value_a_tenfold_rise_is_no_gain_and_its_undoing_no_loss(bars):
    close = bars[0]
    close[50:70, 2] *= 10
    close[50:, 3] *= 4
    found = [(doubt.column, doubt.outcome, doubt.ratio) for doubt in screen_closes(close)[1]]
    assert found == [(2, "split", 0.1), (3, "stood", 0.25), (2, "split", 10)]


def test_the_recovery_from_a_fall_that_was_booked_is_booked_too(bars):
    close, _, values = bars
    close[50:56, 2] *= 0.1
    values[50:56, 2] *= 0.1
    assert [outcome for _, outcome in verdicts(close, None, values)] == ["stood", "stood"]


@pytest.mark.parametrize(("factor", "first"), [(0.25, 40), (1.5, 40), (1.25, 41), (1.15, 42)])
def test_opens_on_another_basis_are_set_aside_from_the_day_that_shows_it(bars, factor, first):
    close, opens, _ = bars
    opens[40:80, 1] *= factor
    rows, columns = stray_opens(opens, close, close)
    assert set(columns) == {1}
    assert rows[0] <= first and rows[-1] == 79 and set(range(first, 80)) <= set(rows)


def test_an_open_is_judged_apart_from_a_close_that_is_held_back(bars):
    close, opens, _ = bars
    close[50:, :3] *= 0.1
    opens[51:, :3] *= 0.1
    opens[50, 1:3] *= [0.1, 0.6]
    rows, columns = stray_opens(opens, close, screen_closes(close)[0])
    assert columns[rows == 50].tolist() == [1]
    assert set(rows) == {50, 51, 52}


def test_a_row_of_repeated_prices_or_of_no_trades_is_no_session(bars):
    close, _, values = bars
    close[[30, 31]] = close[29]
    close[60, 1:], values[60] = np.nan, 0
    values[90] = 0  # but the prices moved: it is the volume that is missing
    assert np.flatnonzero(find_holidays(close, None)[0]).tolist() == [30, 31]
    assert [np.flatnonzero(rows).tolist() for rows in find_holidays(close, values)] == [[30, 31, 60], [90]]
    assert not find_holidays(np.ones((40, 9)), None)[0].any()


def test_carried_prices_are_those_of_pandas():
    rng = np.random.default_rng(0)
    values = np.where(rng.random((30, 40)) < 0.4, np.nan, rng.random((30, 40)))
    np.testing.assert_array_equal(carried(values, values[0]), pd.DataFrame(values).ffill())
