"""Paper trading: the backtest's strategies, one session at a time, on an account that is kept in a file."""

from clustertrader.paper.account import PaperAccount
from clustertrader.paper.alpaca_broker import AlpacaBroker
from clustertrader.paper.cycle import Cycle

__all__ = ["AlpacaBroker", "Cycle", "PaperAccount"]
