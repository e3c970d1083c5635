"""How much money a strategy can run: its figures at other sizes, and where its edge halves and is gone."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from clustertrader.errors import some
from clustertrader.results.performance import Performance
from clustertrader.results.statement import Statement

MULTIPLES = (0.01, 0.1, 1, 10, 100, 1000)
BINDING_STOCKS = 10


class SizedRun(NamedTuple):
    """A run with other capital, reduced to what is read here."""

    net: pd.Series
    fees: np.ndarray
    held_back: np.ndarray
    """Both are money by stock."""
    benchmark: pd.Series | None
    """Its net returns at this size, where they are needed."""

    @classmethod
    def of(cls, statement: Statement, benchmark: Statement | None) -> "SizedRun":
        nothing, journal = np.zeros(len(statement.tickers)), statement.journal
        fees = sum((basket.fees for basket in journal.fills), nothing)
        return cls(statement.daily["net"], fees, nothing + journal.held_back, benchmark and benchmark.daily["net"])


Reruns = Callable[[Sequence[float]], list[SizedRun]]
"""From amounts of starting capital to the same strategy's run with each."""


class Capacity:
    """Every figure is that of a run through the account's own rules, costs and limits.

    The edge is the annual net return less the benchmark's for a long book, or less cash's for a neutral one. Both the
    benchmark and `full_edge` are taken at their best size up to the actual one.

    `halves_at` and `gone_at` are in money: interpolated in the root of the size, tried, and interpolated again. Each is
    None if there is no edge, or if no size does that to it.
    """

    def __init__(self, result: Performance, reruns: Reruns) -> None:
        self._result, self._reruns = result, reruns
        cash = result.settings["cash"]
        self._runs = {cash: SizedRun.of(result.statement, result.benchmark_statement)}
        self._try([cash * multiple for multiple in MULTIPLES])
        edges = self.table.set_index("cash")["edge"]
        self._best = float(edges.loc[:cash].idxmax())
        self.full_edge = float(edges[self._best])
        levels = [self.full_edge / 2, 0.0]
        self._try([size for size in map(self._falls_to, levels) if size is not None])
        self.halves_at, self.gone_at = map(self._falls_to, levels)

    def _try(self, sizes: list[float]) -> None:
        new = sorted({min(max(size, 0.01), 1e15) for size in sizes} - self._runs.keys())
        self._runs |= dict(zip(new, self._reruns(new), strict=True))

    @property
    def table(self) -> pd.DataFrame:
        """`cash`, annual `net_return`, `net_sharpe` and `edge`, smallest first."""
        result = self._result
        benchmarks = (run.benchmark for run in self._runs.values() if run.benchmark is not None)
        rival = max(result.measure(net)["cagr"] for net in benchmarks) if result.is_long else result.risk_free
        figures = {cash: result.measure(self._runs[cash].net) for cash in sorted(self._runs)}
        rows = [(cash, found["cagr"], found["sharpe"], found["cagr"] - rival) for cash, found in figures.items()]
        return pd.DataFrame(rows, columns=["cash", "net_return", "net_sharpe", "edge"])

    def _falls_to(self, level: float) -> float | None:
        table = self.table
        roots, edges = np.sqrt(table["cash"].to_numpy()), table["edge"].to_numpy()
        below = np.flatnonzero((edges <= level) & (table["cash"] > self._best))
        if self.full_edge <= 1e-9 or not len(below):
            return None
        pair = [below[0], below[0] - 1]
        return float(np.interp(level, edges[pair], roots[pair]) ** 2)

    @property
    def binding(self) -> pd.DataFrame:
        """The stocks that limit it, at the size tried nearest to `halves_at`, or else at the largest.

        Each has its `share_of_costs`, and its `share_held_back` of all that the participation limit delayed.
        """
        sizes = np.array(list(self._runs))
        run = self._runs[sizes[np.abs(np.log(sizes / (self.halves_at or sizes.max()))).argmin()]]
        shares = {"share_of_costs": run.fees, "share_held_back": run.held_back}
        tickers = self._result.statement.tickers.rename("ticker")
        table = pd.DataFrame({name: money / (money.sum() or 1) for name, money in shares.items()}, tickers)
        weight = table.sum(axis=1)
        return table.loc[weight[weight > 0].nlargest(BINDING_STOCKS).index]

    @property
    def sentence(self) -> str:
        edge = "lead over the benchmark" if self._result.is_long else "return over cash"
        if self.full_edge <= 1e-9:
            return f"It has no capacity: even with {amount(min(self._runs))} it has no {edge}."
        largest = amount(max(self._runs))
        if self.halves_at is None:
            return f"Its {edge}, {self.full_edge:.1%} a year, is still over half of that with {largest}."
        gone = f"is not quite gone at {largest}" if self.gone_at is None else f"is gone at {amount(self.gone_at)}"
        return (
            f"Its {edge}, {self.full_edge:.1%} a year with {amount(self._best)}, halves at about "
            f"{amount(self.halves_at)} and {gone}; {some(self.binding.index[:3].tolist())} bind first."
        )


def amount(money: float) -> str:
    """To two digits, in words."""
    rounded = float(f"{money:.2g}")
    for unit, name in ((1e12, "trillion"), (1e9, "billion"), (1e6, "million")):
        if rounded >= unit:
            return f"{rounded / unit:,g} {name}"
    return f"{rounded:,.0f}"
