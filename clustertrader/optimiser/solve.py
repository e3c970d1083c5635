"""From a problem to its best weights."""

from typing import NamedTuple

import numpy as np

from clustertrader.errors import InputError
from clustertrader.optimiser.dual import ACCEPTABLE_ERROR, TOLERANCE, DualNewton
from clustertrader.optimiser.problem import Problem
from clustertrader.optimiser.region import Region, conflict

USUAL_STEPS, MOST_STEPS = 50, 500
SUSPECT_PRICE = 1e4


class Solution(NamedTuple):
    weights: np.ndarray
    missed: list[str]
    """The limits that could not be met. Empty unless `strict=False`."""


def optimise(problem: Problem, *, strict: bool = True) -> Solution:
    """The weights, of shape (stocks,), that solve `problem`. They depend on nothing else.

    Limits that cannot all be met raise an `InputError` that names them. With `strict=False` the weights are the best of
    those that come nearest: the participation limit always holds, and beta, net exposure, gross exposure, turnover and
    the names' bounds give way in that order.

    Examples
    --------
    >>> from clustertrader.risk import FactorRisk
    >>> risk = FactorRisk(np.zeros((2, 0)), np.zeros((0, 2), int), np.zeros((0, 2)), specific=np.array([1.0, 3.0]))
    >>> from clustertrader.optimiser import Constraints
    >>> optimise(Problem(risk=risk, constraints=Constraints(net=(1, 1)))).weights
    array([0.75, 0.25])
    """
    _check(problem)
    region = Region.of(problem)
    found = DualNewton(problem, region).solve(USUAL_STEPS, SUSPECT_PRICE)
    if found.error > TOLERANCE:
        found = DualNewton(problem, region.widened()).solve(MOST_STEPS)
    if not found.error <= ACCEPTABLE_ERROR:
        raise InputError(
            "The optimiser did not converge: risk is negligible beside the expected returns or costs. "
            "Raise `risk_aversion=`."
        )
    missed = region.missed(found.weights)
    if strict and missed and (names := conflict(problem)):
        raise InputError(f"No portfolio of these {len(region.holdings)} stocks meets the limits on {_listed(names)}.")
    return Solution(found.weights, missed)


def _listed(names: list[str]) -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]} together"


def _check(problem: Problem) -> None:
    risk, limits = problem.risk, problem.constraints
    if not (len(risk.specific) and risk.specific.min() > 0 and problem.risk_aversion > 0):
        raise InputError("The optimiser needs stocks, with specific variances and a `risk_aversion=` above zero.")
    least_cost = np.minimum(np.minimum(*problem.costs[:2]), np.minimum(*problem.costs[2:]))
    if not (np.minimum(least_cost, limits.max_trade) >= 0).all():
        raise InputError("The optimiser's costs and largest trades must be numbers of at least zero.")
    numbers = risk.specific + problem.expected + problem.holdings + limits.betas
    if not np.isfinite(numbers.sum() + risk.common.sum() + risk.loadings.sum()):
        raise InputError("The optimiser's expected returns, holdings, betas and risk model must be finite.")
    ordered = limits.net[0] <= limits.net[1] and limits.beta[0] <= limits.beta[1]
    if not (ordered and np.less_equal(limits.lower, limits.upper).all()):
        raise InputError("A lower bound on net exposure, beta or a name's weight is above its upper bound.")
