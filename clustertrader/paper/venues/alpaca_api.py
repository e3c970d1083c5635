"""Alpaca's paper service through alpaca-py, with the timeouts, retries and paging that the SDK lacks."""

import os
import time
from collections.abc import Callable, Collection, Sequence
from functools import cached_property, partial
from typing import Any

import pandas as pd
import tenacity

from clustertrader.errors import InputError, import_extra
from clustertrader.market.calendar import to_day, to_text
from clustertrader.paper import wall_clock
from clustertrader.paper.guards import NotNow
from clustertrader.paper.store.trades import Order
from clustertrader.paper.venues import alpaca_replies as replies
from clustertrader.paper.venues.addresses import DATA_HOST, PAPER_HOST, checked_url
from clustertrader.paper.venues.alpaca_replies import Json, symbol_of, ticker_of
from clustertrader.paper.venues.venue import (
    Asset,
    Clock,
    CorporateAction,
    OrderReport,
    Refused,
    VenueAccount,
    VenueBars,
    VenuePosition,
)

TIMEOUT_SECONDS = 30.0
ATTEMPTS = 7
ORDERS_PER_PAGE = 500
SYMBOLS_PER_REQUEST = 200
KEY_NAMES = (("APCA_API_KEY_ID", "APCA_API_SECRET_KEY"), ("ALPACA_API_KEY", "ALPACA_SECRET_KEY"))
BAR_KEYS = {"c": "close", "o": "open", "h": "high", "l": "low", "v": "volume", "vw": "mean_price"}
PROCESSING_DAYS = 45
"""Actions are searched by the day that Alpaca processes them, which may be weeks after they take effect."""
IEX_ONLY = (
    "These keys get only IEX's bars, not the whole market's (sip). Closes can differ from the official ones, quiet "
    "stocks can lack a bar, and traded value is unknown, so there is no participation limit and no impact."
)


class RequestRefused(InputError):
    """Alpaca understood a request and said no."""

    def __init__(self, status: int, reason: str) -> None:
        advice = " Check that the keys are those of a paper account." if status in (401, 403) else ""
        super().__init__(f"Alpaca refused a request with status {status}: {reason}.{advice}")
        self.status, self.reason = status, reason


class Unavailable(NotNow):
    def __init__(self, cause: str, wait: float | None = None) -> None:
        super().__init__(f"Alpaca is not answering ({cause}). Run again later: no order will be sent twice.")
        self.wait = wait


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
    """The `Venue` of an Alpaca paper account."""

    title, calendar = "Alpaca", "XNYS"
    caveat = (
        "Alpaca's paper account pays no dividends and charges no fees or borrow. The benchmark and the backtest earn "
        "dividends and pay costs."
    )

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
        self._feed, self._now = "sip", wall_clock.now()
        self._actions: dict[tuple[int, int], list[CorporateAction]] = {}
        self.notes: list[str] = []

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
        raise RequestRefused(status, " ".join(reason.split())[:200].rstrip("."))

    def _get(self, path: str, values: Json | None = None, **where: str) -> Any:
        return _retried(lambda: self._once("get", path, values, **where))

    def _data_pages(self, path: str, values: Json, version: str) -> list[Json]:
        pages: list[Json] = []
        while not pages or pages[-1].get("next_page_token"):
            token = pages[-1]["next_page_token"] if pages else None
            pages.append(self._get(path, values | {"page_token": token}, base_url=self._data_url, api_version=version))
        return pages

    def clock(self) -> Clock:
        clock = replies.clock_of(self._get("/clock"))
        self._now = clock.now
        return clock

    def account(self) -> VenueAccount:
        return replies.account_of(self._get("/account"))

    def positions(self) -> dict[str, VenuePosition]:
        return {ticker_of(held["symbol"]): replies.position_of(held) for held in self._get("/positions")}

    @cached_property
    def _assets(self) -> dict[str, Asset]:
        return {asset["symbol"]: replies.asset_of(asset) for asset in self._get("/assets", {"status": "active"})}

    def asset(self, ticker: str) -> Asset | None:
        return self._assets.get(symbol_of(ticker))

    def _order(self, order: Order) -> Json | None:
        try:
            if order.venue_id:
                return dict(self._get(f"/orders/{order.venue_id}"))
            return dict(self._get("/orders:by_client_order_id", {"client_order_id": order.id}))
        except RequestRefused as refusal:
            if refusal.status != 404:
                raise
        return None

    def orders(self, wanted: Collection[Order]) -> dict[str, OrderReport | None]:
        """Pages go by id, since times can tie."""
        seen: dict[str, Json] = {}
        values: Json = {"status": "all", "limit": ORDERS_PER_PAGE, "direction": "desc"}
        while len(missing := [order for order in wanted if order.id not in seen]) > 2:
            page = self._get("/orders", values)
            new = {reply["client_order_id"]: reply for reply in page if reply["client_order_id"] not in seen}
            seen |= new
            oldest = min(order.day for order in missing)
            if not new or len(page) < ORDERS_PER_PAGE or to_day(replies.in_new_york(page[-1]["created_at"])) < oldest:
                break
            values["before_order_id"] = page[-1]["id"]
        found = {order.id: seen.get(order.id) or self._order(order) for order in wanted}
        return {key: replies.report_of(reply, self._now) if reply else None for key, reply in found.items()}

    def submit(self, order: Order) -> OrderReport:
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
            if in_doubt and (placed := self._order(order)):
                return placed
            in_doubt = True
            return dict(self._once("post", "/orders", body))

        try:
            return replies.report_of(_retried(attempt), self._now)
        except RequestRefused as refusal:
            if placed := self._order(order):
                return replies.report_of(placed, self._now)
            if refusal.status == 401:
                raise
            raise Refused(refusal.reason) from None

    def cancel(self, order: Order) -> None:
        try:
            _retried(lambda: self._once("delete", f"/orders/{order.venue_id}"))
        except RequestRefused as refusal:
            if refusal.status not in (404, 422):  # these mean that it has ended already
                raise

    def corporate_actions(self, first: int, last: int) -> list[CorporateAction]:
        if (first, last) not in self._actions:
            span = {"start": to_text(first), "end": to_text(last + PROCESSING_DAYS)}
            values = span | {"types": ",".join(replies.ACTION_TYPES), "limit": 1000}
            pages = self._data_pages("/corporate-actions", values, "v1")
            actions = (action for page in pages for action in replies.actions_of(page["corporate_actions"]))
            self._actions[first, last] = [action for action in actions if first <= action.day <= last]
        return self._actions[first, last]

    def bars(self, tickers: Sequence[str], first: int, last: int) -> VenueBars:
        adjusted = self._tables(tickers, first, last, "all")
        fields = {name: adjusted[name] for name in ("high", "low")}
        if self._feed == "sip":  # IEX has a few percent of the market's volume
            # Adjusted prices allow for dividends, which adjusted volumes do not. Only raw ones multiply to money.
            raw = self._tables(tickers, first, last, "raw")
            value = raw["volume"] * raw["mean_price"].where(raw["mean_price"] > 0, raw["close"])
            fields |= {"volume": adjusted["volume"], "traded_value": value.reindex_like(adjusted["close"])}
        return VenueBars(adjusted["close"], adjusted["open"], fields)

    def traded_prices(self, tickers: Sequence[str], first: int, last: int) -> VenueBars:
        raw = self._tables(tickers, first, last, "raw")
        return VenueBars(raw["close"], raw["open"], {})

    def _tables(self, tickers: Sequence[str], first: int, last: int, adjustment: str) -> dict[str, pd.DataFrame]:
        """By the names in `BAR_KEYS`."""
        # A bar is stamped at midnight in New York. Ending at noon keeps clear of the minutes that need a subscription.
        span = {"start": f"{to_text(first)}T00:00:00Z", "end": f"{to_text(last)}T12:00:00Z"}
        values = span | {"timeframe": "1Day", "adjustment": adjustment, "limit": 10_000}
        asked = {symbol_of(ticker): ticker for ticker in tickers}
        symbols = list(asked)
        rows = {
            (bar["t"][:10], asked[symbol]): bar
            for start in range(0, len(symbols), SYMBOLS_PER_REQUEST)
            for page in self._bar_pages(symbols[start : start + SYMBOLS_PER_REQUEST], values)
            for symbol, bars in (page["bars"] or {}).items()
            for bar in bars
        }
        if not rows:
            return dict.fromkeys(BAR_KEYS.values(), pd.DataFrame(index=pd.DatetimeIndex([])))
        table = pd.DataFrame(list(rows.values()), pd.MultiIndex.from_tuples(rows), list(BAR_KEYS), float).unstack()
        table.index = pd.to_datetime(table.index, format="ISO8601")
        return {name: table[key] for key, name in BAR_KEYS.items()}

    def _bar_pages(self, symbols: list[str], values: Json) -> list[Json]:
        try:
            return self._data_pages("/stocks/bars", values | {"symbols": ",".join(symbols), "feed": self._feed}, "v2")
        except RequestRefused as refusal:
            reason = refusal.reason.lower()
            if self._feed == "sip" and (refusal.status == 403 or "subscription" in reason):
                self._feed = "iex"
                self.notes.append(IEX_ONLY)
                return self._bar_pages(symbols, values)
            if "symbol" not in reason:
                raise
        half = len(symbols) // 2  # one bad symbol fails the whole request
        parts = (symbols[:half], symbols[half:]) if half else ()
        return [page for part in parts for page in self._bar_pages(part, values)]
