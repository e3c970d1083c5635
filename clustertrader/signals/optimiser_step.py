"""The step that hedges a forecast's book, and trades towards it only as far as that pays."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from clustertrader.clustering.fitting import WindowJob
from clustertrader.execution.holdings import Holdings
from clustertrader.market import Window
from clustertrader.optimiser import Constraints, Problem, TradingCosts, optimise
from clustertrader.optimiser.problem import UNLIMITED
from clustertrader.risk import FactorRisk, RiskModel

USUAL_TRADE = 0.25  # of the usual position
ROUNDING = 1e-12


def weight_per_score(gross: float, stocks: int) -> float:
    """Standard scores times this are a book of about four fifths of `gross`, so that the limit seldom binds."""
    return gross / stocks


@dataclass(kw_only=True)
class Optimiser:
    """Reads targets as standard scores times `weight_per_score`. The parameters are those of `Forecast`.

    The risk aversion is the one at which a stock of median volatility, with no correlation and no costs, would be
    held at its target. So it is `gross` that sizes the book, and `ic` that weighs the scores against the costs.
    """

    model: RiskModel
    ic: float
    holding_days: float
    gross: float
    net: float
    cap: float
    max_beta: float | None
    max_turnover: float | None
    missed: list[str] = field(default_factory=list)
    """The limits that it could not meet, until the decider logs them."""

    history = RiskModel.history

    def jobs(self, seed: int) -> list[tuple[WindowJob[Any], list[int]]]:
        return [*self.model.jobs(seed)]

    def apply(self, targets: np.ndarray, window: Window, holdings: Holdings) -> np.ndarray:
        weights, columns = np.zeros(len(targets)), window.columns
        if not len(columns):
            return weights
        problem = self._problem(targets[columns], self.model.shared_forecast(window), columns, holdings)
        limits = problem.constraints
        solution = optimise(problem, strict=False)
        if solution.missed and not holdings.weights.any():  # limits that no trading could meet are the user's to mend
            optimise(problem._replace(constraints=limits._replace(turnover=np.inf, max_trade=np.inf)))
        too_small = self._too_small(problem, solution.weights, columns, holdings)
        if too_small.any():
            idle = too_small | (solution.weights == problem.holdings)
            idle &= (limits.lower <= problem.holdings) & (problem.holdings <= limits.upper)
            limits = limits._replace(max_trade=np.where(idle, 0, limits.max_trade))
            fewer_trades = optimise(problem._replace(constraints=limits), strict=False)
            solution = solution if fewer_trades.missed else fewer_trades
        self.missed += solution.missed
        weights[columns] = solution.weights
        return weights

    def _problem(self, targets: np.ndarray, risk: FactorRisk, columns: np.ndarray, holdings: Holdings) -> Problem:
        stocks, held, volatility = len(columns), holdings.weights[columns], np.sqrt(risk.variances)
        unit = weight_per_score(self.gross, stocks)
        ranked = np.sort(volatility)  # np.median takes several times as long
        aversion = self.ic / (unit * float(ranked[(stocks - 1) // 2] + ranked[stocks // 2]) / 2)
        expected = self.ic * volatility * targets / unit
        if self.net:  # risk is measured against equal weights
            expected += aversion * risk.times(np.full(stocks, self.net / stocks))
        deepest_short = np.where(holdings.shortable[columns], self.cap, np.clip(-held, 0, self.cap))
        limits = Constraints(
            lower=0.0 if self.gross == self.net else -deepest_short,
            upper=self.cap,
            net=(self.net, self.net),
            gross=np.inf if self.gross == self.net else self.gross,
            betas=1.0 if self.max_beta is None else risk.betas(),
            beta=UNLIMITED if self.max_beta is None else (self.net - self.max_beta, self.net + self.max_beta),
            turnover=np.inf if self.max_turnover is None else self._turnover_left(self.max_turnover, held, holdings),
            max_trade=holdings.max_trades[columns],
        )
        return Problem(risk, expected, aversion, held, self._costs(USUAL_TRADE * unit, columns, holdings), limits)

    @staticmethod
    def _turnover_left(most: float, held: np.ndarray, holdings: Holdings) -> float:
        """After closing the stocks that are no longer eligible."""
        return max(most - (np.abs(holdings.weights).sum() - np.abs(held).sum()), 0.0)

    def _costs(self, size: float, columns: np.ndarray, holdings: Holdings) -> TradingCosts:
        """The account's costs, fitted at trades of `size` and four times that, and spread over the holding period."""
        trades = np.zeros(len(holdings.weights))

        def daily_rate(trade: float) -> np.ndarray:
            trades[columns] = trade
            return holdings.trading_costs(trades)[columns] / (abs(trade) * self.holding_days)

        buy, sell = daily_rate(size), daily_rate(-size)
        rise = daily_rate(4 * size) - buy  # the impact's rate doubles
        rise[rise <= ROUNDING * buy] = 0
        borrow = np.where(
            holdings.shortable[columns] | (holdings.weights[columns] < 0), holdings.borrow_rates[columns], 0
        )
        return TradingCosts(np.maximum(buy - rise, 0), np.maximum(sell - rise, 0), rise / size**0.5, borrow)

    def _too_small(self, problem: Problem, weights: np.ndarray, columns: np.ndarray, holdings: Holdings) -> np.ndarray:
        """The trades whose gain is lost to a fee that does not shrink with them, such as a minimum."""
        trades, costs = np.zeros(len(holdings.weights)), problem.costs
        trades[columns] = weights - problem.holdings
        sizes = np.abs(trades[columns])
        fitted = sizes * (np.where(trades[columns] > 0, costs.buy, costs.sell) + costs.impact * np.sqrt(sizes))
        gain = problem.risk_aversion / 2 * problem.risk.specific * sizes**2
        return holdings.trading_costs(trades)[columns] / self.holding_days > 1.001 * fitted + gain
