"""The main strategies, plugin paths and commands, on synthetic markets of several sizes.

python scale.py               # the table
python scale.py 5000x25       # other columns, as stocks x years; this one takes about an hour
python scale.py limits        # start-up and memory
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import backtrader as bt
import pandas as pd
from common import command, timed

import clustertrader as ct
from clustertrader.execution.panel import PanelBroker, PanelFeed

SIZES = ["50x1", "500x10", "5000x1"]
WARM_UP_YEARS = 1.05
STRATEGIES = ["equal-weight", "statarb", "dynmsa-bottom:size=25", "min-variance", "cluster-neutral"]


def market_of(size):
    stocks, years = map(int, size.split("x"))
    return ct.synthetic_market(stocks, years + WARM_UP_YEARS)


def save(market, folder):
    market.close.to_parquet(Path(folder, "close.parquet"))
    market.sectors.rename_axis("ticker").to_csv(Path(folder, "sectors.csv"))
    return ["--prices", Path(folder, "close.parquet"), "--sectors", Path(folder, "sectors.csv")]


def backtest(spec, market, **settings):
    return ct.backtest(spec, market, **settings).metrics


def in_cerebro(market, strategy, panel=False, **parameters):
    cerebro = bt.Cerebro(stdstats=False)
    if panel:
        cerebro.broker = PanelBroker()
        cerebro.adddata(PanelFeed(dataname=market))
    else:
        ct.add_feeds(cerebro, market)
    cerebro.addstrategy(strategy, **parameters)
    cerebro.run()


def calls(market):
    for spec in STRATEGIES:
        yield f"ct.backtest {spec.partition(':')[0]}", partial(backtest, spec, market)
    last_years = market.rows(round(252 * WARM_UP_YEARS), len(market.days))
    yield "Own Cerebro, panel feed", partial(in_cerebro, last_years, ct.strategies.EqualWeight, panel=True)
    if market.close_values.size < 10**7:  # beyond, backtrader would keep over a million orders in memory
        yield "Own Cerebro, a feed per stock", partial(in_cerebro, last_years, ct.strategies.EqualWeight)


def commands(market, folder):
    data, account = save(market, folder), ["--account", Path(folder, "paper.db")]
    for line in ("check", "backtest cluster-neutral", "clusters peers"):
        yield line, [*line.split(), *data]
    for name, date in (("paper run, first day", market.dates[-2]), ("paper run, next day", market.dates[-1])):
        yield name, ["paper", "run", "cluster-neutral", *account, "--as-of", f"{date:%Y-%m-%d}", *data]


def column(size):
    market = market_of(size)
    for name, call in calls(market):
        yield name, timed(call)[0]
    with tempfile.TemporaryDirectory() as folder:
        for name, arguments in commands(market, folder):
            yield name, command(*arguments)


def table(sizes):
    for _, call in calls(market_of("50x1")):
        call()  # imports, which the commands' rows show
    seconds = {size: {} for size in sizes}
    for size in sizes:
        for name, taken in column(size):
            seconds[size][name] = taken
            print(f"{size} {name}: {taken:.3g}", file=sys.stderr, flush=True)
    print(pd.DataFrame(seconds).to_string(float_format="{:.3g}".format))


def limits():
    print(f"--help: {min(command('--help') for _ in range(5)):.2f} s; demo: {command('demo'):.1f} s")
    in_cerebro(ct.synthetic_market(20, 0.2), ct.strategies.EqualWeight)  # imports
    markets = ct.synthetic_market(500, 1), ct.synthetic_market(5000, 1)
    small, large = (timed(partial(in_cerebro, market, ct.strategies.EqualWeight))[0] for market in markets)
    print(f"A Cerebro holding 5,000 stocks, over 500: {large:.1f} s / {small:.2f} s = {large / small:.1f}x", flush=True)
    for size in ("500x10", "5000x1"):
        with tempfile.TemporaryDirectory() as folder:
            peak = command("backtest", "cluster-neutral", *save(market_of(size), folder), "--no-report", memory=True)[1]
        print(f"cluster-neutral, {size}: {peak:.2f} GB with its worker", flush=True)


if __name__ == "__main__":
    if sys.argv[1:] == ["limits"]:
        limits()
    else:
        table(sys.argv[1:] or SIZES)
