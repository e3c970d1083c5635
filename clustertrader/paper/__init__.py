"""Paper trading: the backtest's strategies, one session at a time, on an account that is kept in a file."""

from clustertrader.paper.account import PaperAccount
from clustertrader.paper.cycle import Cycle
from clustertrader.paper.remote.broker import AlpacaBroker

__all__ = ["AlpacaBroker", "Cycle", "PaperAccount"]
