"""From users' files and DataFrames, as they come, to clean tables."""

from clustertrader.market.reading.factors import read_factors
from clustertrader.market.reading.options import ReadOptions, Source
from clustertrader.market.reading.prices import Prices, read_prices
from clustertrader.market.reading.universe import read_membership, read_sectors, ticker_key

__all__ = [
    "Prices",
    "ReadOptions",
    "Source",
    "read_factors",
    "read_membership",
    "read_prices",
    "read_sectors",
    "ticker_key",
]
