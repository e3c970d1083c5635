"""Setting up Cerebro for a known market."""

from typing import Any

import backtrader as bt

from clustertrader.execution.cerebro.stock_feed import add_feeds
from clustertrader.execution.journal import Journal
from clustertrader.execution.panel import BasketBroker, PanelFeed
from clustertrader.market import Market
from clustertrader.market.market import HALT_LIMIT
from clustertrader.parameters import defaults_of
from clustertrader.runners.run import Settings
from clustertrader.strategies import strategy_class
from clustertrader.strategies.options import StrategyOptions


def run_cerebro(
    broker: bt.BrokerBase,
    market: Market,
    decider: Any,
    settings: Settings,
    first_row: int,
    stops: list[int] | None = None,
) -> Journal:
    """Trade from `first_row` on: through the panel feed for our brokers, and a feed per stock for backtrader's.

    `stops` are the only rows on which a decision can be due, where that is known.
    """
    cerebro = bt.Cerebro(stdstats=False)
    cerebro.broker = broker
    # The sessions before show which stocks are halted and which are gone.
    earliest = max(first_row - HALT_LIMIT, 0)
    if isinstance(broker, BasketBroker):
        rows = slice(earliest, None) if stops is None else sorted({earliest, *stops, len(market.days) - 1})
        cerebro.adddata(PanelFeed(dataname=market, rows=rows))
    else:
        add_feeds(cerebro, market, fromdate=market.dates[earliest].to_pydatetime())
    options = {name: getattr(settings, name) for name in defaults_of(StrategyOptions)}
    cerebro.addstrategy(strategy_class(decider.signal), market=market, decider=decider, **options)
    strategy = cerebro.run()[0]
    journal: Journal = strategy.desk.journal
    # backtrader's objects refer to each other, so a sweep's journals would pile up until a full garbage collection.
    strategy.desk = strategy.decider = strategy.p.decider = None
    cerebro.strats.clear()
    return journal
