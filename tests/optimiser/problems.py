"""Random portfolio problems, and the same problems stated in cvxpy."""

import numpy as np

from clustertrader.optimiser import Constraints, Problem, TradingCosts
from clustertrader.risk import FactorRisk


def random_risk(random, stocks, factors, sizes):
    volatility = random.uniform(0.01, 0.04, stocks)
    loadings = random.normal(0, 0.15, (stocks, factors))
    loadings[:, :1] += 0.5
    # Partitions of the same stocks mostly agree on which are near each other.
    places = (random.random(stocks) + random.normal(0, 4 / stocks, (len(sizes), stocks))) % 1
    labels = (places * np.ceil(stocks / np.array(sizes))[:, None]).astype(int)
    within = random.uniform(0, 0.4, labels.shape) * volatility
    return FactorRisk(loadings * volatility[:, None], labels, within, random.uniform(0.2, 0.8, stocks) * volatility**2)


def random_problem(seed):
    """Each cost and limit is there about half of the time, so many of these have no solution."""
    random = np.random.default_rng(seed)
    stocks = int(random.choice([2, 7, 30, 80]))

    def maybe(value, otherwise):
        return value if random.random() < 0.5 else otherwise

    def uniform(most):
        return random.uniform(0, most, stocks)

    def band(middle):
        width = maybe(0.05, 0)
        return maybe((middle - width, middle + width), (-np.inf, np.inf))

    net = random.choice([0.0, 1.0])
    held = random.normal(net, 2, stocks) / stocks * (random.random(stocks) < 0.8)
    return Problem(
        risk=random_risk(random, stocks, random.choice([0, 1, 5]), [12, 5, 8][: random.integers(4)]),
        expected=random.normal(0, 1e-4, stocks) * random.choice([0, 1, 10]),
        risk_aversion=10 ** random.uniform(-0.5, 2.5),
        holdings=maybe(held, 0.0),
        costs=TradingCosts(*(maybe(uniform(most), 0.0) for most in (2e-4, 3e-4, 2e-3, 5e-5))),
        constraints=Constraints(
            lower=maybe(-uniform(6 / stocks) * (random.random(stocks) < 0.8), maybe(0.0, -np.inf)),
            upper=maybe(3 / stocks, np.inf),
            net=band(net),
            gross=maybe(random.uniform(0.9, 2), np.inf),
            betas=random.normal(1, 0.4, stocks),
            beta=band(0.8 * net),
            turnover=maybe(random.uniform(0.05, 2), np.inf),
            max_trade=maybe(uniform(8 / stocks) * (random.random(stocks) < 0.95), np.inf),
        ),
    )


def in_cvxpy(problem):
    """The cvxpy problem, whose objective is in basis points, and its variable."""
    import cvxpy as cp
    from scipy.sparse import csr_array

    risk, limits, each = problem.risk, problem.constraints, problem.along_stocks
    weights = cp.Variable(len(risk.specific))
    trades = weights - each(problem.holdings)
    variance = risk.specific @ cp.square(weights)
    if risk.exposures.size:
        variance += cp.sum_squares(csr_array(risk.exposures.T) @ weights)
    buy, sell, impact, borrow = map(each, problem.costs)
    costs = buy @ cp.pos(trades) + sell @ cp.neg(trades) + borrow @ cp.neg(weights)
    if impact.any():
        costs += impact @ cp.power(cp.abs(trades), 1.5)
    rules = []
    for value, most in [(weights, limits.upper), (-weights, -limits.lower), (cp.abs(trades), limits.max_trade)]:
        if np.isfinite(most).all():
            rules.append(value <= most)
    for value, (least, most) in [(cp.sum(weights), limits.net), (each(limits.betas) @ weights, limits.beta)]:
        if np.isfinite(most):
            rules += [value == most] if least == most else [value >= least, value <= most]
    for value, most in [(weights, limits.gross), (trades, limits.turnover)]:
        if np.isfinite(most):
            rules.append(cp.norm1(value) <= most)
    utility = each(problem.expected) @ weights - problem.risk_aversion / 2 * variance - costs
    return cp.Problem(cp.Maximize(1e4 * utility), rules), weights
