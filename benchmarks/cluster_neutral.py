"""The tables on cluster-neutral in docs/results.md. All of them take about ten minutes.

Arguments choose among the parts: flat, statarb, clusters, local, survivors, shorts.
"""

import sys
from functools import cache

import numpy as np
import pandas as pd
import panels
from common import DATA, real_market
from panels import PANELS, TOP

import clustertrader as ct

panel = cache(panels.panel)

FLAT = {"impact": 0, "max_participation": None}
LOCAL = {
    "sp500": {"cash": 1e7, "cost_bps": 3},
    "delisted": {"cash": 1e7, "cost_bps": 3},
    "nikkei225": {"cash": 1e9, "cost_bps": 7, "borrow_bps": 115},
    "us-wide": {"cash": 1e7, "cost_bps": 6, "borrow_bps": 100},
    "india": {"cash": 1e8, "cost_bps": 18, "borrow_bps": 500},
}
"""Assumed half spreads, commissions and taxes, and lending fees. Impact is the default, where traded value is known."""


@cache
def flat_run(name):
    return ct.backtest("cluster-neutral", panel(name), jobs=1, **FLAT)


def sharpe(returns):
    return returns.mean() / returns.std() * 252**0.5


def figures(result):
    net, half = result.returns["net"], len(result.returns) // 2
    return {
        "gross Sharpe": result.figures["gross"]["sharpe"],
        "net Sharpe": result.figures["net"]["sharpe"],
        "first half": sharpe(net.iloc[:half]),
        "second half": sharpe(net.iloc[half:]),
        "standard error": (252 / len(net)) ** 0.5,
        "net return": result.figures["net"]["cagr"],
        "volatility": result.figures["net"]["volatility"],
        "traded a day": result.statement.daily["traded"].mean(),
        "gross exposure": result.weights.abs().sum(axis=1).mean(),
    }


def table(title, results):
    rows = pd.DataFrame({name: figures(result) for name, result in results}).T
    if list(rows.index) == list(PANELS):
        rows.loc["mean"] = rows.mean()
    print(f"\n{title}\n{rows.round(3).to_string()}", flush=True)


def flat():
    table("At a flat 5 bp", ((name, flat_run(name)) for name in PANELS))
    for name in PANELS:
        dates = flat_run(name).returns.index
        print(f"{name}: {dates[0]:%Y-%m} to {dates[-1]:%Y-%m}, halved in {dates[len(dates) // 2]:%Y-%m}")


def over_the_same_period(spec):
    for name in PANELS:
        yield name, ct.backtest(spec, panel(name), jobs=1, start=flat_run(name).weights.index[0], **FLAT)


def statarb():
    table("statarb at a flat 5 bp", over_the_same_period("statarb"))


def clusters():
    table("Without clusters in the risk model, at a flat 5 bp", over_the_same_period("cluster-neutral:engine=single"))


def local():
    results = {name: ct.backtest("cluster-neutral", panel(name), jobs=1, **LOCAL[name]) for name in PANELS}
    table("With impact and local costs", results.items())
    for name, result in results.items():
        if result.capacity is not None:
            print(
                f"\nCapacity on {name}\n{result.capacity.round(3).to_string()}\n{result.capacity_limits.sentence}",
                flush=True,
            )


def survivors():
    whole = panel("delisted")
    alive = whole.tickers[whole.close.iloc[-5:].notna().any()]
    traded = {"traded_value": whole.field("traded_value")[alive]}
    markets = {
        "sp500 without membership": real_market("sp500", fields={"traded_value": DATA / "sp500/traded_value.parquet"}),
        "delisted, survivors only": ct.Market(whole.close[alive], whole.open[alive], fields=traded),
    }
    runs = ((name, ct.backtest("cluster-neutral", market, jobs=1, **FLAT)) for name, market in markets.items())
    table("On survivors' lists, at a flat 5 bp", runs)


def shorts():
    def only_the_most_traded(name, count):
        traded = pd.read_parquet(DATA / name / "traded_value.parquet")
        ranks = traded.rolling(63, min_periods=1).mean().rank(axis=1, ascending=False)
        fields = {"traded_value": traded, "borrow_bps": (ranks * 0 + 50).where(ranks <= count, np.inf)}
        market = real_market(name, fields=fields, top=TOP[name])
        return f"{name}, {count} shortable", ct.backtest("cluster-neutral", market, jobs=1, **FLAT)

    runs = (only_the_most_traded(*each) for each in [("us-wide", 500), ("india", 150)])
    table("Where only the most traded stocks can be sold short, at a flat 5 bp", runs)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (flat, statarb, clusters, local, survivors, shorts)}
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()
