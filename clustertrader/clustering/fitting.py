"""Fits that depend on a window and a seed alone: made once in a run, and ahead of it in parallel."""

import hashlib
import pickle
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Protocol, TypeVar

import numpy as np

from clustertrader.market import Lookback, Window
from clustertrader.market.data import MarketData
from clustertrader.parallel import Output, Workers

Fit = TypeVar("Fit")
CHUNKS = 80


class WindowJob(Protocol[Fit]):
    """Clusters, or a risk model. It never sees the account, nor any field but the closes."""

    @property
    def key(self) -> str:
        """Equal for jobs that give the same fits."""

    def span(self, window: Window) -> Window:
        """The window to fit on for a decision. Decisions that share one share the fit."""

    def __call__(self, window: Window, seeds: Sequence[int]) -> dict[int, Fit]:
        """The fit on a `span`, for each seed."""


def value_key(value: object) -> object:
    """A parameter's part in a job's key. An array's or a table's repr would hide most of it."""
    if isinstance(value, int | float | str | None):
        return value
    try:
        return hashlib.sha256(pickle.dumps(value)).hexdigest()
    except (pickle.PicklingError, AttributeError, TypeError):  # a lambda, say
        return id(value)


def fitted(job: WindowJob[Fit], window: Window, seeds: Sequence[int]) -> list[Fit]:
    """The fits that serve the decision at `window`, one for each seed."""
    span = job.span(window)
    known = window.fits.setdefault((job.key, span.universe, span.day), {})
    if missing := [seed for seed in seeds if seed not in known]:
        known.update(job(span, missing))
    return [known[seed] for seed in seeds]


def fit_ahead(
    job: WindowJob[Fit], market: MarketData, windows: Iterable[Window], seeds: Sequence[int], workers: Workers
) -> None:
    """Make in parallel what `fitted` will be asked for. The `windows` share their look-backs and their `fits`."""
    spans = {span.day: span for span in map(job.span, windows)}
    if spans:
        days, first, key = sorted(spans), next(iter(spans.values())), job.key
        rows = market.days.searchsorted(days).tolist()
        found = map_windows(partial(job, seeds=seeds), market, rows, first.lookback, first.universe, workers)
        for day, by_seed in zip(days, found, strict=True):
            first.fits.setdefault((key, first.universe, day), {}).update(by_seed)


def map_windows(
    task: Callable[[Window], Output],
    market: MarketData,
    rows: Sequence[int],
    lookback: Lookback,
    universe: Lookback,
    workers: Workers,
) -> list[Output]:
    """`task` of the window at each of `rows`, in order."""
    market, chunks = market.with_bars(market.bars.closes_only()), []
    for chunk in filter(len, np.array_split(np.asarray(rows), CHUNKS)):
        # A worker gets only its dates' history, and a margin by which to judge gaps and thin sessions. Past the
        # last date it needs a calendar, which is inferred from a year.
        history, margin = (universe | lookback).rows(market, chunk[0]), 260 if chunk[-1] == rows[-1] else 30
        first = 0 if history is None else max(history[0] - margin, 0)
        chunks.append((market.rows(first, chunk[-1] + 1), (chunk - first).tolist()))
    done = workers.map(partial(_map_chunk, task, lookback, universe), chunks, "Clustering")
    return [output for chunk_outputs in done for output in chunk_outputs]


def _map_chunk(
    task: Callable[[Window], Output], lookback: Lookback, universe: Lookback, chunk: tuple[MarketData, list[int]]
) -> list[Output]:
    market, rows = chunk
    return [task(Window(market, row, lookback, universe)) for row in rows]
