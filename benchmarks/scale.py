"""Every strategy, engine, plugin path and command, on synthetic markets from 50 stocks x 1 year to 5,000 x 25.

python scale.py               # the table, which takes over an hour
python scale.py 50x1 500x25   # some of its columns
python scale.py limits        # start-up, a day's cost by size, and memory
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import backtrader as bt
import pandas as pd
from common import command, timed

import clustertrader as ct
from clustertrader.clustering import ENGINES
from clustertrader.execution.panel import PanelBroker, PanelFeed

SIZES = ["50x1", "50x25", "500x1", "500x25", "5000x1", "5000x25"]
WARM_UP_YEARS = 0.3
MONTHLY = "lookback_months=3"
STRATEGIES = ["equal-weight", "contrarian", "statarb", "statarb-cartea", "statarb-steady", f"cluster-risk:{MONTHLY}"]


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
    selection = f"dynmsa-bottom:{MONTHLY},size=25,engine="
    for engine in ENGINES.built_in:
        yield f"dynmsa-bottom on {engine}", partial(backtest, selection + engine, market)
    yield "broker=backtrader", partial(backtest, selection + "sectors", market, broker="backtrader")
    few = partial(in_cerebro, market, ct.strategies.DynMSA, engine="sectors", lookback_months=3, size=25)
    yield "Own Cerebro, panel feed", partial(few, panel=True)
    yield "Own Cerebro, a feed per stock", partial(few, sectors=market.sectors)
    if market.close_values.size < 10**7:  # beyond, backtrader would keep over a million orders in memory
        yield "The same, holding every stock", partial(in_cerebro, market, ct.strategies.EqualWeight)


def commands(market, folder):
    data, account = save(market, folder), ["--account", Path(folder, "paper.db")]
    for line in (
        "check",
        "weights statarb",
        "backtest statarb",
        "compare statarb --seeds 2 --no-report",
        "sweep statarb --grid signal_days=5,20,60",
        "clusters sponge-sym --lookback-months 3",
        "states",
    ):
        yield line.partition(" --")[0], [*line.split(), *data]
    for name, date in (("paper run, first day", market.dates[-2]), ("paper run, next day", market.dates[-1])):
        yield name, ["paper", "run", "statarb", *account, "--as-of", f"{date:%Y-%m-%d}", *data]
    yield "paper status", ["paper", "status", *account]
    yield "paper report", ["paper", "report", *account]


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
    small, large = (timed(partial(backtest, "statarb", market_of(size), jobs=1), 2)[0] for size in ("500x1", "5000x1"))
    print(f"A day of statarb on one core, 5,000 stocks over 500: {large / small:.0f}x", flush=True)
    for size in ("500x1", "500x25", "5000x1"):
        with tempfile.TemporaryDirectory() as folder:
            peak = command("backtest", "statarb", *save(market_of(size), folder), "--no-report", memory=True)[1]
        print(f"statarb, {size}: {peak:.2f} GB with its worker", flush=True)


if __name__ == "__main__":
    if sys.argv[1:] == ["limits"]:
        limits()
    else:
        table(sys.argv[1:] or SIZES)
