"""Fetching prices, sectors, membership and factors into a folder that a backtest takes as it is."""

from clustertrader.market.download.update import Downloaded, download

__all__ = ["Downloaded", "download"]
