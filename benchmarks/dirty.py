"""Every strategy through all of us-wide and india on default settings, with its largest days traced to their stocks.

    python benchmarks/dirty.py [us-wide|india] [STRATEGY...]

A day is set by a stock that makes over half of its return. That stock's price is bad if, in the file as it came, it
moved by a factor over 1.4 and was back within five sessions, or did so with under twice its usual traded value; or
if it was traded at an open beyond both closes by a factor over 1.3. These tests look ahead, as screening cannot.
"""

import sys
import time

import numpy as np
import pandas as pd
from common import DATA, real_market

import clustertrader as ct
from clustertrader.signals import SIGNALS

PANELS = ("us-wide", "india")
DAYS = 10
SHOWN = 3


def verdict(close, values, date, fills):
    """On one stock's move up to `date`, over up to four sessions since a held close is booked late."""
    close = close[values.reindex(close.index) != 0].dropna()
    row = close.index.searchsorted(date, side="right") - 1
    for at in range(row, max(row - 4, 0), -1):
        move = np.log(close.iloc[at] / close.iloc[at - 1])
        if abs(move) > np.log(1.4):
            usual = values[: close.index[at - 1]].tail(20).median()
            surge = values[close.index[at]] / max(np.exp(move), 1) / max(usual, 1)
            is_undone = (np.abs(np.log(close.iloc[at : at + 6] / close.iloc[at - 1])) < 0.1).any()
            kind = "BAD, undone" if is_undone else "BAD, no trading" if surge < 2 else "real"
            return f"{np.expm1(move):+.0%} on {surge:.1f}x the usual trading: {kind}"
    ends = close.iloc[max(row - 1, 0) : row + 1]
    if not fills.between(ends.min() / 1.3, ends.max() * 1.3).all():
        return "BAD, stray open"
    return f"{ends.iloc[-1] / ends.iloc[0] - 1:+.0%}: real"


def trace(result, close, values):
    """The run's largest days, and the stock that did most in each."""
    net, statement, trades = result.returns["net"], result.statement, result.trades
    columns = np.arange(len(statement.tickers))
    for date in net.abs().nlargest(DAYS).index:
        day = np.datetime64(date, "D").astype(int)
        effects = np.nan_to_num(statement.effects(np.full(len(columns), day), columns))
        column = (effects * np.sign(net[date])).argmax()
        ticker = statement.tickers[column]
        fills = trades["price"][(trades["date"] == date) & (trades["ticker"] == ticker) & (trades["kind"] == "trade")]
        yield date, net[date], ticker, effects[column], verdict(close[ticker], values[ticker], date, fills)


def main(panels, strategies):
    set_by_bad_prices = 0
    for name in panels:
        path = DATA / name / "traded_value.parquet"
        market = real_market(name, fields={"traded_value": path})
        close, values = pd.read_parquet(DATA / name / "close.parquet"), pd.read_parquet(path)
        for strategy in strategies:
            started = time.process_time()
            result = ct.backtest(strategy, market, jobs=1)
            net, seconds = result.metrics["net"], time.process_time() - started
            print(
                f"\n{name}, {strategy}: Sharpe {net['sharpe']:.2f}, volatility {net['volatility']:.1%}, {seconds:.0f} s"
            )
            for rank, (date, change, ticker, effect, found) in enumerate(trace(result, close, values)):
                is_set = "BAD" in found and effect / change > 0.5
                set_by_bad_prices += is_set
                if rank < SHOWN or "BAD" in found:
                    line = f"  {date:%Y-%m-%d} {change:+7.2%}, {effect:+7.2%} from {ticker}, {found}"
                    print(line + " <- sets the day" * bool(is_set), flush=True)
    print(f"\nOf each run's {DAYS} largest days, {set_by_bad_prices} in all are set by a bad price.")


if __name__ == "__main__":
    chosen = [name for name in sys.argv[1:] if name in PANELS]
    main(chosen or PANELS, [name for name in sys.argv[1:] if name not in PANELS] or SIGNALS.built_in)
