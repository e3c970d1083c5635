"""Yahoo's chart service behind yfinance's own HTTP session, and a loopback server for the public tables."""

import io
import json
import zipfile
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlparse

import numpy as np
import pandas as pd

ZONE = "America/New_York"
SESSIONS = pd.bdate_range("2023-01-02", "2023-06-30")


def walk(seed):
    return pd.Series(100 * np.cumprod(1 + np.random.default_rng(seed).normal(0, 0.01, len(SESSIONS))), SESSIONS)


class Yahoo:
    """`prices` holds adjusted closes. Unadjusted ones are twice those, and opens 1% lower."""

    def __init__(self):
        self.prices = {name: walk(seed) for seed, name in enumerate(["AAA", "BBB", "BRK-B", "NA"])}
        self.clock = pd.Timestamp("2023-06-15 18:00", tz=ZONE)
        self.trouble = {}  # ticker to the statuses or exceptions that come before its answer
        self.served = []

    def request(self, url, params):
        from curl_cffi.requests import Response

        status, body = self._answer(urlparse(url).path, params or {})
        response = Response()
        response.url, response.status_code, response.ok = url, status, status < 400
        response.content = (body if isinstance(body, str) else json.dumps(body)).encode()
        return response

    def _answer(self, path, params):
        if "/chart/" not in path:
            return (
                (200, "crumb") if "getcrumb" in path else (200, "<html></html>") if "consent" in path else (404, "{}")
            )
        ticker = path.rpartition("/")[2]
        if "period1" in params and self.trouble.get(ticker):
            trouble = self.trouble[ticker].pop(0)
            if not isinstance(trouble, int):
                raise trouble
            return trouble, "<html>Not now</html>"
        if ticker not in self.prices:
            return 404, {"chart": {"result": None, "error": {"code": "Not Found", "description": "No data found"}}}
        self.served += [ticker] * ("period1" in params)
        close = self.prices[ticker].loc[: self.clock.tz_localize(None)]
        stamps = (close.index + pd.Timedelta(hours=9.5)).tz_localize(ZONE).as_unit("s").asi8
        asked = stamps >= params.get("period1", 0)
        close, day = close.to_numpy()[asked], self.clock.normalize().timestamp()
        period = {"start": int(day + 9.5 * 3600), "end": int(day + 16 * 3600), "gmtoffset": 0, "timezone": "EDT"}
        meta = {"instrumentType": "EQUITY", "exchangeTimezoneName": ZONE, "currency": "USD", "validRanges": ["1d"]}
        quote = {name: (2 * close).tolist() for name in ("close", "high", "low", "volume")}
        indicators = {"quote": [quote | {"open": (1.98 * close).tolist()}], "adjclose": [{"adjclose": close.tolist()}]}
        meta["currentTradingPeriod"] = {"regular": period}
        result = {"meta": meta, "timestamp": stamps[asked].tolist(), "indicators": indicators}
        return 200, {"chart": {"result": [result], "error": None}}


def public_tables():
    factors = io.BytesIO()
    with zipfile.ZipFile(factors, "w") as archive:
        rows = "".join(f"{day:%Y%m%d},   0.50,  -0.10,   0.20,   0.10,   0.30,   0.02\r\n" for day in SESSIONS[:60])
        archive.writestr("daily.csv", f"Made up for a test\r\n\r\n,Mkt-RF,SMB,HML,RMW,CMA,RF\r\n{rows}\r\nNo copyright")
    return {
        "/sectors": b'Symbol,Security,GICS Sector\nAAA,"A, Inc.",Energy\nBRK.B,=B,Financials\nNA,N,Financials\n',
        "/membership": b"ticker,start_date,end_date\nAAA,2000-01-03,\nBRK.B,2010-02-16,\nNA,2023-03-01,\n"
        b"BBB,2000-01-03,2023-04-03\nGONE,2000-01-03,2023-02-01\nREUSED,2000-01-03,2023-05-01\n"
        b"ANCIENT,1996-01-02,2001-01-02\n",
        "/factors": factors.getvalue(),
    }


class Tables(BaseHTTPRequestHandler):
    def do_GET(self):
        content = self.server.tables.get(self.path)
        self.send_response(503 if content is None else 200)
        self.send_header("Content-Length", str(len(content or b"")))
        self.end_headers()
        self.wfile.write(content or b"")

    def log_message(self, *_):
        pass
