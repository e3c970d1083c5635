"""A monthly rebalance to 75 of 500 stocks over 1,008 days in a user's Cerebro, clustering excluded."""

from collections import Counter

import backtrader as bt
import numpy as np
import pandas as pd
from common import complete_prices, show, timed

import clustertrader as ct


class Endings(bt.Analyzer):
    def create_analysis(self):
        self.rets = Counter()

    def notify_order(self, order):
        if not order.alive():
            self.rets[order.getstatusname()] += 1


class Plain(bt.Strategy):
    params = (("weights", None),)

    def next(self):
        today = pd.Timestamp(self.datetime.date())
        if today in self.p.weights.index:
            for data, weight in zip(self.datas, self.p.weights.loc[today], strict=True):
                self.order_target_percent(data, weight)


def run(close, weights, ours, observers):
    cerebro = bt.Cerebro(stdstats=observers)
    cerebro.broker.setcash(1e6)
    cerebro.broker.setcommission(commission=0.0005)
    opens = close.shift().bfill()
    if ours:
        ct.add_feeds(cerebro, close, opens)
        cerebro.addstrategy(ct.strategies.SignalStrategy, signal=ct.signals.FixedWeights(weights))
    else:
        for ticker in close:
            cerebro.adddata(bt.feeds.PandasData(dataname=pd.DataFrame({"open": opens[ticker], "close": close[ticker]})))
        cerebro.addstrategy(Plain, weights=weights)
    cerebro.addanalyzer(Endings)
    return dict(cerebro.run()[0].analyzers[0].get_analysis())


def main():
    close = complete_prices()
    draws = pd.DataFrame(np.random.default_rng(0).random(close.shape), close.index, close.columns)
    weights = (draws.groupby(close.index.to_period("M")).tail(1).rank(axis=1) <= 75) / 75
    for observers in (False, True):
        runs = {"ours": timed(lambda o=observers: run(close, weights, True, o))}
        runs["PandasData, order_target_percent"] = timed(lambda o=observers: run(close, weights, False, o))
        show(f"stdstats={observers}", {name: seconds for name, (seconds, _) in runs.items()})
        print({name: endings for name, (_, endings) in runs.items()})
        assert set(runs["ours"][1]) == {"Completed"}


if __name__ == "__main__":
    main()
