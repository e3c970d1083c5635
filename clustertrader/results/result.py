"""The outcome of a run: the only input to reports."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from clustertrader.market import Market
from clustertrader.market.calendar import to_dates, to_days
from clustertrader.market.checks import suspect_prices
from clustertrader.portfolio.decision_log import DecisionLog
from clustertrader.results import metrics
from clustertrader.results.notes import (
    bankruptcy_notes,
    decision_notes,
    market_notes,
    order_notes,
    survivorship,
    suspect_price_notes,
)
from clustertrader.results.performance import Performance
from clustertrader.results.risk_forecast import RiskForecast
from clustertrader.results.statement import Statement


class RunResult(Performance):
    """A strategy's run beside the equal-weight benchmark. Tables are built when first asked for.

    `spec` is the strategy with every parameter spelt out, where text can say it.
    """

    def __init__(
        self,
        name: str,
        market: Market,
        statement: Statement,
        benchmark_statement: Statement,
        decisions: DecisionLog,
        settings: dict[str, Any],
        spec: str | None = None,
    ) -> None:
        super().__init__(
            name=name,
            statement=statement,
            benchmark_statement=benchmark_statement,
            settings=settings,
            is_long=metrics.is_long(decisions.weights),
            sessions_per_year=market.sessions_per_year,
            synthetic=market.synthetic,
        )
        self.market, self.decisions, self.spec = market, decisions, spec

    @cached_property
    def weights(self) -> pd.DataFrame:
        """Target weights by decision date and ticker."""
        values = np.array(self.decisions.weights).reshape(-1, len(self.market.tickers))
        return pd.DataFrame(values, to_dates(self.decisions.days), self.market.tickers, copy=False)

    @property
    def positions(self) -> pd.DataFrame:
        """Shares held at each close."""
        return self.statement.shares

    @property
    def trades(self) -> pd.DataFrame:
        """Every fill and delisting: `date`, `ticker`, `shares`, `price`, `fee` and `kind`."""
        return self.statement.trades

    @property
    def profit_by_stock(self) -> pd.DataFrame:
        return self.statement.profit_by_stock

    @cached_property
    def risk_forecast(self) -> RiskForecast:
        """The volatility that the cluster risk model forecast for the holdings, beside what followed."""
        return RiskForecast.of(self.statement, self.market)

    @cached_property
    def _period(self) -> Market:
        """The market from the first decision to the last session."""
        first, last = self.market.days.searchsorted(self.statement.days[[0, -1]])
        return self.market.rows(first, last + 1)

    @cached_property
    def coverage(self) -> dict[str, float] | None:
        """By year, the share of index members that have prices; None without a membership table."""
        return self._period.coverage()

    @cached_property
    def suspect_prices(self) -> pd.DataFrame:
        """Suspected bad prices of stocks held or traded that day, with their `effect` on the day's return."""
        found = suspect_prices(self._period)
        found["effect"] = self.statement.effects(
            to_days(found["date"]), self.market.tickers.get_indexer(found["ticker"])
        )
        return found.dropna().reset_index(drop=True)

    @cached_property
    def notes(self) -> list[str]:
        """What a reader must know before trusting the figures."""
        return [
            *market_notes(self.market, self.spec or "", self.settings["fill"]),
            *bankruptcy_notes(self.statement),
            survivorship(self.coverage),
            *decision_notes(self.decisions, self.market.tickers),
            *order_notes(self.statement),
            *suspect_price_notes(self.suspect_prices),
        ]

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """What metrics.json holds."""
        journal = self.statement.journal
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
