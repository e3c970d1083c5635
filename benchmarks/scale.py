"""Every engine, call, plugin path and command, on synthetic markets.

python scale.py [engines] [paths] [cerebro] [memory]
"""

import sys
import tempfile
from pathlib import Path

import backtrader as bt
import pandas as pd
from common import command, timed

import clustertrader as ct
from clustertrader.clustering import ENGINES, make_engine
from clustertrader.clustering.clusterer import Clusterer

SIZES = [(50, 1), (50, 25), (500, 1), (500, 25), (5000, 1)]
WARM_UP_YEARS = 0.3


def engines():
    """Milliseconds for one date of 60 days' CAPM residuals, on one core."""
    table, lookback = {}, ct.Lookback(days=60)
    for stocks in (50, 500, 5000):
        market = ct.synthetic_market(stocks, 1)
        for name in ENGINES.built_in:
            clusterer = Clusterer(make_engine(name), lookback, "capm")
            rows = [100] if name in ("dynmsa", "leiden") and stocks > 500 else range(100, 125, 5)
            if stocks == 50:
                clusterer.labels(ct.Window(market, 99, lookback), [0])  # imports
            seconds = [
                timed(lambda r=row, c=clusterer, m=market: c.labels(ct.Window(m, r, lookback), [0]))[0] for row in rows
            ]
            table.setdefault(name, {})[stocks] = 1000 * pd.Series(seconds).median()
    print(pd.DataFrame(table).T.round(1).to_string(), flush=True)


def save(market, folder):
    market.close.to_parquet(Path(folder, "close.parquet"))
    market.sectors.rename_axis("ticker").to_csv(Path(folder, "sectors.csv"))
    return ["--prices", Path(folder, "close.parquet"), "--sectors", Path(folder, "sectors.csv")]


def in_cerebro(market):
    cerebro = bt.Cerebro(stdstats=False)
    ct.add_feeds(cerebro, market)
    cerebro.addstrategy(ct.strategies.EqualWeight)
    cerebro.run()


def one_size(stocks, years):
    market, seconds = ct.synthetic_market(stocks, years + WARM_UP_YEARS), {}
    monthly = "lookback_months=3"
    for spec in (
        "equal-weight",
        "contrarian",
        "statarb",
        "statarb-cartea",
        "statarb-steady",
        f"cluster-risk:{monthly}",
    ):
        seconds[f"ct.backtest {spec.partition(':')[0]}"] = timed(lambda s=spec: ct.backtest(s, market).metrics)[0]
    seconds["ct.backtest dynmsa-bottom"] = timed(lambda: ct.backtest(f"dynmsa-bottom:{monthly},size=25", market))[0]
    with tempfile.TemporaryDirectory() as folder:
        data = save(market, folder)
        for line in (
            "check",
            "weights statarb",
            "backtest statarb",
            "compare statarb --seeds 2 --no-report",
            "sweep statarb --grid signal_days=5,20,60",
            "clusters sponge-sym --lookback-months 3",
            "states",
            f"paper run statarb --account a.db --as-of {market.dates[-1]:%Y-%m-%d}",
        ):
            seconds[line.partition(" --")[0]] = command(*line.split(), *data)
    return seconds


def paths():
    """Seconds, by stocks x years."""
    table = {}
    for stocks, years in SIZES:
        table[f"{stocks} x {years}"] = one_size(stocks, years)
        print(f"{stocks} x {years} done", file=sys.stderr, flush=True)
    print(pd.DataFrame(table).round(2).to_string())
    print(f"--help: {min(command('--help') for _ in range(5)):.2f} s; demo: {command('demo'):.1f} s", flush=True)


def cerebro():
    """Seconds for EqualWeight in a user's Cerebro, with a feed per stock."""
    for stocks, years in SIZES:
        market = ct.synthetic_market(stocks, years + WARM_UP_YEARS)
        print(f"own Cerebro, {stocks} x {years}: {timed(lambda m=market: in_cerebro(m))[0]:.2f} s", flush=True)


def memory():
    for stocks, years in ((500, 1), (500, 25), (5000, 1)):
        with tempfile.TemporaryDirectory() as folder:
            data = save(ct.synthetic_market(stocks, years + WARM_UP_YEARS), folder)
            seconds, peak = command("backtest", "statarb", *data, "--no-report", memory=True)
        print(f"statarb, {stocks} x {years}: {seconds:.1f} s, {peak:.2f} GB with its worker", flush=True)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["engines", "paths", "cerebro", "memory"]:
        {"engines": engines, "paths": paths, "cerebro": cerebro, "memory": memory}[part]()
