"""Next correlation and stability of every engine, on the five panels.

    python benchmarks/peers.py [DATES]

DATES month ends are scored on each panel, evenly spaced; 4 by default. Every engine gets the same stocks. It is
run as it is meant to be, and also on the two years that `peers` gets, and its better score is shown.
"""

import sys
from itertools import pairwise

import numpy as np
import pandas as pd
from common import DATA
from panels import PANELS, month_ends, panel, spread

import clustertrader as ct
from clustertrader.clustering import ENGINES, Peers, make_engine
from clustertrader.clustering.job import ClusterJob
from clustertrader.clustering.scores import HORIZON, next_correlation, stability
from clustertrader.market import Window

YEAR, TWO_YEARS = ct.Lookback(days=252), ct.Lookback(days=504)


def rivals(name, market, stocks):
    """Each row of the table, with the ways in which it is run."""
    count = Peers().count(stocks)
    engines = {spec: make_engine(spec) for spec in ENGINES.built_in if spec not in ("single", "random")}
    engines["peers, as many as sectors"] = Peers(k=market.sectors.nunique())
    for spec in ("sponge-sym", "pca-ward", "random"):
        engines[f"{spec}, as many as peers"] = make_engine(spec, k=count)
    ways = {}
    for row, engine in engines.items():
        lookbacks = (
            [TWO_YEARS] if row.startswith(("peers", "sectors", "random")) else [TWO_YEARS, engine.usual_lookback]
        )
        jobs = [ClusterJob(engine, lookback, engine.usual_residuals) for lookback in lookbacks]
        ways[row] = [lambda window, job=job: job(job.span(window), [0])[0] for job in jobs]
    if name == "sp500":
        table = pd.read_csv(DATA / "sp500/sectors.csv", index_col="ticker")
        codes = pd.factorize(table["sub_industry"].reindex(market.tickers))[0]
        ways["GICS sub-industries"] = [lambda window: np.where(window.stale, -1, codes[window.columns])]
    return ways


def score(label, before, now, future):
    earlier, labels = label(before), label(now)
    _, old, new = np.intersect1d(before.columns, now.columns, return_indices=True)
    return next_correlation(future, labels), stability(earlier[old], labels[new]), len(set(labels) - {-1})


def scores(name, dates):
    market = panel(name)
    rows = market.full_rows
    ends = [row for row in month_ends(market) if TWO_YEARS.rows(market, row) is not None and row <= rows[-HORIZON - 1]]
    found = {}
    for pair in spread(list(pairwise(ends[1:])), dates):
        before, now = (Window(market, row, TWO_YEARS, YEAR) for row in pair)
        future = Window(market, rows[rows.searchsorted(pair[1]) + HORIZON], YEAR).returns_of(now.columns, now.day)
        for row, ways in rivals(name, market, len(now.columns)).items():
            found.setdefault(row, []).append([score(label, before, now, future) for label in ways])
    # Dates by figures, for the way with the best mean next correlation.
    best = {row: max(np.swapaxes(values, 0, 1), key=lambda way: way[:, 0].mean()) for row, values in found.items()}
    runner_up = np.max([figures[:, 0] for row, figures in best.items() if not row.startswith("peers")], axis=0)
    table = {row: "{:.3f} / {:.2f} / {:.0f}".format(*figures.mean(axis=0)) for row, figures in best.items()}
    return table | {"dates on which peers is first": f"{(best['peers'][:, 0] > runner_up).sum()} of {len(runner_up)}"}


if __name__ == "__main__":
    dates = int(sys.argv[1]) if len(sys.argv) > 1 else 4
    print(f"Next correlation / stability / clusters, on {dates} dates")
    print(pd.DataFrame({name: scores(name, dates) for name in PANELS}).fillna("").to_string())
