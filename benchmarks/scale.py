"""The main strategies, plugin paths and commands, on real and synthetic markets of several sizes.

python scale.py               # the table
python scale.py 5000x25       # other columns, as stocks x years; this one takes about 20 minutes
python scale.py limits        # start-up and memory
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import backtrader as bt
import numpy as np
import pandas as pd
from common import DATA, command, real_market, timed

import clustertrader as ct
from clustertrader.execution.panel import PanelBroker, PanelFeed

SIZES = ["20-of-us-wide", "us-wide", "500x10", "5000x1"]
WARM_UP_YEARS = 1.05
STRATEGIES = ["equal-weight", "statarb", "dynmsa-bottom:size=10", "min-variance", "cluster-neutral"]


def market_of(size):
    """A made-up market, as "500x10"; a real panel, as "us-wide"; or some of its stocks, as "20-of-us-wide"."""
    if size[-1].isdigit() and "x" in size:
        return made_up(*map(int, size.split("x")))
    stocks, _, name = size.rpartition("-of-")
    whole = real_market(name, fields={"traded_value": DATA / name / "traded_value.parquet"})
    if not stocks:
        return whole
    close = whole.close.sample(int(stocks), axis=1, random_state=0)
    traded = whole.field("traded_value")[close.columns]
    return ct.Market(close, whole.open[close.columns], whole.sectors, fields={"traded_value": traded})


def made_up(stocks, years):
    """With opens, listings and delistings, membership, traded value, and one close in 2,000 missing."""
    clean, random = ct.synthetic_market(stocks, years + WARM_UP_YEARS), np.random.default_rng(0)
    close = clean.close.mask(random.random(clean.close.shape) < 1 / 2000)
    traded = close.notna() * random.lognormal(16, 1.5, stocks) * random.lognormal(0, 0.4, close.shape)
    return ct.Market(close, clean.open, clean.sectors, clean.membership, fields={"traded_value": traded})


def save(market, folder):
    """The options that read `market` back."""
    tables = {"--prices=": market.close, "--opens=": market.open, "--field=traded_value=": market.field("traded_value")}
    files = {option: Path(folder, f"{number}.parquet") for number, option in enumerate(tables)}
    for option, table in tables.items():
        table.to_parquet(files[option])
    files["--sectors="] = Path(folder, "sectors.csv")
    market.sectors.rename_axis("ticker").to_csv(files["--sectors="])
    if market.membership is not None:
        files["--membership="] = Path(folder, "membership.csv")
        market.membership.to_csv(files["--membership="], index=False)
    return [f"{option}{path}" for option, path in files.items()]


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
    for line in ("check", "backtest min-variance", "backtest cluster-neutral", "clusters peers"):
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
