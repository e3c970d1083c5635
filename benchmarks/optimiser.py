"""The optimiser beside Clarabel and OSQP, and a backtest beside cvxportfolio's.

Arguments choose among the parts: solvers, backtests, widest.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import DATA, command, real_market, show, timed

import clustertrader as ct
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


def peer_days(close, days):
    """Seconds for cvxportfolio's last `days`: 30 factors, the same costs, limits and kind of forecast."""
    import cvxportfolio as cvx

    returns = close.pct_change().shift(-1).iloc[:-1]
    past = close.pct_change()
    forecast = -past.ewm(halflife=5).mean() / past.rolling(252).std()
    forecast = 0.0036 * past.rolling(252).std() * forecast.div(forecast.std(axis=1), axis=0)
    data = cvx.UserProvidedMarketData(returns.assign(USDOLLAR=0.0), cash_key="USDOLLAR", min_history=pd.Timedelta(0))
    costs = [cvx.TransactionCost(a=5e-4), cvx.HoldingCost(short_fees=0.5)]
    objective = cvx.ReturnsForecast(forecast.iloc[252:]) - 20 * cvx.FactorModelCovariance(num_factors=30)
    objective -= cvx.TransactionCost(a=5e-5) + cvx.HoldingCost(short_fees=0.5)
    limits = [cvx.DollarNeutral(), cvx.LeverageLimit(2), cvx.MaxWeights(0.05), cvx.MinWeights(-0.05)]
    policy = cvx.SinglePeriodOptimization(objective, limits)
    with tempfile.TemporaryDirectory() as folder:
        simulator = cvx.MarketSimulator(market_data=data, costs=costs, base_location=folder)
        seconds, result = timed(lambda: simulator.backtest(policy, start_time=returns.index[-days]))
    assert result.leverage.iloc[-1] > 0.5
    return seconds


def backtests():
    close = real_market("statarb").close
    market = ct.Market(close)
    seconds, result = timed(lambda: ct.backtest("cluster-neutral", market, jobs=1), repeats=2)
    peer_days(close.iloc[-300:], 3)  # imports
    rows = {"cluster-neutral": seconds / len(result.weights), "cvxportfolio": peer_days(close, 150) / 150}
    show(f"A day of a whole backtest on statarb's {close.shape[1]} stocks, fits included, on one core", rows)


def widest():
    tables = {"--prices=": "close", "--opens=": "open", "--field=traded_value=": "traded_value"}
    files = [f"{option}{DATA / 'us-wide' / name}.parquet" for option, name in tables.items()]
    seconds, peak = command("backtest", "cluster-neutral", *files, "--no-report", memory=True)
    print(f"\ncluster-neutral on all of us-wide, the whole command: {seconds:.0f} s, {peak:.2f} GB")


if __name__ == "__main__":
    parts = {"solvers": solvers, "backtests": backtests, "widest": widest}
    for name in sys.argv[1:] or parts:
        parts[name]()
