import threading
import time
from http.server import HTTPServer

import pytest

from clustertrader.market.download import tables
from clustertrader.market.download import yahoo as client
from tests.market.download.fake_sources import Tables, Yahoo, public_tables


@pytest.fixture(scope="package")
def server():
    with HTTPServer(("127.0.0.1", 0), Tables) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def yahoo(server, monkeypatch, tmp_path):
    """Every source is a fake, and every wait is only recorded."""
    yfinance = pytest.importorskip("yfinance")
    fake, server.tables = Yahoo(), public_tables()
    for name in ("get", "post"):
        monkeypatch.setattr(
            yfinance._http.requests.Session, name, lambda _, url, params=None, **__: fake.request(url, params)
        )
    yfinance.set_tz_cache_location(str(tmp_path / "yfinance"))
    for source in tables.SOURCES:
        monkeypatch.setitem(tables.SOURCES, source, f"http://127.0.0.1:{server.server_port}/{source.replace(' ', '-')}")
    monkeypatch.setattr(time, "sleep", fake.waits.append)
    monkeypatch.setattr(client, "now", lambda: fake.clock)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.chdir(tmp_path)
    return fake
