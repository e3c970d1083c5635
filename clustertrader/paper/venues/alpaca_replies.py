"""From Alpaca's JSON and symbols to a venue's typed records.

The SDK's own models are not used: new fields and values have broken them before.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from clustertrader.market.calendar import to_day
from clustertrader.paper.venues.venue import Asset, Clock, CorporateAction, OrderReport, VenueAccount, VenuePosition

Json = dict[str, Any]

ACTION_TYPES = (
    *("forward_split", "reverse_split", "stock_dividend", "unit_split", "name_change", "spin_off"),
    *("cash_merger", "stock_merger", "stock_and_cash_merger", "redemption", "worthless_removal"),
)
BLOCKS = {
    "account_blocked": "Alpaca has blocked this account.",
    "trading_blocked": "Alpaca has blocked trading on this account.",
    "trade_suspended_by_user": "Trading is suspended in this Alpaca account's settings (trade_suspended_by_user).",
}


def symbol_of(ticker: str) -> str:
    """Yahoo's BRK-B is Alpaca's BRK.B."""
    return ticker.upper().replace("-", ".")


def ticker_of(symbol: str) -> str:
    return symbol.replace(".", "-")


def in_new_york(stamp: str) -> pd.Timestamp:
    return pd.Timestamp(stamp).tz_convert("America/New_York")


def clock_of(reply: Json) -> Clock:
    now = in_new_york(reply["timestamp"])
    trading = now if reply["is_open"] else in_new_york(reply["next_open"])
    return Clock(now.tz_convert("UTC"), reply["is_open"], to_day(now), to_day(trading))


def account_of(reply: Json) -> VenueAccount:
    cash, equity, power = (float(reply[name]) for name in ("cash", "equity", "buying_power"))
    blocked = next((why for flag, why in BLOCKS.items() if reply.get(flag)), "")
    return VenueAccount(reply["id"], cash, equity, power, reply.get("shorting_enabled", True), blocked)


def position_of(reply: Json) -> VenuePosition:
    side = -1 if reply["side"] == "short" else 1
    return VenuePosition(side * abs(float(reply["qty"])), float(reply.get("current_price") or 0))


def asset_of(reply: Json) -> Asset:
    easy = reply["borrow_status"] == "easy_to_borrow" if "borrow_status" in reply else reply.get("easy_to_borrow")
    return Asset(bool(reply.get("tradable")), bool(reply.get("shortable") and easy), bool(reply.get("fractionable")))


def report_of(reply: Json, now: pd.Timestamp) -> OrderReport:
    side = 1 if reply["side"] == "buy" else -1
    shares, filled, price = (float(reply.get(name) or 0) for name in ("qty", "filled_qty", "filled_avg_price"))
    time = in_new_york(reply.get("filled_at") or reply.get("updated_at") or now.isoformat())
    heir = reply.get("replaced_by") or ""
    return OrderReport(reply["id"], reply["status"], side * shares, side * filled, price, time, heir)


def actions_of(by_type: Mapping[str, list[Json] | None]) -> Iterator[CorporateAction]:
    for kind in ACTION_TYPES:
        for reply in by_type.get(f"{kind}s") or []:
            if any(reply.get(f"{role}_rate") == 0 for role in ("old", "new", "source", "acquiree", "acquirer")):
                continue  # the list covers every stock, and one senseless entry must not stop all accounts
            action = _action_of(kind, reply)
            if action.cash or action.receives != {action.ticker: 1}:  # the company's name alone may change
                yield action


def _action_of(kind: str, reply: Json) -> CorporateAction:
    day = to_day(reply.get("ex_date") or reply.get("effective_date") or reply["process_date"])
    named = (reply.get(f"{role}symbol") for role in ("", "old_", "source_", "acquiree_"))
    old = ticker_of(next(filter(None, named), ""))
    new = ticker_of(reply.get("new_symbol") or reply.get("acquirer_symbol") or old)
    match kind:
        case "forward_split" | "reverse_split":
            return CorporateAction("split", old, day, {new: reply["new_rate"] / reply["old_rate"]})
        case "stock_dividend":
            return CorporateAction("split", old, day, {old: 1 + reply["rate"]})
        case "name_change":
            return CorporateAction("rename", old, day, {new: 1.0})
        case "spin_off":
            return CorporateAction("spin-off", old, day, {old: 1.0, new: reply["new_rate"] / reply["source_rate"]})
        case "unit_split":
            rates = {new: reply["new_rate"], ticker_of(reply["alternate_symbol"]): reply["alternate_rate"]}
            parts = {ticker: rate / reply["old_rate"] for ticker, rate in rates.items()}
            return CorporateAction("spin-off", old, day, parts)
        case "stock_merger" | "stock_and_cash_merger":
            ratio = reply["acquirer_rate"] / reply["acquiree_rate"]
            return CorporateAction("merger", old, day, {new: ratio}, reply.get("cash_rate", 0.0))
    return CorporateAction("merger" if kind == "cash_merger" else "removal", old, day, {}, reply.get("rate", 0.0))
