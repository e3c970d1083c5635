"""Correlation clustering strategies for backtrader.

Names load on first use, so that the command line and worker processes start quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from clustertrader.version import __version__ as __version__

if TYPE_CHECKING:
    from clustertrader import clustering, risk, signals, strategies
    from clustertrader.errors import InputError
    from clustertrader.execution.cerebro.stock_feed import StockFeed, add_feeds
    from clustertrader.market import Lookback, Market, Window, load_market, synthetic_market
    from clustertrader.market.download import download
    from clustertrader.paper import AlpacaBroker, PaperAccount
    from clustertrader.reports.result import Result
    from clustertrader.runners.analyzer import ResultAnalyzer
    from clustertrader.runners.backtest import backtest, weights
    from clustertrader.runners.cluster_study import clusters
    from clustertrader.runners.compare import compare
    from clustertrader.runners.settings import Settings
    from clustertrader.runners.state_study import states
    from clustertrader.runners.sweep import sweep
    from clustertrader.strategies import indicators

__all__ = [
    "AlpacaBroker",
    "InputError",
    "Lookback",
    "Market",
    "PaperAccount",
    "Result",
    "ResultAnalyzer",
    "Settings",
    "StockFeed",
    "Window",
    "add_feeds",
    "backtest",
    "clustering",
    "clusters",
    "compare",
    "download",
    "indicators",
    "load_market",
    "risk",
    "signals",
    "states",
    "strategies",
    "sweep",
    "synthetic_market",
    "weights",
]

_HOMES = {
    "errors": ("InputError",),
    "execution.cerebro.stock_feed": ("StockFeed", "add_feeds"),
    "market": ("Lookback", "Market", "Window", "load_market", "synthetic_market"),
    "market.download": ("download",),
    "reports.result": ("Result",),
    "runners.analyzer": ("ResultAnalyzer",),
    "runners.backtest": ("backtest", "weights"),
    "runners.settings": ("Settings",),
    "runners.compare": ("compare",),
    "paper": ("AlpacaBroker", "PaperAccount"),
    "runners.cluster_study": ("clusters",),
    "runners.state_study": ("states",),
    "runners.sweep": ("sweep",),
}
_MODULES = {"indicators": "strategies.indicators"}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    if name in __all__:
        return import_module(f"{__name__}.{_MODULES.get(name, name)}")
    raise AttributeError(f"module 'clustertrader' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
