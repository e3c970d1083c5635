"""What the fake Alpaca knows of the market: prices, corporate actions and bars, as its data spec describes them."""

import uuid
from dataclasses import dataclass

import numpy as np
import pandas as pd

ASSET_ID = str(uuid.UUID(int=7))
IEX_SHARE = 0.03


class No(Exception):
    def __init__(self, status, message, headers=None):
        self.status, self.message, self.headers = status, message, headers or {}


@dataclass
class Action:
    """Each share of `symbol` becomes `receives` and `cash` at the open of `row`."""

    type: str
    fields: dict
    symbol: str
    row: int
    receives: dict
    cash: float = 0.0
    applied: int | None = None
    """So many sessions later, positions change. Alpaca's paper accounts never change them."""
    by_old_position: bool = False
    """Whether a late change goes by the position on the action's day, and not by the present one."""
    announced: int = -5
    """So many sessions later, it is listed. Alpaca promises no time."""
    held: object = 0


class FakeMarket:
    """`close`, `opens` and `volume` are raw, by session and by each company's first symbol."""

    def __init__(self, close, opens):
        self.close, self.opens = close.copy(), opens.copy()
        self.volume = pd.DataFrame(1e9, close.index, close.columns)
        self.actions, self.adjustments = [], []
        self.listings = {symbol: [symbol, 0, len(close)] for symbol in close}
        """By symbol: its company's column, its first row, and the row after its last."""
        self.bar_errors = {}
        """By column and row, a factor on the close that is served, or NaN for no bar."""
        self.page_size, self.bar_lag, self.has_sip = 10_000, 0, True

    def day(self, row):
        return f"{self.close.index[row]:%Y-%m-%d}"

    def is_listed(self, symbol):
        _, first, end = self.listings.get(symbol, (symbol, 0, np.inf))
        return first <= self.row < end

    def _act(self, kind, fields, symbol, row, receives, cash=0.0, **timing):
        dates = dict.fromkeys(["process_date", "effective_date" if "merger" in kind else "ex_date"], self.day(row))
        self.actions.append(Action(kind, fields | dates | {"id": ASSET_ID}, symbol, row, receives, cash, **timing))

    def _rescale(self, symbol, row, price, shares=1):
        column = self.listings[symbol][0]
        for table, factor in ((self.close, price), (self.opens, price), (self.volume, shares)):
            table.loc[table.index[row] :, column] *= factor
        self.adjustments.append((column, row, price, shares))

    def split(self, symbol, row, ratio, **timing):
        self._rescale(symbol, row, 1 / ratio, ratio)
        rates = {"new_rate": ratio, "old_rate": 1} if ratio > 1 else {"new_rate": 1, "old_rate": 1 / ratio}
        fields = rates | {"symbol": symbol, "cusip": "1", "old_cusip": "1", "new_cusip": "2"}
        self._act("forward_split" if ratio > 1 else "reverse_split", fields, symbol, row, {symbol: ratio}, **timing)

    def dividend(self, symbol, row, share):
        """A paper account is paid nothing."""
        self._rescale(symbol, row, 1 - share)

    def rename(self, old, new, row, **timing):
        self.listings[new] = [self.listings[old][0], row, self.listings[old][2]]
        self.listings[old][2] = row
        fields = {"old_symbol": old, "new_symbol": new, "old_cusip": "1", "new_cusip": "1"}
        self._act("name_change", fields, old, row, {new: 1}, **timing)

    def merge(self, symbol, row, cash=0.0, acquirer=None, rate=0.0, **timing):
        self.listings[symbol][2] = row
        fields, kind = {"acquiree_symbol": symbol, "acquiree_cusip": "1", "rate": cash}, "cash_merger"
        if acquirer:
            kind = "stock_and_cash_merger" if cash else "stock_merger"
            fields |= {"acquirer_symbol": acquirer, "acquirer_cusip": "2", "acquirer_rate": 2 * rate}
            fields |= {"acquiree_rate": 2} | ({"cash_rate": fields.pop("rate")} if cash else {})
        self._act(kind, fields, symbol, row, {acquirer: rate} if acquirer else {}, cash, **timing)

    def spin_off(self, symbol, row, new, rate, **timing):
        """The parent falls by what the new shares are worth at that open."""
        self.listings[new][1] = row
        self._rescale(symbol, row, 1 - rate * self.opens[new].iloc[row] / self.opens[symbol].iloc[row])
        fields = {"source_symbol": symbol, "source_rate": 2, "new_symbol": new, "new_rate": 2 * rate}
        fields |= {"source_cusip": "1", "new_cusip": "2"}
        self._act("spin_off", fields, symbol, row, {symbol: 1, new: rate}, **timing)

    def _corporate_actions(self, query):
        found = {}
        for action in self.actions:
            listed = action.row + action.announced <= self.row and action.type in query["types"].split(",")
            if listed and query["start"] <= action.fields["process_date"] <= query["end"]:
                found.setdefault(f"{action.type}s", []).append(action.fields)
        return {"corporate_actions": found, "next_page_token": None}

    def _bars(self, query):
        symbols, feed = sorted(query["symbols"].split(",")), query.get("feed", "iex")
        if feed == "sip" and not self.has_sip:
            raise No(403, "subscription does not permit querying recent SIP data")
        if bad := [symbol for symbol in symbols if symbol not in self.listings]:
            raise No(400, f"invalid symbol: {bad[0]}")
        days = self.close.index.tz_localize("America/New_York").tz_convert("UTC")
        stamps = days.strftime("%Y-%m-%dT%H:%M:%SZ").tolist()
        wanted = [row for row in range(self.row + 1 - self.bar_lag) if query["start"] <= stamps[row] <= query["end"]]
        tables, rows = [table.to_numpy() for table in (self.close, self.opens, self.volume)], []
        for symbol in symbols:
            column, first, end = self.listings[symbol]
            close, opens, volume = (table[:, self.close.columns.get_loc(column)].copy() for table in tables)
            for stock, row, price, shares in self.adjustments if query.get("adjustment") == "all" else ():
                if stock == column and row <= self.row:
                    close[:row], opens[:row], volume[:row] = (
                        close[:row] * price,
                        opens[:row] * price,
                        volume[:row] * shares,
                    )
            # A new symbol brings the company's earlier bars with it.
            since = first if symbol == column or first > self.row else 0
            for row in wanted:
                last = float(close[row]) * self.bar_errors.get((column, row), 1)
                if since <= row < end and last > 0:
                    start, size = float(opens[row]), int(volume[row] * (1 if feed == "sip" else IEX_SHARE))
                    prices = {"o": start, "h": max(start, last), "l": min(start, last), "c": last, "vw": last}
                    rows.append((symbol, prices | {"t": stamps[row], "v": size, "n": 1}))
        start = int(query.get("page_token", 0))
        stop, bars = start + min(int(query.get("limit", 1000)), self.page_size), {}
        for symbol, bar in rows[start:stop]:
            bars.setdefault(symbol, []).append(bar)
        return {"bars": bars, "next_page_token": str(stop) if stop < len(rows) else None}
