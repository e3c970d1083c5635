"""The stat-arb article's table on your data: python statarb_article.py PRICES [FACTORS] [START]

As in the article, fills are same-close, without costs or interest. The break-even column shows what that hides.
"""

import sys

import clustertrader as ct

SPECS = [
    "contrarian",
    "statarb:engine=spectral",
    "statarb:engine=laplacian,min_divisor=1e-06",
    "statarb:engine=laplacian",
    "statarb:engine=sponge-sym",
    "statarb-cartea",
]


def main(prices: str, factors: str | None = None, start: str | None = None) -> None:
    market = ct.load_market(prices, factors=factors)
    terms = {"start": start, "fill": "same-close", "cost_bps": 0, "borrow_bps": 0, "risk_free": 0}
    comparison = ct.compare(SPECS, market, controls=False, seeds=6, **terms)
    columns = ["net_total_return", "net_sharpe", "net_sortino", "net_max_drawdown", "turnover_per_day", "breakeven_bps"]
    table = comparison.summary.set_index("strategy").loc[SPECS, columns]
    over_seeds = comparison.by_seed.groupby("strategy")["net_sharpe"].agg(lowest_sharpe="min", highest_sharpe="max")
    print(table.join(over_seeds).round(4).to_string(na_rep=""))


if __name__ == "__main__":
    main(*sys.argv[1:])
