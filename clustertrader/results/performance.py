"""An account's returns and figures beside its benchmark's: what backtests and paper accounts have in common."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from clustertrader.results import metrics
from clustertrader.results.ranking import hurdle
from clustertrader.results.statement import Statement


@dataclass(repr=False, kw_only=True)
class Performance:
    name: str
    statement: Statement
    benchmark_statement: Statement
    """Its totals alone: nothing by stock."""
    settings: dict[str, Any]
    is_long: bool
    """Whether the book is mostly long, so that the benchmark, not cash, is what it has to beat."""
    sessions_per_year: int = 252
    synthetic: bool = False
    market_fields: Collection[str] = ()
    """Some costs apply only where the market has their field."""
    instrument: pd.Series | None = None
    """The daily returns of `benchmark=`, under its name; NaN outside its history."""

    def __repr__(self) -> str:
        net, dates = self.figures["net"], self.returns.index
        return (
            f"<Result of {self.title}, {dates[0]:%Y-%m-%d} to {dates[-1]:%Y-%m-%d}: "
            f"{net['cagr']:.2%} a year net, Sharpe {net['sharpe']:.2f} at a risk-free rate of {self.risk_free:.2%}>"
        )

    @property
    def title(self) -> str:
        return f"{self.name} (synthetic market)" if self.synthetic else self.name

    @cached_property
    def _benchmark(self) -> pd.DataFrame:
        return self.benchmark_statement.daily.reindex(self.statement.daily.index, fill_value=0.0)

    @cached_property
    def returns(self) -> pd.DataFrame:
        """Daily `net`, `gross` and `benchmark` (equal weight, net) returns, from the day after the first decision.

        The `instrument`'s follow, if there is one.
        """
        table = self.statement.daily[["net", "gross"]].assign(benchmark=self._benchmark["net"])
        return table if self.instrument is None else table.join(self.instrument)

    @property
    def equity(self) -> pd.Series:
        return self.statement.account["equity"]

    @property
    def cash(self) -> pd.Series:
        return self.statement.account["cash"]

    @cached_property
    def cash_returns(self) -> pd.Series:
        """The risk-free rate of each session of `benchmark_statement`, which outlasts a bankruptcy."""
        return self.benchmark_statement.daily["cash_rate"].combine_first(self.statement.daily["cash_rate"])

    @property
    def risk_free(self) -> float:
        """The yearly rate that `cash_returns` come to over the run."""
        return metrics.yearly_rate(self.cash_returns[self.returns.index], self.sessions_per_year)

    def excess(self, returns: pd.Series) -> pd.Series:
        """Any daily returns within the run's period, less cash's."""
        return returns - self.cash_returns[returns.index]

    def measure(self, returns: pd.Series, against: pd.Series | None = None) -> dict[str, float]:
        """The figures of any daily returns within the run's period. Beta and alpha are `against` equal weight's."""
        against = self.benchmark_statement.daily["net"] if against is None else against
        aligned = (series.reindex(returns.index, fill_value=0.0) for series in (returns, against, self.cash_returns))
        own, other, cash = (series.to_numpy() for series in aligned)
        return metrics.performance(own, other, cash, self.sessions_per_year)

    def _instrument_figures(self, instrument: pd.Series) -> dict[str, Any]:
        """Over the sessions that it has. `net` is the strategy on those, with beta and alpha against it."""
        held = instrument.dropna()
        start, end = held.index[[0, -1]].strftime("%Y-%m-%d")
        net = self.measure(self.returns["net"][held.index], against=held)
        return {"name": held.name, "start": start, "end": end, **self.measure(held), "net": net}

    @cached_property
    def figures(self) -> dict[str, Any]:
        """The part of `metrics` that follows from returns and turnover."""
        daily, benchmark = self.statement.daily, self._benchmark
        free, traded = (daily["gross"] - daily["borrow"]).to_numpy(), daily["traded"].to_numpy()
        if self.is_long:
            breakeven = metrics.long_breakeven_bps(free, traded, *benchmark[["gross", "traded"]].to_numpy().T)
        else:
            breakeven = metrics.neutral_breakeven_bps(self.excess(daily["gross"] - daily["borrow"]).to_numpy(), traded)
        return {
            **{name: self.measure(self.returns[name]) for name in ("net", "gross", "benchmark")},
            **({} if self.instrument is None else {"instrument": self._instrument_figures(self.instrument)}),
            "risk_free": self.risk_free,
            "turnover_per_day": float(traded.mean()),
            "benchmark_turnover_per_day": float(benchmark["traded"].mean()),
            "breakeven_bps": breakeven,
            "breakeven_against": hurdle(self.is_long),
        }
