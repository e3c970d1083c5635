"""The same trades and coefficients through cvxportfolio's simulator: do the costs agree, and which is faster?"""

import logging
import tempfile

import cvxportfolio as cvx
import numpy as np
import pandas as pd
from common import DATA, complete_prices, real_market, show, timed

import clustertrader as ct

CASH, IMPACT = 1e8, 0.5
EVERY_COST = {"cost_bps": 1, "fee_per_share": 0.005, "min_fee": 1, "sell_tax_bps": 0.3, "risk_free": 0.03}


class GivenTrades(cvx.policies.Policy):
    def __init__(self, money):
        self.money = money

    def values_in_time(self, t, current_weights, current_portfolio_value, **others):
        trades = self.money.loc[t] / current_portfolio_value
        return current_weights + pd.concat([trades, pd.Series({"USDOLLAR": -trades.sum()})])


class Spread(cvx.TransactionCost):
    """cvxportfolio reports each cost under its class's name."""


def with_cvxportfolio(market, money):
    """Its session t runs from our close t to the next. Volume and volatility are worked out here, with pandas."""
    close = market.close
    returns = close.pct_change().shift(-1).fillna(0).assign(USDOLLAR=0.0)
    usual = market.field("traded_value").rolling(63, min_periods=1).mean()
    # Its holding cost compounds a yearly percentage over the calendar time to the next session.
    years = close.index.to_series().diff().shift(-1).ffill() / pd.Timedelta("365.24D")
    short_fees = 100 * ((1 + market.field("borrow_bps") / 1e4 / 252).pow(1 / years, axis=0) - 1)
    costs = [
        Spread(a=market.field("spread_bps") / 2e4, b=None),
        cvx.TransactionCost(a=None, b=IMPACT, sigma=close.pct_change().rolling(63).std().bfill(), exponent=1.5),
        cvx.HoldingCost(short_fees=short_fees),
    ]
    with tempfile.TemporaryDirectory() as folder:
        data = cvx.UserProvidedMarketData(returns, usual, close, min_history=pd.Timedelta(0), base_location=folder)
        simulator = cvx.MarketSimulator(market_data=data, costs=costs, base_location=folder)
        return simulator.backtest(GivenTrades(money), money.index[0], money.index[-1], initial_value=CASH)


def main():
    logging.disable(logging.WARNING)
    close, random = complete_prices(years=2.25), np.random.default_rng(0)
    bounds = {"traded_value": (2e7, 2e8), "spread_bps": (2, 20), "borrow_bps": (20, 500)}
    fields = {name: close * 0 + random.uniform(*limits, close.shape) for name, limits in bounds.items()}
    weights = (close * 0 + random.dirichlet(np.ones(500), len(close)) - 1 / 500)[64:]
    signal, terms = ct.signals.FixedWeights(weights), {"fill": "same-close", "cash": CASH, "impact": IMPACT}

    market = ct.Market(close, fields=fields)
    ours = ct.backtest(signal, market, cost_bps=0, **terms)
    trades = ours.trades.eval("money = shares * price").pivot(index="date", columns="ticker", values="money")
    seconds, theirs = timed(lambda: with_cvxportfolio(market, trades.reindex_like(weights).fillna(0)))

    paid = {kind: pd.Series(by_day).to_numpy()[:-1] for kind, by_day in ours.statement.journal.charges.items()}
    paid["borrow"] = ours.statement.account["borrow"].to_numpy()[1:]
    for kind, name in {"spread": "Spread", "impact": "TransactionCost", "borrow": "HoldingCost"}.items():
        other = theirs.costs[name].to_numpy()[: len(paid[kind])]
        worst = abs(paid[kind] / other - 1).max()
        print(f"{kind}: {paid[kind].sum():,.2f} against {other.sum():,.2f}; worst day {worst:.1e}")
        np.testing.assert_allclose(paid[kind], other, rtol=1e-8)

    fresh = [ct.Market(close, fields=fields) for _ in range(5)]  # a market keeps its liquidity figures
    ours_seconds = timed(lambda: ct.backtest(signal, fresh.pop(), **terms | EVERY_COST).returns, 5)[0]
    rows = {"ct.backtest with every cost, and its benchmark": ours_seconds, "cvxportfolio, three costs": seconds}
    show(f"Replaying 500 stocks x {len(weights)} days", rows)


def capacity():
    """How far the sizes at which an edge halves and is gone are from doing so, by full reruns on real prices."""
    market = real_market("india", fields={"traded_value": DATA / "india/traded_value.parquet"}, top=400)
    for spec, cash in (("contrarian:cost_bps=0", 1e5), ("statarb-cartea", 1e6), ("cluster-neutral", 1e9)):
        period = {"start": "2016-01-01", "end": "2018-12-31"}
        limits = ct.backtest(spec, market, cash=cash, **period).capacity_limits
        print(f"\n{spec}: {limits.sentence}")
        for aim, size in ((0.5, limits.halves_at), (0, limits.gone_at)):
            if size is not None:
                left = ct.backtest(spec, market, cash=size, **period).metrics["net"]["cagr"] / limits.full_edge
                print(f"A rerun with {size:.3g} keeps {left:.1%} of the edge, against {aim:.0%}.")


if __name__ == "__main__":
    main()
    capacity()
