"""Market states: periods that share a pattern of correlation."""

from clustertrader.clustering.states.model import MarketStates

__all__ = ["MarketStates"]
