"""A stateful stand-in for Alpaca on loopback, with the rules that its specs and docs describe."""

import json
import threading
import uuid
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pandas as pd

from tests.paper.fake_market import ASSET_ID, FakeMarket, No

KEY, SECRET = "PKFAKEKEYID0123", "fake-secret-0123456789"
ENDED = ("filled", "canceled", "expired", "rejected", "replaced")


class FakeAlpaca(FakeMarket):
    """Time moves only by `evening` and `morning`. Unless asked, it applies no corporate action."""

    def __init__(self, close, opens, cash=100_000.0, specs=None):
        super().__init__(close, opens)
        self.cash, self.specs = cash, specs
        self.account_id, self.margin, self.suspended = str(uuid.UUID(int=1)), 2, False
        self.positions, self.orders, self.by_client_id, self.prices = {}, [], {}, {}
        self.assets = {symbol: {} for symbol in close}
        self.requests, self.refusals, self.violations = [], [], []
        self.fill_share = lambda order: 1
        """Of what is left of an order, each time that it is matched."""
        self.before = self.after = lambda method, path, body: None
        """May raise `No`, before or after a request has had its effect."""
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), type("Handler", (Handler,), {"venue": self}))
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def _set_time(self, row, time, prices):
        self.row, today = row, prices.iloc[row].dropna().to_dict()
        columns = {symbol: column for symbol, (column, *_) in self.listings.items() if self.is_listed(symbol)}
        self.prices = self.prices | {symbol: today[column] for symbol, column in columns.items() if column in today}
        self.now = pd.Timestamp(f"{self.close.index[row]:%Y-%m-%d} {time}", tz="America/New_York")
        self.is_open = time < "16:00"

    def morning(self, row):
        """Queued orders fill at the open. Sessions that were skipped are played first."""
        while self.row < row - 1:
            self.evening(self.row + 1)
        is_new = self.row < row
        self._set_time(row, "09:31", self.opens)
        for action in self.actions if is_new else ():
            if action.row == row:
                action.held = self.positions.get(action.symbol, 0)
            if action.applied is not None and action.row + action.applied == row:
                self._apply(action)
        for order in self.open_orders():
            held = self.positions.get(order["symbol"], 0) * (-1 if order["side"] == "buy" else 1)
            left = Decimal(order["qty"]) - Decimal(order["filled_qty"])
            # An action may have changed the position. No fill crosses zero, or leaves a short with a fraction.
            crosses = left > held and (held > 0 or order["position_intent"].endswith("close"))
            if not self.is_listed(order["symbol"]) or crosses or (held > 0 and order["side"] == "buy" and left % 1):
                order["status"] = "canceled"
        self.match()

    def _apply(self, action):
        shares = action.held if action.by_old_position else self.positions.get(action.symbol, 0)
        self.cash += float(shares) * action.cash
        for order in self.open_orders() if action.type == "reverse_split" else ():
            if order["symbol"] == action.symbol:
                order["status"] = "canceled"
        for symbol in {action.symbol, *action.receives}:
            ratio = Decimal(repr(action.receives.get(symbol, 0))) - (symbol == action.symbol)
            total = round(self.positions.pop(symbol, 0) + shares * ratio, 9)
            if total < 0:  # a short's fraction is settled in cash
                self.cash += float(total - int(total)) * self.prices[symbol]
                total = Decimal(int(total))
            if total:
                self.positions[symbol] = Decimal(total)

    def evening(self, row):
        """The session is played first, if it has not begun. What is still open at the close expires."""
        if getattr(self, "row", row) < row:
            self.morning(row)
        for order in self.open_orders():
            order["status"] = "expired"
        self._set_time(row, "18:00", self.close)

    def open_orders(self):
        return [order for order in self.orders if order["status"] not in ENDED]

    def held(self):
        return {symbol: float(shares) for symbol, shares in self.positions.items()}

    def values(self):
        return pd.Series({symbol: shares * self.prices[symbol] for symbol, shares in self.held().items()}, dtype=float)

    def equity(self):
        return self.cash + sum(float(shares) * self.prices[symbol] for symbol, shares in self.positions.items())

    def buying_power(self):
        gross = sum(abs(float(shares)) * self.prices[symbol] for symbol, shares in self.positions.items())
        reserved = sum(self._reserve(order) for order in self.open_orders())
        return max(self.margin * self.equity() - gross - reserved, 0)

    def _reserve(self, order):
        rate = {"buy_to_open": 1, "sell_to_open": 1.03}.get(order["position_intent"], 0)
        return rate * (float(order["qty"]) - float(order["filled_qty"])) * self.prices[order["symbol"]]

    def match(self, orders=None):
        for order in orders or self.open_orders():
            symbol, done = order["symbol"], Decimal(order["filled_qty"])
            left, share = Decimal(order["qty"]) - done, self.fill_share(order)
            size = left if share == 1 else Decimal(int(float(left) * share))
            if size:
                signed, price = size if order["side"] == "buy" else -size, self.prices[symbol]
                self.cash -= float(signed) * price
                if total := self.positions.pop(symbol, 0) + signed:
                    self.positions[symbol] = total
                mean = (float(done) * float(order["filled_avg_price"] or 0) + float(size) * price) / float(done + size)
                order.update(
                    filled_qty=f"{done + size:f}", filled_avg_price=repr(mean), updated_at=self.now.isoformat()
                )
                order.update(status="filled" if size == left else "partially_filled")
                order.update(filled_at=self.now.isoformat() if size == left else None)

    def place(self, body):
        symbol, size, buying = body["symbol"], Decimal(body["qty"]), body["side"] == "buy"
        if body["client_order_id"] in self.by_client_id:
            raise No(422, "client_order_id must be unique")
        asset, held = self._asset(symbol), self.positions.get(symbol, 0)
        opening = not held or (held > 0) == buying
        rivals = [order for order in self.open_orders() if order["symbol"] == symbol]
        if self.suspended:
            raise No(403, "new orders are rejected by user request")
        if asset["status"] != "active":
            raise No(422, f"asset {symbol} is not active")
        if (opening and not asset["tradable"]) or size <= 0:
            raise No(422, f"asset {symbol} is not tradable in that size")
        if any(order["side"] != body["side"] for order in rivals):
            raise No(403, "potential wash trade detected")
        if not opening and size + sum(Decimal(o["qty"]) - Decimal(o["filled_qty"]) for o in rivals) > abs(held):
            raise No(403, "insufficient qty available for order")
        if size % 1 and (not asset["fractionable"] or (opening and not buying) or held < 0):
            raise No(422, "fractional orders cannot be sold short, and need a fractionable asset")
        if opening and not buying and not (asset["shortable"] and asset["borrow_status"] == "easy_to_borrow"):
            raise No(422, f"asset {symbol} cannot be sold short")
        order = body | {
            "id": str(uuid.uuid4()),
            "created_at": self.now.isoformat(),
            "updated_at": self.now.isoformat(),
            "status": "new" if self.is_open else "accepted",
            "position_intent": f"{body['side']}_to_{'open' if opening else 'close'}",
            "filled_qty": "0",
            **dict.fromkeys(["notional", "filled_at", "filled_avg_price", "replaced_by"]),
        }
        if opening and self._reserve(order) > self.buying_power():
            raise No(403, "insufficient buying power")
        self.orders.append(order)
        self.by_client_id[order["client_order_id"]] = order
        reply = dict(order)
        if self.is_open:
            self.match([order])
        return reply

    def _asset(self, symbol):
        flags = dict.fromkeys(["tradable", "marginable", "shortable", "easy_to_borrow", "fractionable"], True)
        about = {"id": ASSET_ID, "class": "us_equity", "exchange": "NYSE", "symbol": symbol, "name": symbol}
        status = {"status": "active" if self.is_listed(symbol) else "inactive", "borrow_status": "easy_to_borrow"}
        return about | flags | status | self.assets.get(symbol, {})

    def _position(self, symbol, shares):
        unused = "avg_entry_price market_value cost_basis unrealized_pl unrealized_plpc unrealized_intraday_pl"
        return dict.fromkeys([*unused.split(), "unrealized_intraday_plpc", "lastday_price", "change_today"], "0") | {
            "asset_id": ASSET_ID,
            "symbol": symbol,
            "exchange": "NYSE",
            "asset_class": "us_equity",
            "asset_marginable": True,
            "qty": f"{shares:f}",
            "side": "long" if shares > 0 else "short",
            "current_price": repr(self.prices[symbol]),
        }

    def _answer(self, method, path, query, body):
        if method == "POST":
            return self.place(body)
        if path.startswith("/v2/orders/") or path == "/v2/orders:by_client_order_id":
            by_id = (order for order in self.orders if path.endswith(order["id"]))
            order = self.by_client_id.get(query["client_order_id"]) if query else next(by_id, None)
            if order is None:
                raise No(404, "order not found")
            if method == "GET":
                return order
            if order["status"] in ENDED:
                raise No(422, "order is not cancelable")
            order["status"] = "canceled"
            return None
        match path:
            case "/v2/orders":
                ids = [order["id"] for order in self.orders]
                earlier = self.orders[: ids.index(query["before_order_id"]) if "before_order_id" in query else None]
                return earlier[::-1][: min(int(query.get("limit", 50)), 500)]
            case "/v2/account":
                money = {"cash": self.cash, "equity": self.equity(), "buying_power": self.buying_power()}
                about = {"id": self.account_id, "status": "ACTIVE", "shorting_enabled": self.margin > 1}
                about["trade_suspended_by_user"] = self.suspended
                return about | {name: f"{amount:.2f}" for name, amount in money.items()}
            case "/v2/clock":
                day = f"{self.close.index[self.row + 1]:%Y-%m-%d}"
                times = {"next_open": f"{day}T09:30:00-05:00", "next_close": f"{day}T16:00:00-05:00"}
                return times | {"timestamp": self.now.isoformat(), "is_open": self.is_open}
            case "/v2/positions":
                return [self._position(symbol, shares) for symbol, shares in self.positions.items()]
            case "/v2/assets":
                assets = map(self._asset, self.assets | self.listings)
                return [asset for asset in assets if query.get("status") in (None, asset["status"])]
            case "/v2/stocks/bars":
                return self._bars(query)
            case "/v1/corporate-actions":
                return self._corporate_actions(query)
        raise AssertionError(f"the fake has no {path}")

    def serve(self, method, target, headers, body):
        path, query = urlsplit(target).path, dict(parse_qsl(urlsplit(target).query))
        try:
            if (headers["APCA-API-KEY-ID"], headers["APCA-API-SECRET-KEY"]) != (KEY, SECRET):
                raise No(401, f"unauthorized: {headers['APCA-API-KEY-ID']} {headers['APCA-API-SECRET-KEY']}")
            self.requests.append((method, path))
            self.before(method, path, body)
            with self._lock:
                reply = self._answer(method, path, query, body)
            self.after(method, path, body)
            status, extra = 204 if reply is None else 200, {}
        except No as no:
            status, reply, extra = no.status, {"message": no.message}, no.headers
            if method == "POST" and status in (403, 422):
                self.refusals.append(no.message)
        if self.specs:
            self.specs.check(method, path, query, body, status, reply)
        return status, reply, extra


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def respond(self):
        text = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            status, reply, extra = self.venue.serve(self.command, self.path, self.headers, json.loads(text or "null"))
        except Exception as error:
            self.venue.violations.append(f"{self.command} {self.path}: {error!r}")
            status, reply, extra = 400, {"message": "the fake failed"}, {}
        content = b"" if reply is None else json.dumps(reply).encode()
        self.send_response(status)
        for name, value in (extra | {"Content-Length": len(content)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_DELETE = respond

    def log_message(self, *arguments):
        pass
