"""Fetching prices, sectors, membership and factors into a folder that a backtest takes as it is."""

from clustertrader.market.download.sp500 import IndexTables, sp500_tables
from clustertrader.market.download.update import Downloaded, download

__all__ = ["Downloaded", "IndexTables", "download", "sp500_tables"]
