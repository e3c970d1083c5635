"""Paper trading: the backtest's strategies, one session at a time, on an account that is kept in a file."""

from clustertrader.runners.paper.account import PaperAccount
from clustertrader.runners.paper.alpaca_broker import AlpacaBroker
from clustertrader.runners.paper.cycle import Cycle

__all__ = ["AlpacaBroker", "Cycle", "PaperAccount"]
