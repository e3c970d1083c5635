"""Properties of a round of orders."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from clustertrader.paper.remote.order_sizing import Book, in_whole_shares, next_round


@given(st.integers(0, 10**6))
def test_rounding_moves_no_holding_by_a_share_nor_a_side_by_a_price(seed):
    random = np.random.default_rng(seed)
    sizes, prices, whole = random.normal(0, 3, 200), random.uniform(5, 300, 200), random.random(200) < 0.5
    rounded = in_whole_shares(sizes, prices, whole)
    assert np.abs(rounded - sizes).max() < 1 and not (rounded % 1)[whole | (sizes < 0)].any()
    for side in (sizes > 0, sizes < 0):
        assert -1e-6 <= (np.abs(sizes) - np.abs(rounded))[side] @ prices[side] < 300


@given(st.integers(0, 10**6), st.floats(0, 3e5))
def test_a_round_never_crosses_zero_overspends_or_shorts_what_it_may_not(seed, power):
    random, stocks = np.random.default_rng(seed), 60
    prices, held = random.uniform(5, 100, stocks), np.trunc(random.normal(0, 30, stocks))
    values = random.normal(0, 2000, stocks)
    lowest = np.where(random.random(stocks) < 0.3, np.minimum(held, 0), -np.inf)
    busy, whole = random.random((2, stocks)) < 0.1
    book = Book(held, prices, prices, lowest, np.full(stocks, np.inf), whole, busy)

    step = next_round((values - values.mean()) / prices, book, 1.0, 1e5, power, reducing=False)

    after = held + step.reductions + step.additions
    assert (after * held >= 0).all() and (after >= lowest).all() and (after == held)[busy].all()
    assert not (step.reductions * step.additions).any() and not (after[after < 0] % 1).any()
    assert np.abs(step.additions) @ (prices * np.where(step.additions < 0, 1.03, 1)) <= power + 1e-6
    assert abs(step.goal @ prices) <= 0.001 * np.abs(step.goal) @ prices + 100
