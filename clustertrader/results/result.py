"""The outcome of a run: the only input to reports."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from clustertrader.market import Market
from clustertrader.market.calendar import to_dates
from clustertrader.portfolio.decider import Decider
from clustertrader.portfolio.decision_log import DecisionLog
from clustertrader.results import metrics
from clustertrader.results.attribution import Grouping, attribution
from clustertrader.results.capacity import Capacity, Reruns
from clustertrader.results.explanation import Explainer, Explanation
from clustertrader.results.factor_exposures import factor_exposures
from clustertrader.results.forecast_quality import ForecastQuality, forecast_quality
from clustertrader.results.instrument import Instrument, instrument_notes
from clustertrader.results.notes import bankruptcy_notes, decision_notes, engines_of, market_notes
from clustertrader.results.performance import Performance
from clustertrader.results.price_notes import held_suspects, price_notes
from clustertrader.results.risk_forecast import RiskForecast
from clustertrader.results.statement import Statement
from clustertrader.results.trading_notes import trading_notes
from clustertrader.results.universe_notes import eligibility_notes, survivorship
from clustertrader.risk import RiskModel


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
        decider: Decider | None = None,
        instrument: Instrument | None = None,
        reruns: Reruns | None = None,
    ) -> None:
        super().__init__(
            name=name,
            statement=statement,
            benchmark_statement=benchmark_statement,
            settings=settings,
            is_long=metrics.is_long(decisions.weights),
            sessions_per_year=market.sessions_per_year,
            synthetic=market.synthetic,
            market_fields=market.fields,
            instrument=None if instrument is None else instrument.returns(to_dates(statement.days)),
        )
        self.uses_risk_model = decider is not None and any(isinstance(job, RiskModel) for job, _ in decider.jobs())
        self.explainer = Explainer(market, decisions, decider)
        self.market, self.decisions, self.spec, self._decider = market, decisions, spec, decider
        self._reruns = reruns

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

    @property
    def holdings(self) -> pd.DataFrame:
        """By ticker, at the last close, largest first: `shares`, `price`, `value`, `weight` and the last `target`.

        Before them come the stock's `name`, `sector` and `cluster`, where those are known.
        """
        last = self.statement.journal.sessions[-1]
        values = last.shares * last.marks
        weights = {"weight": values / (abs(last.equity) or 1), "target": self.decisions.weights[-1]}
        table = self.explainer.about_stocks(-1).assign(shares=last.shares, price=last.marks, value=values, **weights)
        return table[last.shares != 0].sort_values("value", key=abs, ascending=False, kind="stable")

    @cached_property
    def labels(self) -> pd.DataFrame | None:
        """The clusters that it traded on, by decision date and ticker; None for a strategy without clusters.

        They are numbered from 1, and each keeps its number from date to date. A stock without one has NaN.
        """
        return self.explainer.clusters.labels if self.explainer.clusters else None

    @property
    def cluster_names(self) -> pd.Series | None:
        """For each number in `labels`, its main sectors and most lasting members."""
        return self.explainer.clusters.names if self.explainer.clusters else None

    def explain(self, ticker: str, date: object = None) -> Explanation:
        """A stock's cluster and mates, its score and rank, and its weight after each step.

        Parameters
        ----------
        ticker
            Any of the market's, held or not.
        date
            The last decision on or before it is explained. By default, the run's last.

        Examples
        --------
        >>> import clustertrader as ct
        >>> result = ct.backtest("statarb:engine=sectors", ct.synthetic_market(20, 1))
        >>> result.explain("SYN0001", "2000-06-30").mates
        ['SYN0009', 'SYN0017']
        """
        return self.explainer.explain(ticker, date)

    def attribution(self, by: Grouping = "side") -> pd.DataFrame:
        """Profit in money, a row per group: `gross`, `fees`, `borrow` and `net`, which sums to the account's gain.

        Interest on cash, if any, has a row of its own.

        Examples
        --------
        >>> import clustertrader as ct
        >>> ct.backtest("contrarian", ct.synthetic_market(20, 1)).attribution("side").index.tolist()
        ['long', 'short']
        """
        return attribution(by, self.statement, self.market.sectors, self.explainer.clusters)

    @cached_property
    def factor_exposures(self) -> pd.DataFrame | None:
        """A row for yearly `alpha` and for each factor, with its `loading`, Newey-West `standard_error` and `t`.

        They are of net returns over cash's. None without `factors=`, or if those cover under 60 of the sessions.
        """
        if self.market.factors is None:
            return None
        factors = self.market.factors.drop(columns="RF")
        return factor_exposures(self.excess(self.returns["net"]), factors, self.sessions_per_year)

    @cached_property
    def risk_forecast(self) -> RiskForecast:
        """The volatility that the cluster risk model forecast for the holdings, beside what followed."""
        return RiskForecast.of(self.statement, self.market, self._decider.fits if self._decider else {})

    @property
    def costs(self) -> pd.DataFrame:
        """Each kind of cost paid: in `money`, in `bps_of_traded` value, and as a yearly share `of_equity`."""
        table = self.statement.costs_by_kind
        return table.assign(of_equity=table["of_equity"] * self.sessions_per_year)

    @cached_property
    def capacity_limits(self) -> Capacity | None:
        """Where the edge halves and is gone, and the stocks that bind. It reruns the account about seven times.

        None without traded value, or with both impact and the participation limit switched off.
        """
        return Capacity(self, self._reruns) if self._reruns and self.has_capacity else None

    @property
    def has_capacity(self) -> bool:
        sized = self._reruns and (self.settings["impact"] or self.settings["max_participation"])
        known = sized and "traded_value" in self.market.fields and (self.market.field_values("traded_value") > 0).any()
        return bool(known)

    @property
    def capacity(self) -> pd.DataFrame | None:
        """Annual `net_return` and `net_sharpe` by starting `cash`, from 0.01 to 1,000 times the actual."""
        return None if self.capacity_limits is None else self.capacity_limits.table.drop(columns="edge")

    @cached_property
    def forecast_quality(self) -> ForecastQuality | None:
        """How well a `Forecast`'s scores ranked the returns that followed; None for any other strategy."""
        return forecast_quality(self.market, self.decisions, self.settings["fill"])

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
        return held_suspects(self._period, self.statement)

    @cached_property
    def notes(self) -> list[str]:
        """What a reader must know before trusting the figures, gravest first."""
        return [
            *bankruptcy_notes(self.statement),
            *market_notes(self.market, engines_of(self._decider), self.settings["fill"]),
            *price_notes(self.suspect_prices, self._period, self.statement),
            survivorship(self.market, self.coverage),
            *eligibility_notes(self.market, self._decider),
            *trading_notes(self.statement, self.market, self.settings, self.decisions.weights),
            *(
                f"The optimiser missed its limit on {limit} in {count:,} decisions, and came as near as it could."
                for limit, count in self.decisions.missed_limits.items()
            ),
            *instrument_notes(self.instrument),
            *decision_notes(self.decisions, self.market.tickers),
        ]

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """What metrics.json holds."""
        journal, settled = self.statement.journal, self.statement.settlements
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
            "factor_exposures": {} if self.factor_exposures is None else self.factor_exposures.to_dict("index"),
            "costs": self.statement.costs_by_kind["money"].to_dict(),
            "participation": {
                "held_back_orders": journal.held_back_orders,
                "held_back_value": float(np.sum(journal.held_back)),
            },
            "settled": {
                "holdings": len(settled),
                "value": float(settled["value"].abs().sum()),
                "reopened": int(settled["reopened"].sum()),
            },
            "member_coverage": self.coverage or {},
            "survivorship": survivorship(self.market, self.coverage),
            "left_out_of_clustering": self.market.tickers[sorted(self.decisions.stale)].tolist(),
            "notes": self.notes,
        }
