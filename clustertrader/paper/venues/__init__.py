"""The brokers at which a paper account can trade. A new one is a `Venue` class and a line in `REMOTE_VENUES`."""

from clustertrader.paper.venues.alpaca_api import AlpacaApi
from clustertrader.paper.venues.venue import Venue
from clustertrader.registry import Registry

LOCAL = "local"
"""The simulated venue, which is the backtest's own ledger."""
REMOTE_VENUES = Registry("venue", "clustertrader.venues", {"alpaca": AlpacaApi}, "submit")


def venue_names() -> list[str]:
    return [LOCAL, *REMOTE_VENUES.names()]


def connect(name: str, url: str | None = None, data_url: str | None = None) -> Venue:
    venue: Venue = REMOTE_VENUES.find(name)(url, data_url)
    return venue
