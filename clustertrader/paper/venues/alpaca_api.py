"""Alpaca's paper service through alpaca-py, with the timeouts, retries and paging that the SDK lacks.

Replies stay plain JSON: new fields and values have broken the SDK's models before.
"""

import os
import time
from collections.abc import Callable, Collection, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import pandas as pd
import tenacity

from clustertrader.errors import InputError, import_extra
from clustertrader.market.calendar import to_day, to_text
from clustertrader.paper import wall_clock
from clustertrader.paper.guards import DATA_HOST, PAPER_HOST, NotNow, checked_url
from clustertrader.paper.records import Order, Split

CALENDAR = "XNYS"
TIMEOUT_SECONDS = 30.0
ATTEMPTS = 7
ORDERS_PER_PAGE = 500
SYMBOLS_PER_REQUEST = 200
KEY_NAMES = (("APCA_API_KEY_ID", "APCA_API_SECRET_KEY"), ("ALPACA_API_KEY", "ALPACA_SECRET_KEY"))

Json = dict[str, Any]


class Refused(InputError):
    """Alpaca understood a request and said no."""

    def __init__(self, status: int, reason: str) -> None:
        advice = " Check that the keys are those of a paper account." if status in (401, 403) else ""
        super().__init__(f"Alpaca refused a request with status {status}: {reason}.{advice}")
        self.status, self.reason = status, reason


class Unavailable(NotNow):
    def __init__(self, cause: str, wait: float | None = None) -> None:
        super().__init__(f"Alpaca is not answering ({cause}). Run again later: no order will be sent twice.")
        self.wait = wait


class Clock(NamedTuple):
    now: pd.Timestamp
    is_open: bool
    trading_day: int
    """The session in which an order sent now would fill."""


def symbol_of(ticker: str) -> str:
    """Yahoo's BRK-B is Alpaca's BRK.B."""
    return ticker.upper().replace("-", ".")


def new_york_day(stamp: Any) -> int:
    return to_day(pd.Timestamp(stamp).tz_convert("America/New_York"))


def _keys() -> list[str]:
    for names in KEY_NAMES:
        keys = [os.environ.get(name, "").strip() for name in names]
        if all(keys):
            if not all(key.isascii() and key.isprintable() for key in keys):  # an HTTP error would quote it
                raise InputError(f"{' or '.join(names)} holds characters that no key has.")
            return keys
    raise InputError(f"Set {' and '.join(KEY_NAMES[0])} to the keys of an Alpaca paper account.")


def _backoff(state: tenacity.RetryCallState) -> float:
    wait = getattr(state.outcome and state.outcome.exception(), "wait", None)
    return 2.0 ** (state.attempt_number - 1) if wait is None else wait


def _retried(attempt: Callable[[], Any]) -> Any:
    again = tenacity.retry_if_exception_type(Unavailable)
    stop = tenacity.stop_after_attempt(ATTEMPTS)
    return tenacity.Retrying(retry=again, stop=stop, wait=_backoff, sleep=wall_clock.pause, reraise=True)(attempt)


class AlpacaApi:
    def __init__(self, url: str | None = None, data_url: str | None = None) -> None:
        paper = f"https://{PAPER_HOST}"
        url = checked_url(url or os.environ.get("APCA_API_BASE_URL") or paper, PAPER_HOST)
        usual = f"https://{DATA_HOST}" if url == paper else url
        self._data_url = checked_url(data_url or os.environ.get("APCA_API_DATA_URL") or usual, DATA_HOST)
        self._keys = _keys()
        trading = import_extra("alpaca.trading.client", "alpaca")
        self._client = trading.TradingClient(*self._keys, paper=True, raw_data=True, url_override=url)
        self._client._retry = 0  # it would resend an order after a 504, unseen
        session = self._client._session
        session.request = partial(session.request, timeout=TIMEOUT_SECONDS)
        session.trust_env = url == paper and self._data_url == usual  # no proxy stands before a loopback address
        self._rejection = import_extra("alpaca.common.exceptions", "alpaca").APIError

    def _once(self, method: str, path: str, values: Json | None = None, **where: str) -> Any:
        try:
            return getattr(self._client, method)(path, values, **where)
        except self._rejection as error:
            status, response = error.status_code, error.response
        except OSError as error:  # every failure of `requests` is one
            raise Unavailable(type(error).__name__) from None
        if status == 429:
            reset = response.headers.get("X-RateLimit-Reset", "")
            raise Unavailable("rate limit", min(max(int(reset) - time.time(), 0), 60) + 1 if reset.isdigit() else None)
        if status >= 500 or status == 408:
            raise Unavailable(f"status {status}")
        try:
            reason = str(response.json()["message"])
        except (ValueError, KeyError, TypeError):
            reason = response.text
        for key in self._keys:
            reason = reason.replace(key, "***")
        raise Refused(status, " ".join(reason.split())[:200].rstrip("."))

    def _get(self, path: str, values: Json | None = None, **where: str) -> Any:
        return _retried(lambda: self._once("get", path, values, **where))

    def _data_pages(self, path: str, values: Json, version: str) -> list[Json]:
        pages: list[Json] = []
        while not pages or pages[-1].get("next_page_token"):
            token = pages[-1]["next_page_token"] if pages else None
            pages.append(self._get(path, values | {"page_token": token}, base_url=self._data_url, api_version=version))
        return pages

    def clock(self) -> Clock:
        reply = self._get("/clock")
        day = new_york_day(reply["timestamp" if reply["is_open"] else "next_open"])
        return Clock(pd.Timestamp(reply["timestamp"]).tz_convert("UTC"), reply["is_open"], day)

    def account(self) -> Json:
        return dict(self._get("/account"))

    def positions(self) -> dict[str, tuple[float, float]]:
        """Shares, negative if short, and the current price, by symbol."""
        return {
            held["symbol"]: (
                abs(float(held["qty"])) * (-1 if held["side"] == "short" else 1),
                float(held.get("current_price") or 0),
            )
            for held in self._get("/positions")
        }

    @cached_property
    def assets(self) -> dict[str, Json]:
        return {asset["symbol"]: asset for asset in self._get("/assets", {"status": "active"})}

    def order(self, order: Order) -> Json | None:
        try:
            if order.venue_id:
                return dict(self._get(f"/orders/{order.venue_id}"))
            return dict(self._get("/orders:by_client_order_id", {"client_order_id": order.id}))
        except Refused as refusal:
            if refusal.status != 404:
                raise
        return None

    def orders(self, wanted: Collection[Order]) -> dict[str, Json | None]:
        """The venue's view of each order, by our id. Pages go by id, since times can tie."""
        seen: dict[str, Json] = {}
        values: Json = {"status": "all", "limit": ORDERS_PER_PAGE, "direction": "desc"}
        while len(missing := [order for order in wanted if order.id not in seen]) > 2:
            page = self._get("/orders", values)
            new = {reply["client_order_id"]: reply for reply in page if reply["client_order_id"] not in seen}
            seen |= new
            oldest = min(order.day for order in missing)
            if not new or len(page) < ORDERS_PER_PAGE or new_york_day(page[-1]["created_at"]) < oldest:
                break
            values["before_order_id"] = page[-1]["id"]
        return {order.id: seen.get(order.id) or self.order(order) for order in wanted}

    def submit(self, order: Order) -> Json:
        """Place an order once. Raises `Refused` only if the venue has no order of that id."""
        body = {
            "symbol": symbol_of(order.ticker),
            "qty": f"{abs(order.shares):.9f}".rstrip("0").rstrip("."),
            "side": "buy" if order.shares > 0 else "sell",
            "type": "market",
            "time_in_force": "day",
            "client_order_id": order.id,
        }
        in_doubt = False

        def attempt() -> Json:
            nonlocal in_doubt
            if in_doubt and (placed := self.order(order)):
                return placed
            in_doubt = True
            return dict(self._once("post", "/orders", body))

        try:
            return dict(_retried(attempt))
        except Refused:
            if placed := self.order(order):
                return placed
            raise

    def cancel(self, order: Order) -> None:
        try:
            _retried(lambda: self._once("delete", f"/orders/{order.venue_id}"))
        except Refused as refusal:
            if refusal.status not in (404, 422):  # these mean that it has ended already
                raise

    def splits(self, first: int, last: int) -> list[Split]:
        """Of all stocks, by symbol."""
        values = {"types": "forward_split,reverse_split", "start": to_text(first), "end": to_text(last), "limit": 1000}
        return [
            Split(split["symbol"], to_day(split["ex_date"]), split["new_rate"] / split["old_rate"])
            for page in self._data_pages("/corporate-actions", values, "v1")
            for kind in ("forward_splits", "reverse_splits")
            for split in page["corporate_actions"].get(kind) or []
        ]

    def bars(self, tickers: Sequence[str], first: int, last: int) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Adjusted daily closes and opens, of the tickers that Alpaca has."""
        known = {symbol_of(ticker): ticker for ticker in tickers if symbol_of(ticker) in self.assets}
        symbols = list(known)
        rows = [
            (bar["t"][:10], known[symbol], bar["c"], bar["o"])
            for start in range(0, len(symbols), SYMBOLS_PER_REQUEST)
            for page in self._bar_pages(symbols[start : start + SYMBOLS_PER_REQUEST], first, last)
            for symbol, bars in (page["bars"] or {}).items()
            for bar in bars
        ]
        if not rows:
            raise InputError(f"Alpaca has no daily bars for any of the {len(tickers)} tickers.")
        table = pd.DataFrame(rows, columns=["date", "ticker", "close", "open"]).set_index(["date", "ticker"]).unstack()
        table.index = pd.to_datetime(table.index, format="ISO8601")
        return table["close"], table["open"]

    def _bar_pages(self, symbols: list[str], first: int, last: int) -> list[Json]:
        # A bar is stamped at midnight in New York. Ending at noon keeps clear of the minutes that need a subscription.
        span = {"start": f"{to_text(first)}T00:00:00Z", "end": f"{to_text(last)}T12:00:00Z"}
        values = {"symbols": ",".join(symbols), "timeframe": "1Day", "adjustment": "all", "limit": 10_000}
        try:
            return self._data_pages("/stocks/bars", values | span, "v2")
        except Refused as refusal:
            if "symbol" not in refusal.reason.lower():
                raise
        half = len(symbols) // 2  # one bad symbol fails the whole request
        parts = (symbols[:half], symbols[half:]) if half else ()
        return [page for part in parts for page in self._bar_pages(part, first, last)]
