"""Setting up Cerebro for a known market."""

from typing import Any

import backtrader as bt

from clustertrader.execution.cerebro.stock_feed import add_feeds
from clustertrader.execution.journal import Journal
from clustertrader.execution.panel import BasketBroker, PanelBroker, StopsFeed
from clustertrader.market import Market
from clustertrader.market.bars import HALT_LIMIT
from clustertrader.portfolio.decider import Decider
from clustertrader.runners.settings import Settings
from clustertrader.strategies.signal_strategy import OWN_TERMS, SignalStrategy


def simulate(market: Market, decider: Decider, settings: Settings, first_row: int, stops: list[int]) -> Journal:
    """A run on the simulated broker that the settings name."""
    if settings.broker == "panel":
        broker = PanelBroker(**settings.terms.get_params())
    else:
        broker = bt.brokers.BackBroker(cash=settings.cash, coc=settings.fill == "same-close")
        broker.setcommission(commission=settings.cost_bps / 1e4)
    journal = run_cerebro(broker, market, decider, settings, first_row, stops)
    broker.init()  # it outlives the run, and must not keep the journal
    return journal


def run_cerebro(
    broker: bt.BrokerBase,
    market: Market,
    decider: Decider,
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
    terms: dict[str, Any] = {}
    if isinstance(broker, BasketBroker):
        rows = slice(earliest, None) if stops is None else sorted({earliest, *stops, len(market.days) - 1})
        cerebro.adddata(StopsFeed(dataname=market, rows=rows))
    else:
        add_feeds(cerebro, market, fromdate=market.dates[earliest].to_pydatetime())
        terms = {name: getattr(settings, name) for name in OWN_TERMS if name != "cost_bps"}  # the scheme charges that
    cerebro.addstrategy(SignalStrategy, market=market, decider=decider, band=settings.band, **terms)
    strategy = cerebro.run()[0]
    journal: Journal = strategy.desk.journal
    # backtrader's objects refer to each other, so a sweep's journals would pile up until a full garbage collection.
    strategy.desk = strategy.decider = strategy.p.decider = None
    cerebro.strats.clear()
    return journal
