"""The strategy's equity and targets, whether or not and however late Alpaca applies or announces an action."""

import os

import numpy as np
import pandas as pd
import pytest

import clustertrader as ct
from clustertrader.market.calendar import to_day
from clustertrader.paper.guards import NotNow
from clustertrader.paper.remote.corporate_actions import affecting, changes_of, ended_by
from clustertrader.paper.remote.state import STATE, summed
from clustertrader.paper.store.opening import open_account
from clustertrader.paper.store.trades import Split
from clustertrader.paper.venues.alpaca_replies import actions_of
from tests.paper.fixtures import TODAY, fixed, new_york_prices, trade

pytest_plugins = ["tests.paper.fixtures"]

QUARTERS = {"S000": 0.25, "S001": 0.25, "S002": 0.25}
EVENTS = {
    "split": lambda venue, **timing: venue.split("S000", TODAY + 2, 10, **timing),
    "reverse split": lambda venue, **timing: venue.split("S000", TODAY + 2, 0.1, **timing),
    "rename": lambda venue, **timing: venue.rename("S000", "NEW", TODAY + 2, **timing),
    "cash merger": lambda venue, **timing: venue.merge("S000", TODAY + 2, cash=50, **timing),
    "mixed merger": lambda venue, **timing: venue.merge("S000", TODAY + 2, 10, "S003", 0.8, **timing),
    "spin-off": lambda venue, **timing: venue.spin_off("S000", TODAY + 2, "S003", 0.2, **timing),
}


@pytest.fixture
def flat(start_alpaca):
    """Four stocks at 50 for ever, so that any change of equity is an error."""

    def start(validate=False):
        close = new_york_prices(4)[0] * 0 + 50
        return start_alpaca(prices=(close, close), validate=validate)

    return start


def run(account, venue, signal, **options):
    return account.run(signal, venue="alpaca", tickers=options.pop("tickers", list(QUARTERS)), **options)


def holding(account, venue, signal, until=TODAY + 1):
    run(account, venue, signal)
    venue.evening(until)
    return run(account, venue, signal)


@pytest.mark.parametrize("event", EVENTS)
def test_an_action_that_alpaca_never_applies_changes_neither_equity_nor_targets(paper_account, flat, event):
    venue = flat(validate=True)
    EVENTS[event](venue)
    signal = fixed(venue, row30=QUARTERS, row33={"S000": 0.2, "S001": 0.3, "S002": 0.25})
    notes = holding(paper_account, venue, signal, TODAY + 2).notes
    assert "The strategy follows" in notes[0] and "do not match" in " ".join(notes)
    assert paper_account.status()["equity"] == pytest.approx(100_000)

    venue.evening(TODAY + 3)
    run(paper_account, venue, signal)
    venue.morning(TODAY + 4)
    assert run(paper_account, venue, signal).finished

    company = {} if "merger" in event else {"NEW" if event == "rename" else "S000": 20_000}
    expected, status = company | {"S001": 30_000, "S002": 25_000}, paper_account.status()
    assert venue.values().filter(filter(venue.is_listed, venue.held())).to_dict() == pytest.approx(expected)
    assert {row["ticker"]: row["weight"] * 1e5 for row in status["holdings"]} == pytest.approx(expected)
    assert (status["equity"], status["other_holdings"], venue.refusals) == (pytest.approx(100_000), {}, [])


@pytest.mark.parametrize("event", ["reverse split", "rename", "mixed merger"])
def test_an_action_that_is_applied_before_it_is_announced_is_put_right(paper_account, flat, event):
    venue = flat()
    EVENTS[event](venue, applied=0, announced=1)
    holding(paper_account, venue, signal := fixed(venue, row30=QUARTERS), TODAY + 2)
    venue.evening(TODAY + 3)
    run(paper_account, venue, signal)

    status = paper_account.status()
    assert (status["positions"], status["other_holdings"]) == (pytest.approx(venue.held()), {})
    np.testing.assert_allclose(paper_account.record().result.equity, 100_000)


def test_a_split_that_only_the_bars_show_is_booked_once(paper_account, flat):
    venue = flat()
    venue.split("S000", TODAY + 2, 2, announced=1)
    holding(paper_account, venue, signal := fixed(venue, row30=QUARTERS), TODAY + 2)
    for _ in range(2):
        assert paper_account.status()["positions"]["S000"] == 1000
        venue.evening(TODAY + 3)
        run(paper_account, venue, signal)


def test_shares_bought_after_a_split_that_nothing_showed_stay_the_strategys(paper_account, flat):
    venue = flat()
    venue.split("S000", TODAY + 2, 2, applied=1, announced=3)
    venue.bar_errors = {("S000", TODAY + 2): np.nan}
    signal = fixed(venue, row30=QUARTERS, row31=QUARTERS | {"S000": 0.3}, row32=QUARTERS | {"S000": 0.35})
    holding(paper_account, venue, signal)  # 500 shares, and 100 more at the split's open
    for row in range(TODAY + 2, TODAY + 6):
        venue.evening(row)
        run(paper_account, venue, signal)

    *_, bought = (float(order["qty"]) for order in venue.orders if order["symbol"] == "S000")
    status = paper_account.status()
    assert venue.held()["S000"] == 2 * 600 + bought
    assert (status["positions"]["S000"], status["unapplied"]) == (2 * 500 + 100 + bought, {"S000": 100})
    assert (status["other_holdings"], status["equity"]) == ({}, pytest.approx(100_000))


def test_the_users_own_shares_in_a_split_stock_stay_theirs(paper_account, flat):
    venue = flat()
    venue.split("S000", TODAY + 2, 2, applied=2)
    holding(paper_account, venue, signal := fixed(venue, row30=QUARTERS), TODAY + 2)
    venue.positions["S000"] += 30
    for row, theirs in ((TODAY + 3, 30), (TODAY + 4, 60)):
        venue.evening(row)
        run(paper_account, venue, signal)
        status = paper_account.status()
        assert (status["positions"]["S000"], status["other_holdings"]) == (1000, {"S000": theirs})


def test_a_renamed_stock_may_be_listed_under_its_new_ticker(paper_account, flat):
    venue = flat()
    venue.rename("S000", "NEW", TODAY + 2, applied=0)
    holding(paper_account, venue, "equal-weight")
    venue.evening(TODAY + 13)  # past the month's end, and past the settling of a vanished ticker
    cycle = run(paper_account, venue, None, tickers=["NEW", "S001", "S002"])

    assert cycle.decided and all(abs(order.shares) < 5 for order in cycle.sent)
    assert paper_account.status()["positions"].keys() == {"NEW", "S001", "S002"}
    assert paper_account.status()["benchmark_equity"] == pytest.approx(100_000 / 1.0005, rel=1e-5)


def test_flatten_closes_what_is_not_tradable_and_no_more_than_alpaca_holds(paper_account, flat):
    venue = flat()
    venue.split("S000", TODAY + 2, 10)
    venue.split("S001", TODAY + 2, 0.5)
    holding(paper_account, venue, fixed(venue, row30=QUARTERS))
    venue.assets["S002"] = {"tradable": False}
    venue.morning(TODAY + 2)

    assert paper_account.flatten().finished
    status = paper_account.status()
    assert (venue.held(), status["positions"], status["cash"]) == ({}, {}, pytest.approx(100_000))


def test_flatten_does_not_report_success_with_a_position_open(paper_account, flat, cli):
    venue = flat()
    venue.rename("S000", "NEW", TODAY + 2)
    holding(paper_account, venue, fixed(venue, row30=QUARTERS))
    venue.morning(TODAY + 2)

    for _ in range(2):
        cycle = paper_account.flatten()
        assert (cycle.finished, cycle.stuck, venue.held()) == (False, {"S000": "not listed"}, {"S000": 500})
    assert paper_account.status()["cash"] == pytest.approx(100_000)


def plant_actions(venue, random, sessions):
    """Gives what one original share of each company is worth at each close, and how many shares it has become."""
    worth, shares = venue.close.copy(), venue.close * 0 + 1
    for column in venue.close.columns[:-1]:
        symbol = column
        for row in np.sort(random.choice(range(TODAY + 1, TODAY + sessions - 3), random.integers(1, 3), replace=False)):
            timing = {"applied": [None, None, 0, 1, 3][random.integers(5)], "by_old_position": random.random() < 0.5}
            kind, row = random.choice(["split", "rename", "merger" if column < "S002" else "split"]), int(row)
            timing["announced"] = int(random.choice([-5, -5, 2]))
            if kind == "split":
                ratio = float(random.choice([2, 1.5, 0.5]))
                venue.split(symbol, row, ratio, **timing)
                shares.iloc[row:, shares.columns.get_loc(column)] *= ratio
            elif kind == "rename":
                venue.rename(symbol, symbol := f"{symbol}N", row, **timing)
            else:
                price, acquirer = venue.close[column].iloc[row - 1], venue.close.iloc[:, -1]
                cash, rate = [(1.2 * price, 0), (0.5 * price, 0.6 * price / acquirer.iloc[row])][random.integers(2)]
                venue.merge(symbol, row, float(cash), acquirer.name if rate else None, float(rate), **timing)
                worth.loc[worth.index[row] :, column] = (cash + rate * acquirer) * shares[column].iloc[row]
                break
    return worth, shares


def trade_unless_most_bars_are_missing(account, venue, signal):
    """Mergers, renames that are not announced yet and a lost bar can leave under half of six stocks with a close."""
    last = venue.row - venue.is_open
    unknown = [action for action in venue.actions if action.row <= last and "split" not in action.type]
    unknown = [action for action in unknown if "merger" in action.type or action.row + action.announced > venue.row]
    lost = {column for (column, _), error in venue.bar_errors.items() if np.isnan(error)}
    try:
        trade(account, venue, signal)
    except NotNow as refusal:
        assert "most stocks have no price" in str(refusal)
        assert len(lost | {action.symbol[:4] for action in unknown}) > 3


HARD_SEEDS = {
    "a short becomes a long after a split that is applied before it is announced": 72,
    "a rename is applied late, on the day of a split that is too": 106,
    "a split without a bar is applied between two days' fills": 219,
    "a merger that is not announced ends a stock whose split was not applied": 278,
    "two mergers into one stock each pay out a fraction": 415,
}


@pytest.mark.parametrize(
    "seed", sorted({*range(int(os.environ.get("CLUSTERTRADER_SEEDS", "2"))), *HARD_SEEDS.values()})
)
def test_random_actions_bad_bars_and_skipped_runs_leave_only_what_prices_explain(paper_account, start_alpaca, seed):
    random, sessions, venue = np.random.default_rng(seed), 10, start_alpaca(stocks=6, validate=False)
    venue.margin = 20  # shares that Alpaca leaves standing use buying power
    worth, shares = plant_actions(venue, random, sessions)
    dates = venue.close.index[TODAY : TODAY + sessions + 1]
    weights = pd.DataFrame(random.uniform(-0.08, 0.15, (len(dates), 6)), dates, venue.close.columns)
    signal = ct.signals.FixedWeights(weights.iloc[[0, *sorted(random.choice(range(1, sessions), 4, False)), -1]])
    for row in range(TODAY, TODAY + sessions + 1):
        is_edge = row in (TODAY, TODAY + sessions)
        venue.evening(row)
        venue.bar_errors = {} if is_edge else {(random.choice(venue.close.columns), row): random.choice([np.nan, 0.85])}
        if is_edge or random.random() < 0.6:
            trade_unless_most_bars_are_missing(paper_account, venue, signal)
        venue.morning(row + 1)
        if is_edge or random.random() < 0.4:
            trade_unless_most_bars_are_missing(paper_account, venue, signal)

    record, expected = paper_account.record(), pd.Series(100_000.0, dates)
    for fill in record.fills[record.fills["decision"] != ""].itertuples():
        column = fill.ticker[:4]
        seen = [table[column].loc[: fill.date].iloc[-2:] for table in (venue.opens, venue.close)]
        assert np.isclose(fill.price, seen).any()
        gain = fill.shares * (worth[column] / shares[column][fill.date] - fill.price)
        expected += gain.where(gain.index >= fill.date, 0)[dates]
    np.testing.assert_allclose(record.result.equity, expected, rtol=1e-8)

    status, listed = paper_account.status(), [symbol for symbol in venue.listings if venue.is_listed(symbol)]
    assert status["other_holdings"] == {}
    assert status["positions"] == pytest.approx(
        {symbol: venue.held()[symbol] for symbol in listed if symbol in venue.held()}
    )
    for symbol in listed:
        value = venue.held().get(symbol, 0) * venue.close[symbol[:4]][dates[-1]]
        assert value == pytest.approx(weights[symbol[:4]].iloc[-1] * expected.iloc[-1], abs=150)


def test_a_stated_rename_is_not_made_again_when_alpaca_announces_it(paper_account, flat):
    venue = flat()
    venue.rename("S000", "NEW", TODAY + 2, applied=0, announced=2)
    holding(paper_account, venue, signal := fixed(venue, row30=QUARTERS), TODAY + 2)
    venue.evening(TODAY + 3)
    with pytest.raises(ct.InputError, match="still trades"):
        run(paper_account, venue, signal, rename={"S001": "NEW"})
    paper_account.run(signal, ct.Market(venue.close[: TODAY + 4]), rename={"S000": "NEW"})
    for row in (TODAY + 3, TODAY + 4):
        venue.evening(row)
        run(paper_account, venue, signal)
        status = paper_account.status()
        assert (status["positions"], status["cash"], status["other_holdings"]) == (venue.held(), 25_000, {})


@pytest.mark.parametrize("applied", [0, None])
def test_a_split_that_release_0_1_saw_is_counted_once(paper_account, flat, applied):
    """That release listed the split, wrote no fill for it, and changed the shares only if Alpaca had."""
    venue = flat()
    holding(paper_account, venue, signal := fixed(venue, row30=QUARTERS))
    venue.split("S000", TODAY + 2, 2, applied=applied)
    with open_account(paper_account.path) as file:
        state = file.read(STATE, dict)
        file.write(
            STATE, state | {"actions": None, "shares": state["shares"] | {"S000": 500 if applied is None else 1000}}
        )
        file.add_split(Split("S000", to_day(venue.day(TODAY + 2)), 2))
        file.commit()
    venue.evening(TODAY + 3)

    run(paper_account, venue, signal)

    np.testing.assert_allclose(paper_account.record().result.equity, [100_000] * 4)


def test_a_buyer_may_take_the_ticker_of_what_it_bought():
    def dated(**fields):
        return fields | {"process_date": "2024-02-16"}

    def merger(acquiree, acquirer, rate):
        return dated(acquiree_symbol=acquiree, acquirer_symbol=acquirer, acquirer_rate=rate, acquiree_rate=1)

    listed = {
        "name_changes": [dated(old_symbol="BIG", new_symbol="BRK.B"), dated(old_symbol="SAME", new_symbol="SAME")],
        "stock_mergers": [merger("BRK.B", "BIG", 0.5), merger("SAME", "SAME", 1), merger("ODD", "BIG", 0)],
        "stock_dividends": [dated(symbol="BRK.B", rate=0.1)],
    }
    actions, held = affecting(["BRK-B", "SAME", "ODD"], actions_of(listed)), {"BRK-B": 100}
    for action in actions:
        held = summed(held.items(), changes_of(action, held.get(action.ticker, 0)).items())

    assert (held, ended_by(actions)) == ({"BRK-B": pytest.approx(55)}, ["BIG"])
