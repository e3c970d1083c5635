"""Expected return less risk less costs, from today's holdings, under limits."""

from clustertrader.optimiser.problem import Constraints, Problem, TradingCosts
from clustertrader.optimiser.solve import Solution, optimise

__all__ = ["Constraints", "Problem", "Solution", "TradingCosts", "optimise"]
