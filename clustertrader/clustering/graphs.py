"""Building igraph graphs, and seeding the algorithms that run on them."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

import numpy as np

from clustertrader.market.gaps import cells

Backend = Literal["igraph", "leidenalg"]
"""Whose Leiden runs. They optimise the same objective, and igraph's is about ten times as fast."""


def pairs_in(linked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of the True cells above the diagonal."""
    first, second = cells(linked)
    above = first < second
    return first[above], second[above]


def graph_of(size: int, first: np.ndarray, second: np.ndarray) -> Any:
    """An igraph graph with an edge for each pair."""
    import igraph

    # From an iterator igraph builds five times faster than from an array or a list of pairs.
    return igraph.Graph(size, zip(first.tolist(), second.tolist(), strict=True))


@contextmanager
def seeded_igraph(seed: int) -> Iterator[None]:
    """igraph draws from Python's global generator, which is not ours to seed."""
    import igraph

    igraph.set_random_number_generator(random.Random(seed))
    try:
        yield
    finally:
        igraph.set_random_number_generator(random)
