"""The cluster risk model beside other covariance estimators, and the strategy and steps that use it.

    python benchmarks/risk.py speed            # the default
    python benchmarks/risk.py estimators [MONTHS]
    python benchmarks/risk.py strategies

`estimators` uses up to MONTHS months a panel, evenly spaced; 60 by default. It and `strategies` take minutes.
"""

import sys
import warnings
from itertools import pairwise

import numpy as np
import pandas as pd
from common import DATA, command, real_market, show, timed
from panels import PANELS, month_ends, panel, spread

import clustertrader as ct
from clustertrader.market import Window
from clustertrader.parallel import one_thread

YEAR, TWO_YEARS = ct.Lookback(days=252), ct.Lookback(days=504)


def rival_estimators():
    """skfolio's strongest. Its OAS, exponential and geodesic estimators did worse in a trial on four months a panel."""
    from skfolio import moments

    return {
        "Ledoit-Wolf": moments.LedoitWolf(nearest=False),
        "ShrunkCovariance": moments.ShrunkCovariance(nearest=False),
        "GerberCovariance": moments.GerberCovariance(),
        "DenoiseCovariance": moments.DenoiseCovariance(),
    }


def least_variance_returns(market, months):
    """Each estimator's unconstrained book, made at a month's end on the same stocks and days, and held for a month."""
    ends = [row for row in month_ends(market) if TWO_YEARS.rows(market, row) is not None]
    ours = {"Ours without clusters": "single", "Ours with sectors": "sectors", "Ours": "peers"}
    rivals, returns = rival_estimators(), {}
    for row, following in spread(list(pairwise(ends)), months):
        # Other estimators take no gaps, so only stocks with both years are used.
        window = Window(market, row, TWO_YEARS)
        live = ~window.stale & ~window.spanning(YEAR).stale
        columns, past, ones = window.columns[live], window.return_values[:, live], np.ones(live.sum())
        future = np.nan_to_num(Window(market, following, YEAR).returns_of(columns, window.day))
        books = {name: np.linalg.solve(rival.fit(past).covariance_, ones) for name, rival in rivals.items()}
        books |= {name: ct.risk.RiskModel(spec).forecast(window, columns).solve(ones) for name, spec in ours.items()}
        for name, book in books.items():
            returns.setdefault(name, []).extend(future @ book / book.sum())
    return pd.DataFrame(returns)


def estimators(months=60):
    warnings.simplefilter("ignore")  # skfolio says so each time that it repairs a matrix
    table = pd.DataFrame({name: least_variance_returns(panel(name), int(months)).std() for name in PANELS})
    table *= 100 * 252**0.5
    table.loc["skfolio's best on each panel"] = table.loc[list(rival_estimators())].min()
    table["ours is lower by, %"] = 100 * (1 - table.loc["Ours"] / table).mean(axis=1)
    print(f"Realised volatility of the unconstrained minimum-variance book, %\n{table.round(2).to_string()}")


def strategies():
    def described(figures):
        return f"{figures['cagr']:.1%} / {figures['volatility']:.1%} / {figures['sharpe']:.2f}"

    table = {}
    for name in PANELS:
        market = panel(name)
        ours, neutral = ct.backtest("min-variance", market), ct.backtest("cluster-neutral", market)
        net, equal = ours.figures["net"], ours.figures["benchmark"]
        table[name] = {
            "from": f"{ours.weights.index[0]:%Y-%m}",
            "equal weight": described(equal),
            "min-variance": described(net),
            "the same without clusters": described(ct.backtest("min-variance:engine=single", market).figures["net"]),
            "less volatility than equal weight": f"{1 - net['volatility'] / equal['volatility']:.0%}",
            "realised over forecast: min-variance": f"{ours.risk_forecast.figures['ratio']:.2f}",
            "realised over forecast: cluster-neutral": f"{neutral.risk_forecast.figures['ratio']:.2f}",
            "equal weight at a target of 10%": "{volatility:.1%}".format(
                **ct.backtest("equal-weight", market, target_volatility=0.1).figures["net"]
            ),
        }
    print(f"Annual net return / volatility / net Sharpe ratio\n{pd.DataFrame(table).to_string()}")
    for settings in ({}, {"beta_neutral": True}, {"beta_neutral": True, "target_volatility": 0.05}):
        net = ct.backtest("statarb-steady", market, start=ours.weights.index[0], **settings).figures["net"]
        print(f"statarb-steady on {name} with {settings}: {described(net)}, beta {net['beta']:.2f}")


def speed():
    from skfolio.optimization import MeanRisk

    market = real_market("sp500")
    signal, last = ct.signals.MinVariance(), month_ends(market)[-1]
    returns = Window(market, last, TWO_YEARS).returns
    with one_thread():
        rows = {
            "clustertrader": timed(lambda: signal.weights(Window(market, last, YEAR)), 9)[0],
            "skfolio MeanRisk": timed(lambda: MeanRisk(max_weights=0.03).fit(returns), 3)[0],
        }
        show(f"One min-variance date, fit included, {returns.shape[1]} stocks", rows)
        close, rows = real_market("us-wide").close.iloc[-600:], {}
        for stocks in (375, 750, 1500, close.shape[1]):
            part = ct.Market(close.iloc[:, :stocks])
            last = month_ends(part)[-1]
            eligible = len(Window(part, last, YEAR).columns)
            rows[f"{eligible} stocks"] = timed(lambda m=part, r=last: signal.weights(Window(m, r, YEAR)), 3)[0]
        show("The same by the number of stocks", rows)
    prices = ["--prices", DATA / "us-wide/close.parquet", "--opens", DATA / "us-wide/open.parquet"]
    seconds, memory = command("backtest", "min-variance", *prices, memory=True)
    print(f"\nThe whole command on all of us-wide: {seconds:.0f} s, {memory:.2f} GB")


if __name__ == "__main__":
    part, *arguments = sys.argv[1:] or ["speed"]
    {"speed": speed, "estimators": estimators, "strategies": strategies}[part](*arguments)
