"""The optimiser beside Clarabel and OSQP on one day's problem, as the stocks grow."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from common import timed

from clustertrader.optimiser import Constraints, Problem, TradingCosts, optimise

sys.path.append(str(Path(__file__).resolve().parents[1]))
from tests.optimiser.problems import in_cvxpy, random_risk


def a_days_problem(stocks, impact):
    """A dollar-neutral book after ten days of slowly changing forecasts, with ten factors and two partitions."""
    random = np.random.default_rng(0)
    problem = Problem(
        risk=random_risk(random, stocks, 10, [12, 5]),
        expected=random.normal(0, 7e-5, stocks),
        risk_aversion=stocks / 15,
        costs=TradingCosts(5e-5, 5e-5, impact, 2e-5),
        constraints=Constraints(lower=-0.03, upper=0.03, net=(0, 0), gross=2),
    )
    for _ in range(10):
        expected = 0.9 * problem.expected + random.normal(0, 3e-5, stocks)
        problem = problem._replace(holdings=optimise(problem).weights, expected=expected)
    return problem


def solvers():
    rows = {}
    for stocks in (250, 500, 1000, 2000, 3121):
        for impact in (0.0, 3e-4):
            problem = a_days_problem(stocks, impact)
            seconds, ours = timed(lambda problem=problem: optimise(problem).weights, repeats=10)
            row = rows[stocks, "yes" if impact else "no"] = {"ours, ms": 1e3 * seconds}
            row["per stock, us"] = 1e6 * seconds / stocks
            for solver in ["CLARABEL"] if impact else ["CLARABEL", "OSQP"]:  # OSQP cannot take a power of 3/2
                reference, weights = in_cvxpy(problem)
                reference.solve(solver)
                row[f"{solver} / ours"] = reference.solver_stats.solve_time / seconds
                row[f"{solver} gap"] = np.abs(weights.value - ours).max()
    table = pd.DataFrame(rows).T.rename_axis(["stocks", "impact"])
    print("One problem. The solvers' own time, without cvxpy's; a gap is the largest difference in a weight.")
    print(table.to_string(float_format="{:.3g}".format, na_rep=""), flush=True)


if __name__ == "__main__":
    solvers()
