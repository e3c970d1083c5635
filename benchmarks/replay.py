"""Replaying fixed daily weights, 500 stocks x 1,008 days at 5 bp, beside vectorbt, bt and plain backtrader."""

import backtrader
import bt
import numpy as np
import pandas as pd
import vectorbt
from common import complete_prices, show, timed

import clustertrader as ct
from clustertrader.execution.panel import PanelBroker, PanelFeed

CASH, FEE = 1e6, 0.0005


def ours_in_cerebro(market, weights):
    cerebro = backtrader.Cerebro(stdstats=False)
    cerebro.broker = PanelBroker(fill="same-close", borrow_bps=0)
    cerebro.adddata(PanelFeed(dataname=market))
    cerebro.addstrategy(ct.strategies.SignalStrategy, signal=ct.signals.FixedWeights(weights))
    return [session.equity for session in cerebro.run()[0].desk.journal.sessions]


def ours(market, weights, cost_bps=5):
    return ct.backtest(ct.signals.FixedWeights(weights), market, fill="same-close", cost_bps=cost_bps, borrow_bps=0)


def from_orders(close, weights):
    shared_cash = {"group_by": True, "cash_sharing": True, "call_seq": "auto", "init_cash": CASH}
    return vectorbt.Portfolio.from_orders(close, weights, size_type="targetpercent", fees=FEE, **shared_cash)


def with_bt(close, weights, fee=FEE):
    strategy = bt.Strategy("replay", [bt.algos.WeighTarget(weights), bt.algos.Rebalance()])
    test = bt.Backtest(
        strategy,
        close,
        initial_capital=CASH,
        commissions=lambda size, price: abs(size) * price * fee,
        integer_positions=False,
    )
    test.run()
    return test.strategy.values[1:]


def plain_backtrader(close, weights):
    class Replay(backtrader.Strategy):
        def next(self):
            for data, weight in zip(self.datas, weights.iloc[len(self) - 1], strict=True):
                self.order_target_percent(data, weight)

    cerebro = backtrader.Cerebro(stdstats=False)
    cerebro.broker = backtrader.brokers.BackBroker(cash=CASH, coc=True)
    cerebro.broker.setcommission(commission=FEE)
    for ticker, prices in close.items():
        cerebro.adddata(backtrader.feeds.PandasData(dataname=prices.to_frame("close")), name=ticker)
    cerebro.addstrategy(Replay)
    cerebro.run()


def beside_vectorbt(close, market, weights):
    return {
        "ours, in a Cerebro": timed(lambda: ours_in_cerebro(market, weights), 9)[0],
        "ours, ct.backtest with its benchmark": timed(lambda: ours(market, weights).returns, 9)[0],
        "vectorbt from_orders alone": timed(lambda: from_orders(close, weights), 5)[0],
        "vectorbt with its equity curve": timed(lambda: from_orders(close, weights).value(), 5)[0],
    }


def main():
    close, random = complete_prices(), np.random.default_rng(0)
    market = ct.Market(close)
    longs = pd.DataFrame(random.dirichlet(np.ones(500), len(close)), close.index, close.columns)
    # With 2% in cash, no engine has to cut an order short, which each would do in its own way.
    books = {"98% long": 0.98 * longs, "long and short": longs - 1 / 500, "100% long": longs}
    from_orders(close[:5], longs[:5]).value()
    for name, weights in books.items():
        show(name, beside_vectorbt(close, market, weights))
    weights = books["98% long"]
    gaps = {
        "vectorbt, long": ours(market, weights).equity / from_orders(close, weights).value(),
        "vectorbt, long and short": ours(market, longs - 1 / 500).equity / from_orders(close, longs - 1 / 500).value(),
        # bt takes fees out of each order's size, so only without them are the fills the same.
        "bt, no costs": ours(market, weights, 0).equity / with_bt(close, weights, 0),
    }
    for name, ratio in gaps.items():
        print(f"Largest relative gap in equity, {name}: {(ratio - 1).abs().max():.1e}")
        assert np.allclose(ratio, 1, rtol=1e-8, atol=0)
    slow = {"bt": with_bt, "plain backtrader": plain_backtrader}
    rows = {"ours, in a Cerebro": timed(lambda: ours_in_cerebro(market, weights), 9)[0]}
    show("98% long", rows | {name: timed(lambda run=run: run(close, weights))[0] for name, run in slow.items()})


if __name__ == "__main__":
    main()
