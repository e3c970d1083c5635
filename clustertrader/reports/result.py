"""The outcome of a run: the only input to reports."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from clustertrader.market import Market
from clustertrader.market.calendar import to_dates, to_days
from clustertrader.market.checks import suspect_prices
from clustertrader.reports import metrics
from clustertrader.reports.books import Books
from clustertrader.reports.notes import survivorship, write_notes
from clustertrader.signals.decider import DecisionLog


@dataclass(repr=False)
class Result:
    """A strategy's run beside the equal-weight benchmark. Tables are built when first asked for."""

    name: str
    market: Market
    books: Books
    benchmark_books: Books
    """Its totals alone: nothing by stock."""
    decisions: DecisionLog
    settings: dict[str, Any]
    spec: str | None = None
    """The strategy with every parameter spelt out, where text can say it."""

    def __repr__(self) -> str:
        net, dates = self.metrics["net"], self.returns.index
        return (
            f"<Result of {self.title}, {dates[0]:%Y-%m-%d} to {dates[-1]:%Y-%m-%d}: "
            f"{net['cagr']:.2%} a year net, Sharpe {net['sharpe']:.2f}>"
        )

    @property
    def title(self) -> str:
        return self.market.label(self.name)

    @cached_property
    def _benchmark(self) -> pd.DataFrame:
        return self.benchmark_books.daily.reindex(self.books.daily.index, fill_value=0.0)

    @cached_property
    def returns(self) -> pd.DataFrame:
        """Daily `net`, `gross` and `benchmark` (net) returns, from the day after the first decision."""
        daily = self.books.daily
        return pd.DataFrame({"net": daily["net"], "gross": daily["gross"], "benchmark": self._benchmark["net"]})

    @cached_property
    def weights(self) -> pd.DataFrame:
        """Target weights by decision date and ticker."""
        values = np.array(self.decisions.weights).reshape(-1, len(self.market.tickers))
        return pd.DataFrame(values, to_dates(self.decisions.days), self.market.tickers, copy=False)

    @property
    def equity(self) -> pd.Series:
        return self.books.account["equity"]

    @property
    def cash(self) -> pd.Series:
        return self.books.account["cash"]

    @property
    def positions(self) -> pd.DataFrame:
        """Shares held at each close."""
        return self.books.shares

    @property
    def trades(self) -> pd.DataFrame:
        """Every fill and delisting: `date`, `ticker`, `shares`, `price`, `fee` and `kind`."""
        return self.books.trades

    @property
    def profit_by_stock(self) -> pd.DataFrame:
        return self.books.profit_by_stock

    @cached_property
    def is_long(self) -> bool:
        """Whether the book is mostly long, so that the benchmark, not cash, is what it has to beat."""
        sample = np.array(self.decisions.weights[:: max(1, len(self.decisions.weights) // 50)])
        return bool(sample.sum() > np.abs(sample).sum() / 2)

    @property
    def rates(self) -> tuple[float, int]:
        """The yearly risk-free rate, and the sessions in a year."""
        return self.settings["risk_free"], self.market.sessions_per_year

    @cached_property
    def figures(self) -> dict[str, Any]:
        """The part of `metrics` that follows from returns and turnover."""
        daily, benchmark = self.books.daily, self._benchmark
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

    @cached_property
    def _period(self) -> Market:
        """The market from the first decision to the last session."""
        first, last = self.market.days.searchsorted(self.books.days[[0, -1]])
        return self.market.rows(first, last + 1)

    @cached_property
    def coverage(self) -> dict[str, float] | None:
        """By year, the share of index members that have prices; None without a membership table."""
        return self._period.coverage()

    @cached_property
    def suspect_prices(self) -> pd.DataFrame:
        """Suspected bad prices of stocks held or traded that day, with their `effect` on the day's return."""
        found = suspect_prices(self._period)
        found["effect"] = self.books.effects(to_days(found["date"]), self.market.tickers.get_indexer(found["ticker"]))
        return found.dropna().reset_index(drop=True)

    @cached_property
    def notes(self) -> list[str]:
        """What a reader must know before trusting the figures."""
        return write_notes(self)

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """What metrics.json holds."""
        journal = self.books.journal
        return {
            **self.figures,
            "strategy": self.name,
            "synthetic": self.market.synthetic,
            "bankrupt": journal.bankrupt,
            "orders": {
                "delayed": journal.delayed_orders,
                "dropped": journal.dropped_orders,
                "unfilled_value": journal.unfilled_value,
            },
            "member_coverage": self.coverage or {},
            "survivorship": survivorship(self.coverage),
            "left_out_of_clustering": self.market.tickers[sorted(self.decisions.stale)].tolist(),
            "notes": self.notes,
        }

    def save(self, folder: Any, *, report: bool = True) -> None:
        """Write the files that the `backtest` command writes."""
        from clustertrader.reports.outputs import save_result

        save_result(self, folder, report=report)

    def tearsheet(self, path: Any) -> None:
        """Write quantstats' tear sheet of the net returns."""
        from clustertrader.reports.outputs import save_tearsheet

        save_tearsheet(self, path)
