"""Taking a strategy up where the last run left it."""

from typing import Any

import pandas as pd

from clustertrader.execution.panel import BasketBroker
from clustertrader.market import Lookback, Market
from clustertrader.portfolio.decider import Decider
from clustertrader.portfolio.memory import Memory
from clustertrader.runners.event_loop import run_cerebro
from clustertrader.runners.run import Run

NEVER = 10**9


def resume(decider: Decider, memory: dict[str, Any] | None, tickers: pd.Index, first_day: int) -> Decider:
    """Give a decider the account's memory. It then decides nothing before `first_day`."""
    decider.memory = None if memory is None else Memory.from_json(memory, tickers)
    decider.paused_until = first_day
    return decider


def memory_of(decider: Decider, tickers: pd.Index) -> dict[str, Any] | None:
    return None if decider.memory is None else decider.memory.to_json(tickers)


def entering_decider(run: Run, market: Market, entered: bool, universe: Lookback | None = None) -> Decider:
    """An account that has not `entered` does so on the market's last session, or learns why it cannot."""
    decider = run.decider(start=None if entered else int(market.days[-1]), universe=universe)
    if not entered:
        decider.first_row(market, exactly=True)
    return decider


def run_since(broker: BasketBroker, run: Run, market: Market, decider: Decider, last_day: int | None) -> None:
    row = int(market.days.searchsorted(market.days[-1] if last_day is None else last_day))
    run_cerebro(broker, market, decider, run.settings, row)
