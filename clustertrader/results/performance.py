"""An account's returns and figures beside its benchmark's: what backtests and paper accounts have in common."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from clustertrader.results import metrics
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

    def __repr__(self) -> str:
        net, dates = self.figures["net"], self.returns.index
        return (
            f"<Result of {self.title}, {dates[0]:%Y-%m-%d} to {dates[-1]:%Y-%m-%d}: "
            f"{net['cagr']:.2%} a year net, Sharpe {net['sharpe']:.2f}>"
        )

    @property
    def title(self) -> str:
        return f"{self.name} (synthetic market)" if self.synthetic else self.name

    @cached_property
    def _benchmark(self) -> pd.DataFrame:
        return self.benchmark_statement.daily.reindex(self.statement.daily.index, fill_value=0.0)

    @cached_property
    def returns(self) -> pd.DataFrame:
        """Daily `net`, `gross` and `benchmark` (net) returns, from the day after the first decision."""
        daily = self.statement.daily
        return pd.DataFrame({"net": daily["net"], "gross": daily["gross"], "benchmark": self._benchmark["net"]})

    @property
    def equity(self) -> pd.Series:
        return self.statement.account["equity"]

    @property
    def cash(self) -> pd.Series:
        return self.statement.account["cash"]

    @property
    def rates(self) -> tuple[float, int]:
        """The yearly risk-free rate, and the sessions in a year."""
        return self.settings["risk_free"], self.sessions_per_year

    @cached_property
    def figures(self) -> dict[str, Any]:
        """The part of `metrics` that follows from returns and turnover."""
        daily, benchmark = self.statement.daily, self._benchmark
        free, traded = (daily["gross"] - daily["borrow"]).to_numpy(), daily["traded"].to_numpy()
        if self.is_long:
            breakeven = metrics.long_breakeven_bps(free, traded, *benchmark[["gross", "traded"]].to_numpy().T)
        else:
            breakeven = metrics.neutral_breakeven_bps(free - metrics.daily_rate(*self.rates), traded)
        return {
            **{
                name: metrics.performance(returns.to_numpy(), benchmark["net"].to_numpy(), *self.rates)
                for name, returns in self.returns.items()
            },
            "turnover_per_day": float(traded.mean()),
            "benchmark_turnover_per_day": float(benchmark["traded"].mean()),
            "breakeven_bps": breakeven,
        }
