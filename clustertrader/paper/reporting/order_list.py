"""Orders as a file that can be traded at another broker."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from clustertrader.errors import InputError
from clustertrader.files import check_output_file, output_file, write_csv
from clustertrader.market.calendar import PLAIN_WEEKS
from clustertrader.paper.store.trades import Order
from clustertrader.parameters import checked

OrdersFormat = Literal["csv", "ibkr"]
CURRENCIES = {"XNYS": "USD", "XNAS": "USD", "XTKS": "JPY", "XLON": "GBP", "XETR": "EUR", "XPAR": "EUR", "XTSE": "CAD"}
CURRENCIES |= {"XHKG": "HKD", "XASX": "AUD", "XSWX": "CHF", "XSTO": "SEK", "XBOM": "INR"}


def order_list(orders: Sequence[Order]) -> pd.DataFrame:
    """Sales first, since they pay for the purchases, and on each side the largest first.

    `shares` and `value` are positive. `price` is the close at which the order was sized.
    """
    table = pd.DataFrame(orders, columns=Order._fields).astype(dict.fromkeys(["shares", "filled", "reference"], float))
    table = table.assign(
        side=np.where(table["shares"] > 0, "buy", "sell"),
        shares=table["shares"].abs(),
        filled=table["filled"].abs(),
        price=table["reference"].where(table["reference"] > 0),
    )
    table = table.assign(value=table["shares"] * table["price"]).sort_values(["side", "value"], ascending=False)
    return table[["ticker", "side", "shares", "price", "value", "status", "filled", "id"]].reset_index(drop=True)


def basket(orders: Sequence[Order], positions: Mapping[str, float], calendar: str) -> pd.DataFrame:
    """For Interactive Brokers' Basket Trader, which takes whole shares. `positions` include what has filled.

    It is the holding that is rounded, before and after, so that fractions never add up to a stray short.
    """
    currency = "USD" if calendar in PLAIN_WEEKS else CURRENCIES.get(calendar)
    if currency is None:
        raise InputError(f"A basket needs a currency, and none is known for {calendar}. Use `orders_format='csv'`.")
    before = np.array([positions.get(order.ticker, 0.0) - order.filled for order in orders])
    after = before + [order.shares for order in orders]
    sizes = (np.trunc(after.round(6)) - np.trunc(before.round(6))).astype(int)
    symbols = [_symbol(order.ticker, currency) for order in orders]
    table = pd.DataFrame({"Action": np.where(sizes > 0, "BUY", "SELL"), "Quantity": np.abs(sizes), "Symbol": symbols})
    table = table.assign(SecType="STK", Exchange="SMART", Currency=currency, TimeInForce="DAY", OrderType="MKT")
    return table[sizes != 0].sort_values("Action", ascending=False, kind="stable")


def _symbol(ticker: str, currency: str) -> str:
    """BRK-B is BRK B there, and Yahoo's 7203.T is 7203."""
    if currency == "USD":
        return re.sub(r"[-./](?=[A-Z]$)", " ", ticker.upper())
    return re.sub(r"\.[A-Z]{1,2}$", "", ticker.upper())


class OrdersFile:
    """Checked when it is made, so that a bad path stops a run before it trades."""

    def __init__(self, path: Path, orders_format: str, inputs: Iterable[Path]) -> None:
        self._path, self._inputs = path.expanduser(), list(inputs)
        self._format = checked("orders_format", orders_format, OrdersFormat)
        check_output_file(self._path, "orders", self._inputs)

    def table(self, orders: Sequence[Order], positions: Mapping[str, float], calendar: str | None) -> pd.DataFrame:
        return basket(orders, positions, calendar or "XNYS") if self._format == "ibkr" else order_list(orders)

    def write(self, table: pd.DataFrame) -> None:
        with output_file(self._path, "orders", self._inputs) as draft:
            write_csv(table, draft)
