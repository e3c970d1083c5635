"""A user's market, as an account needs it: with more stocks, or without factors that lag."""

import copy

from clustertrader.market import Market, ReadOptions
from clustertrader.market.bars import BarPanel


def widened_market(market: Market, bars: BarPanel) -> Market:
    """The market's tables over `bars`, which may have more stocks and sessions."""
    if len(bars.tickers) == len(market.tickers):
        return market.with_bars(bars)
    sectors = None if market.sectors is None else market.sectors.to_dict()
    wider = Market(bars, None, sectors, market.membership, options=ReadOptions(allow_unmatched=True))
    if market.most_traded is not None:
        columns, wider.most_traded = bars.tickers.get_indexer(market.tickers), copy.copy(market.most_traded)
        wider.most_traded.chosen = [columns[chosen] for chosen in market.most_traded.chosen]
    return wider if market.factors is None else wider.with_factors(market.factors)


def with_recent_factors(market: Market) -> tuple[Market, list[str]]:
    """Factor files are published weeks late. Of one that lags only RF is kept, whose last value holds."""
    table = market.factors
    if table is None or table.index[-1] >= market.dates[-1]:
        return market, []
    note = (
        f"The factors end on {table.index[-1]:%Y-%m-%d}, as factor files lag. Cash earns their last RF, and the "
        "strategy takes the market's return from the prices."
    )
    return market.with_factors(table.filter(["RF"])), [note]
