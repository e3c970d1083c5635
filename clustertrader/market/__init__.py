"""Prices and what is known about them, and the view of the past that signals get."""

from clustertrader.market.lookback import Lookback
from clustertrader.market.market import Market, load_market
from clustertrader.market.reading import ReadOptions
from clustertrader.market.synthetic import synthetic_market
from clustertrader.market.window import Window

__all__ = ["Lookback", "Market", "ReadOptions", "Window", "load_market", "synthetic_market"]
