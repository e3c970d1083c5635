"""Expected return less risk less costs, from today's holdings, under limits."""

from clustertrader.portfolio.optimiser.problem import Constraints, FactorRisk, Problem, TradingCosts
from clustertrader.portfolio.optimiser.solve import Solution, optimise

__all__ = ["Constraints", "FactorRisk", "Problem", "Solution", "TradingCosts", "optimise"]
