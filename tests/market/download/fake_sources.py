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


def chart_error(code, description):
    return {"chart": {"result": None, "error": {"code": code, "description": description}}}


NOT_FOUND = 404, chart_error("Not Found", "No data found, symbol may be delisted")
SERVER_ERROR = 500, chart_error("Internal Server Error", "internal-error")
INVALID_CRUMB = 401, {"finance": {"result": None, "error": {"code": "Unauthorized", "description": "Invalid Crumb"}}}


class Yahoo:
    """`prices` holds closes adjusted for dividends too. Quotes are twice those, with opens and lows 1% lower and
    highs 2% higher. Like volumes, they are adjusted for splits."""

    def __init__(self):
        self.prices = {name: walk(seed) for seed, name in enumerate(["AAA", "BBB", "BRK-B", "NA"])}
        self.clock = pd.Timestamp("2023-06-15 18:00", tz=ZONE)
        self.quotes, self.volumes, self.about = {}, {}, {}  # by ticker, in place of the usual ones
        # By ticker, the statuses, replies or exceptions that come first. yfinance sends a failed request twice.
        self.trouble, self.zone_trouble = {}, {}
        self.dropped = {}  # by ticker, for each coming answer, the days that are null in it
        self.asked, self.served = [], []
        self.limited_until, self.limit_at = 0, None
        self.waits = []

    def request(self, url, params):
        from curl_cffi.requests import Response

        status, body = self._answer(urlparse(url).path, params or {})
        response = Response()
        response.url, response.status_code, response.ok = url, status, status < 400
        response.content = (body if isinstance(body, str) else json.dumps(body)).encode()
        return response

    def _answer(self, path, params):
        if path.endswith("/finance/quote"):
            return 200, {"quoteResponse": {"result": [], "error": None}}
        if "/chart/" not in path:
            return (
                (200, "crumb") if "getcrumb" in path else (200, "<html></html>") if "consent" in path else (404, "{}")
            )
        ticker, is_history = path.rpartition("/")[2], "period1" in params
        self.asked.append(ticker)
        if len(self.served) == self.limit_at:
            self.limited_until, self.limit_at = sum(self.waits) + 200, None
        if sum(self.waits) < self.limited_until:
            return 429, "Too Many Requests"
        if troubles := (self.trouble if is_history else self.zone_trouble).get(ticker):
            trouble = troubles.pop(0)
            if isinstance(trouble, BaseException):
                raise trouble
            return (trouble, "<html>Not now</html>") if isinstance(trouble, int) else trouble
        if ticker not in self.prices:
            return NOT_FOUND
        self.served += [ticker] * is_history
        return 200, {"chart": {"result": [self._chart(ticker, params)], "error": None}}

    def _chart(self, ticker, params):
        adjusted = self.prices[ticker].loc[: self.clock.tz_localize(None)]
        close = self.quotes.get(ticker, 2 * adjusted)
        bars = pd.DataFrame({"adjclose": adjusted, "close": close, "open": 0.99 * close}, adjusted.index)
        bars = bars.assign(high=1.02 * close, low=0.99 * close, volume=self.volumes.get(ticker, 1000))
        if "period1" in params and self.dropped.get(ticker):
            bars = bars.drop(self.dropped[ticker].pop(0)).reindex(bars.index)
        stamps = (bars.index + pd.Timedelta(hours=9.5)).tz_localize(ZONE).as_unit("s").asi8
        asked = stamps >= params.get("period1", stamps[-1])
        quote = bars[asked].astype(object).replace({np.nan: None}).to_dict("list")
        day = self.clock.normalize().timestamp()
        period = {"start": int(day + 9.5 * 3600), "end": int(day + 16 * 3600), "gmtoffset": 0, "timezone": "EDT"}
        meta = {"instrumentType": "EQUITY", "exchangeTimezoneName": ZONE, "currency": "USD", "validRanges": ["5d"]}
        meta |= {"currentTradingPeriod": {"regular": period}} | self.about.get(ticker, {})
        if not asked.any():
            return {"meta": meta, "indicators": {"quote": [{}], "adjclose": [{}]}}
        indicators = {"adjclose": [{"adjclose": quote.pop("adjclose")}], "quote": [quote]}
        return {"meta": meta, "timestamp": stamps[asked].tolist(), "indicators": indicators}


MEMBERS = """symbol,cik,name,sector,date_added,date_removed,created_at
AAA,0000000001,"A, Inc.",energy,2000-01-03,,2023-03-15
OLD,0000000001,Old A,energy,2000-01-03,2023-03-15*,2007-03-05
BBB,0000000002,B,health_care,2007-03-05*,2023-04-03,2007-03-05
BRK.B,0000000003,=B,financials,2010-02-16,,2010-01-27
NA,0000000004,First N,utilities,2007-03-05*,2023-02-01,2007-03-05
NA,0000000005,N,financials,2023-03-01,,2023-03-01
GONE,0000000006,G,energy,2001-01-03,2023-02-01,2007-03-05
REUSED,0000000007,R,energy,2002-01-03,2023-05-01,2007-03-05
"""
EARLY_MEMBERS = "ticker,start_date,end_date\nANCIENT,1996-01-02,2006-01-03\nBBB,2000-01-03,2023-04-03\n"


def public_tables():
    factors = io.BytesIO()
    with zipfile.ZipFile(factors, "w") as archive:
        rows = "".join(f"{day:%Y%m%d},   0.50,  -0.10,   0.20,   0.10,   0.30,   0.02\r\n" for day in SESSIONS[:60])
        archive.writestr("daily.csv", f"Made up for a test\r\n\r\n,Mkt-RF,SMB,HML,RMW,CMA,RF\r\n{rows}\r\nNo copyright")
    return {"/members": MEMBERS.encode(), "/early-members": EARLY_MEMBERS.encode(), "/factors": factors.getvalue()}


class Tables(BaseHTTPRequestHandler):
    def do_GET(self):
        content = self.server.tables.get(self.path)
        self.send_response(503 if content is None else 200)
        self.send_header("Content-Length", str(len(content or b"")))
        self.end_headers()
        self.wfile.write(content or b"")

    def log_message(self, *_):
        pass
