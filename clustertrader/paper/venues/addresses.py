"""The only addresses that keys and orders are sent to: a paper service, or this machine."""

import ipaddress
from contextlib import suppress
from urllib.parse import urlsplit

from clustertrader.errors import InputError

PAPER_HOST = "paper-api.alpaca.markets"
DATA_HOST = "data.alpaca.markets"


def checked_url(url: str, host: str) -> str:
    """`host` over HTTPS or a loopback address, rebuilt from its parts so that no parser can read it otherwise."""
    with suppress(ValueError):
        parts = urlsplit(url.strip())
        if "@" not in parts.netloc and parts.path.rstrip("/") in ("", "/v2") and not parts.query + parts.fragment:
            if (parts.scheme, parts.hostname) == ("https", host) and parts.port in (None, 443):
                return f"https://{host}"
            address = ipaddress.ip_address("127.0.0.1" if parts.hostname == "localhost" else parts.hostname or "")
            if address.is_loopback and parts.scheme in ("http", "https") and "%" not in str(address):
                name = f"[{address}]" if address.version == 6 else str(address)
                return f"{parts.scheme}://{name}" + (f":{parts.port}" if parts.port else "")
    # The address is not repeated: it could hold a key.
    raise InputError(
        f"That Alpaca address is refused: only https://{host}, or a loopback address for tests, is ever used. "
        "Check APCA_API_BASE_URL, APCA_API_DATA_URL and the URL options."
    )
