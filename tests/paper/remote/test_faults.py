"""Whatever breaks, and wherever: after a rerun no order is doubled or lost."""

import itertools
import os
import pickle
import subprocess
import sys
import threading
import time
from collections import Counter

import numpy as np
import pytest

from clustertrader.paper import wall_clock
from clustertrader.paper.guards import NotNow
from clustertrader.paper.store.account_file import AccountFile
from clustertrader.paper.venues import alpaca_api
from tests.paper.fake_alpaca import KEY, SECRET, No
from tests.paper.fixtures import TODAY, fixed, new_york_prices, trade

pytest_plugins = ["tests.paper.fixtures"]

VENUE_STATE = ("cash", "positions", "orders", "by_client_id")
PREPARED = {}


class Killed(BaseException):
    """Nothing in the product catches this, and the account file closes without a commit, as in a crash."""


@pytest.fixture
def steps(monkeypatch):
    """Calls `steps.hook(name)` before and after every request and every commit."""

    def watch(owner, method, name_of):
        original = getattr(owner, method)

        def watched(self, *arguments, **options):
            watch.hook(f"before {name_of(arguments)}")
            outcome = original(self, *arguments, **options)
            watch.hook(f"after {name_of(arguments)}")
            return outcome

        monkeypatch.setattr(owner, method, watched)

    watch.hook = lambda name: None
    watch(alpaca_api.AlpacaApi, "_once", lambda arguments: arguments[0])
    watch(AccountFile, "commit", lambda arguments: "commit")
    return watch


def placed(venue):
    return Counter((order["symbol"], order["side"], order["qty"]) for order in venue.orders)


def assert_same_outcome(account, venue, undisturbed):
    assert (placed(venue), venue.held()) == undisturbed
    status = account.status()
    assert status["positions"] == pytest.approx(venue.held())
    assert (status["orders"], status["cash"]) == (len(venue.orders), pytest.approx(venue.cash))
    assert trade(account, venue, strategy_of(venue)).sent == []


def strategy_of(venue):
    """Enters, then flips half of the stocks, closes a quarter and adds to a quarter."""
    size, pattern = 0.8 / venue.close.shape[1], [(1, -1), (-1, 1), (1, 0), (0.5, 1.5)]
    weights = [
        {symbol: size * pair[day] for symbol, pair in zip(venue.close, itertools.cycle(pattern))} for day in (0, 1)
    ]
    return fixed(venue, row30=weights[0], row31=weights[1])


@pytest.fixture
def rebalance(start_alpaca, paper_account):
    """Gives a venue just before the rebalance, a function that rewinds to then, and the outcome without faults."""

    def prepare(stocks):
        venue = start_alpaca(prices=new_york_prices(stocks, TODAY + 5), cash=1e6, validate=False)
        if stocks not in PREPARED:
            venue.morning(TODAY + 1)
            trade(paper_account, venue, strategy_of(venue))
            venue.evening(TODAY + 1)
            venue.morning(TODAY + 2)
            saved = paper_account.path.read_bytes(), pickle.dumps([getattr(venue, name) for name in VENUE_STATE])
            assert trade(paper_account, venue, strategy_of(venue)).finished
            PREPARED[stocks] = *saved, (placed(venue), venue.held())
        file, state, undisturbed = PREPARED[stocks]

        def rewind():
            paper_account.path.write_bytes(file)
            vars(venue).update(zip(VENUE_STATE, pickle.loads(state), strict=True))
            venue.morning(TODAY + 2)

        rewind()
        return venue, rewind, undisturbed

    return prepare


def test_a_kill_at_each_step_of_a_small_rebalance(rebalance, paper_account, steps):
    account, (venue, rewind, undisturbed) = paper_account, rebalance(4)
    for fatal in itertools.count():
        rewind()
        counter = itertools.count()

        def kill(name, fatal=fatal, counter=counter):
            if "get" not in name and next(counter) == fatal:  # reading changes neither the file nor the venue
                raise Killed

        steps.hook = kill
        try:
            trade(account, venue, strategy_of(venue))
            break
        except Killed:
            assert trade(account, venue, strategy_of(venue)).finished
            assert_same_outcome(account, venue, undisturbed)
    assert fatal >= 6 * 4


def test_a_kill_between_orders_that_come_back_filled(rebalance, paper_account, steps):
    venue, _, undisturbed = rebalance(4)
    place, posts = venue.place, itertools.count()
    venue.place = lambda body: venue.by_client_id[place(body)["client_order_id"]]

    def kill(name):
        if name == "before post" and next(posts) == 5:  # two stocks have been added to
            raise Killed

    steps.hook = kill
    with pytest.raises(Killed):
        trade(paper_account, venue, strategy_of(venue))
    assert trade(paper_account, venue, strategy_of(venue)).finished
    assert_same_outcome(paper_account, venue, undisturbed)


def test_a_kill_at_each_of_500_orders(rebalance, paper_account, steps):
    """Each order dies at one of its steps in turn, or at all of them with CLUSTERTRADER_EVERY_KILL=1."""
    account, (venue, _, undisturbed) = paper_account, rebalance(334)
    entry, kills, signal = len(venue.orders), set(), strategy_of(venue)
    points = ["before commit", "before post", "after post"]

    def kill(name):
        number = len(venue.orders) - entry - (name == "after post")
        chosen = points if os.environ.get("CLUSTERTRADER_EVERY_KILL") else [points[number % 3]]
        if name in chosen and (number, name) not in kills:
            kills.add((number, name))
            raise Killed

    steps.hook = kill
    while True:
        try:
            assert trade(account, venue, signal).finished
            break
        except Killed:
            pass

    assert len({number for number, _ in kills}) >= len(venue.orders) - entry > 500
    assert_same_outcome(account, venue, undisturbed)
    assert venue.refusals == []


def test_500_orders_through_429s_500s_504s_and_partial_fills(
    rebalance, paper_account, alpaca_specs, alpaca_naps, monkeypatch
):
    account, (venue, _, undisturbed) = paper_account, rebalance(334)
    venue.specs = alpaca_specs
    arrivals, acceptances, first_matches = itertools.count(1), itertools.count(1), set()

    def before(method, path, body):
        number = next(arrivals)
        if number % 11 == 0:
            raise No(429, "too many requests", {"X-RateLimit-Reset": int(time.time()) + 40})
        if number % 17 == 0:
            raise No(500, "internal error")

    def after(method, path, body):
        if method == "POST" and next(acceptances) % 7 == 0:
            raise No(504, "gateway timeout")

    def fill_share(order):
        is_first = order["id"] not in first_matches
        first_matches.add(order["id"])
        return 0.5 if is_first and len(first_matches) % 10 == 0 else 1

    def pause(seconds):
        alpaca_naps.append(seconds)
        if seconds == 2:
            venue.match()

    venue.before, venue.after, venue.fill_share = before, after, fill_share
    monkeypatch.setattr(wall_clock, "pause", pause)

    assert trade(account, venue, strategy_of(venue)).finished

    assert_same_outcome(account, venue, undisturbed)
    assert venue.refusals == []  # not even a duplicate id was tried
    assert any(35 < seconds <= 41 for seconds in alpaca_naps)


def test_more_open_orders_than_one_page_are_all_reconciled(paper_account, start_alpaca):
    venue = start_alpaca(prices=new_york_prices(520, TODAY + 3), validate=False)
    trade(paper_account, venue, "equal-weight")
    venue.morning(TODAY + 1)
    venue.requests.clear()

    assert trade(paper_account, venue).finished

    assert len(venue.requests) < 15
    assert paper_account.status()["positions"] == pytest.approx(venue.held()) and len(venue.held()) == 520


def test_an_order_that_times_out_after_it_was_accepted_is_not_sent_again(paper_account, venue, monkeypatch):
    monkeypatch.setattr(alpaca_api, "TIMEOUT_SECONDS", 1.0)
    venue.specs, asked_again = None, threading.Event()

    def after(method, path, body):
        if "by_client_order_id" in path:
            asked_again.set()
        elif method == "POST":
            asked_again.wait(30)

    venue.after = after
    trade(paper_account, venue, "equal-weight")
    assert asked_again.is_set() and venue.requests.count(("POST", "/v2/orders")) == len(venue.orders) == 12


def test_an_outage_ends_the_run_and_the_rerun_keeps_the_decision(paper_account, venue):
    def outage(method, path, body):
        if len(venue.orders) >= 5:
            raise No(500, "down")

    expected = {order.ticker: order.shares for order in trade(paper_account, venue, "equal-weight", dry_run=True).sent}
    venue.before = outage
    with pytest.raises(NotNow, match="not answering"):
        trade(paper_account, venue, "equal-weight")
    assert "as the last run left it" in paper_account.status()["notes"][0]

    venue.before = lambda method, path, body: None
    venue.close.iloc[TODAY] *= 1.3  # would change every size, if the decision were made again
    trade(paper_account, venue)

    assert {order["symbol"]: float(order["qty"]) for order in venue.orders} == pytest.approx(expected)
    assert len(venue.orders) == 12


def test_a_file_restored_from_a_backup_adopts_its_orders(paper_account, venue):
    signal = strategy_of(venue)
    trade(paper_account, venue, signal)
    venue.evening(TODAY + 1)
    backup = paper_account.path.read_bytes()
    trade(paper_account, venue, signal)
    before = placed(venue)

    paper_account.path.write_bytes(backup)
    trade(paper_account, venue, signal)

    assert placed(venue) == before
    assert paper_account.status()["orders"] == len(venue.orders)


def test_a_real_kill_frees_the_lock_and_a_live_run_holds_it(paper_account, venue, monkeypatch):
    monkeypatch.setattr("clustertrader.paper.store.opening.LOCK_SECONDS", 0)
    accepted, killed = threading.Event(), threading.Event()

    def hang(method, path, body):
        if len(venue.orders) == 5 and not accepted.is_set():
            accepted.set()
            killed.wait(60)

    venue.after = hang
    options = ["--account", paper_account.path, "--venue", "alpaca", "--tickers", ",".join(venue.close)]
    with subprocess.Popen([sys.executable, "-m", "clustertrader", "paper", "run", "equal-weight", *options]) as process:
        try:
            assert accepted.wait(60)
            with pytest.raises(NotNow, match="Another run"):
                paper_account.run()
        finally:
            process.kill()
    killed.set()

    assert len(paper_account.run().sent) == 7
    assert sorted(order["symbol"] for order in venue.orders) == list(venue.close)


def test_keys_reach_neither_output_nor_log_nor_file(cli, venue, tmp_path, monkeypatch, caplog):
    def echo_keys(method, path, body):
        if body and body["symbol"] == "S001":
            raise No(422, f"bad request from {KEY} with {SECRET}")

    caplog.set_level("DEBUG")
    venue.before = echo_keys
    run = ["paper", "run", "equal-weight", "--account", "a.db", "--venue", "alpaca", "--tickers", "S000,S001"]
    output = cli(*run) + cli("paper", "status", "--account", "a.db", "--json")
    for wrong in (f"{SECRET}x", f"{SECRET}\nx"):
        monkeypatch.setenv("APCA_API_SECRET_KEY", wrong)
        output += cli(*run, status=2)

    everything = (output + caplog.text).encode() + b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert "bad request from ***" in output and "keys are those of a paper account" in output
    assert KEY.encode() not in everything and SECRET.encode() not in everything


@pytest.mark.parametrize("seed", range(2))
def test_the_books_agree_and_stay_neutral_through_random_refusals_and_missed_runs(paper_account, start_alpaca, seed):
    random, venue = np.random.default_rng(seed), start_alpaca(stocks=20, validate=False)
    for symbol in venue.assets:
        venue.assets[symbol] = random.choice([{"shortable": False}, {"fractionable": False}, {}, {}])
    venue.split("S001", TODAY + 2, 2, applied=0)

    def refuse_some_shorts(method, path, body):
        if body and body["side"] == "sell" and venue.positions.get(body["symbol"], 0) <= 0 and random.random() < 0.15:
            raise No(403, "cannot be borrowed")

    venue.before = refuse_some_shorts
    for row in range(TODAY, TODAY + 4):
        venue.evening(row)
        if random.random() < 0.7:
            trade(paper_account, venue, "contrarian")
        venue.morning(row + 1)
        assert trade(paper_account, venue, "contrarian").finished
        status = paper_account.status()
        assert (status["positions"], status["cash"]) == (pytest.approx(venue.held()), pytest.approx(venue.cash))
        assert abs(venue.values().sum()) < 0.004 * venue.values().abs().sum()
    assert set(venue.refusals) == {"cannot be borrowed"}
