import warnings

import numpy as np
import pytest

from clustertrader import InputError
from clustertrader.optimiser import Constraints, Problem, TradingCosts, optimise
from clustertrader.risk import FactorRisk
from tests.optimiser.problems import in_cvxpy, random_problem, random_risk


def independent(*variances):
    stocks = len(variances)
    return FactorRisk(
        np.zeros((stocks, 0)), np.zeros((0, stocks), int), np.zeros((0, stocks)), np.array(variances, float)
    )


@pytest.mark.parametrize("first", [0, 40, 80])
def test_solutions_and_infeasibility_match_cvxpy(first):
    solved = 0
    for seed in range(first, first + 40):
        problem = random_problem(seed)
        reference, variable = in_cvxpy(problem)
        with warnings.catch_warnings(action="ignore"):  # it cannot always reach so tight a tolerance
            reference.solve("CLARABEL", tol_gap_abs=1e-11, tol_gap_rel=1e-11, tol_feas=1e-11)
        ours = optimise(problem, strict=False)
        assert bool(ours.missed) == reference.status.startswith("infeasible"), seed
        if not ours.missed:
            solved += 1
            np.testing.assert_allclose(ours.weights, variable.value, atol=2e-5, rtol=1e-4, err_msg=str(seed))
            variable.value = ours.weights
            assert reference.objective.value >= reference.solution.opt_val - 1e-6, seed
            assert all(np.max(rule.violation()) < 1e-10 for rule in reference.constraints), seed
    assert 20 < solved < 40


def test_minimum_variance_matches_the_dense_formula():
    risk = random_risk(np.random.default_rng(0), 200, 10, [12, 5])
    expected = np.linalg.solve(risk.covariance(), np.ones(200))
    found = optimise(Problem(risk=risk, constraints=Constraints(net=(1, 1)))).weights
    np.testing.assert_allclose(found, expected / expected.sum(), atol=1e-11)


def test_each_cost_by_hand():
    costs = TradingCosts(buy=1.0, sell=2.0, impact=np.array([0, 0, 0, 2.0, 0, 0]), borrow=1.5)
    expected, held = np.array([4, 1, 0.5, 11, -6, -3.0]), np.array([0, 5, 1, 0, 0, 1.0])
    found = optimise(Problem(risk=independent(*[1] * 6), expected=expected, holdings=held, costs=costs)).weights
    # Bought to 4 - 1; sold to 1 + 2; left; 11 - 1 = w + 3 sqrt(w); shorted to -6 + 2 + 1.5; closed but not shorted.
    np.testing.assert_allclose(found, [3, 3, 1, 4, -2.5, 0])
    assert found[2] == 1 and found[5] == 0


def test_rounding_in_the_holdings_does_not_move_the_solution():
    for seed in range(150):
        problem = random_problem(seed)
        nudged = problem._replace(holdings=problem.holdings * (1 + 1e-15))
        first, second = (optimise(each, strict=False).weights for each in (problem, nudged))
        np.testing.assert_allclose(first, second, atol=1e-9, rtol=1e-9, err_msg=str(seed))
        assert (optimise(problem, strict=False).weights == first).all()


@pytest.mark.parametrize(
    ("limits", "named"),
    [
        (Constraints(lower=0, upper=0.2, net=(1, 1), gross=2, turnover=3), "weight per name and net exposure"),
        (Constraints(upper=0.9, net=(1, 1), gross=0.5), "net exposure and gross exposure"),
        (Constraints(net=(1, 1), beta=(0, 0), max_trade=2), "net exposure and beta"),
        (Constraints(net=(1, 1), turnover=0.1, max_trade=0.5), "net exposure and turnover"),
        (Constraints(net=(1, 1), turnover=1, max_trade=0.1), "net exposure and participation"),
        (Constraints(upper=0.1, max_trade=0.1), "weight per name and participation"),
    ],
)
def test_a_conflict_is_named(limits, named):
    with pytest.raises(InputError, match=f"limits on {named} together"):
        optimise(Problem(risk=independent(1, 2, 3), holdings=np.array([0.3, 0, 0]), constraints=limits))


def test_out_of_reach_limits_are_approached():
    limits = Constraints(lower=0, upper=0.3, net=(1, 1), max_trade=np.array([0.1, 0.1, 0.0, 0.5]))
    problem = Problem(risk=independent(1, 1, 1, 1), holdings=np.array([0.45, 0, 0.1, 0]), constraints=limits)
    found = optimise(problem, strict=False)
    np.testing.assert_allclose(found.weights, [0.35, 0.1, 0.1, 0.3])
    assert found.missed == ["weight per name", "net exposure"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"expected": np.array([0, np.nan])}, "finite"),
        ({"risk": independent(1, 0)}, "specific variances"),
        ({"costs": TradingCosts(impact=np.array([0, np.nan]))}, "costs"),
        ({"constraints": Constraints(lower=1, upper=0)}, "above its upper"),
    ],
)
def test_bad_input_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        optimise(Problem(risk=independent(1, 1))._replace(**change))
