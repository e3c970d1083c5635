"""From users' files and DataFrames, as they come, to clean tables."""

from clustertrader.market.reading.cells import as_priced, ticker_key
from clustertrader.market.reading.factors import read_factors
from clustertrader.market.reading.membership import read_membership
from clustertrader.market.reading.options import ReadOptions, Source
from clustertrader.market.reading.prices import Prices, read_field, read_index, read_prices
from clustertrader.market.reading.stock_tables import read_sectors, read_ticker_list

__all__ = [
    "Prices",
    "ReadOptions",
    "Source",
    "as_priced",
    "read_factors",
    "read_field",
    "read_index",
    "read_membership",
    "read_prices",
    "read_sectors",
    "read_ticker_list",
    "ticker_key",
]
