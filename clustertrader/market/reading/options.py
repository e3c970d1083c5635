"""What users can say about their files, the column names we know, and the limits on size."""

import re
from dataclasses import dataclass, field
from os import PathLike
from typing import Literal, TypeAlias

import pandas as pd

from clustertrader.errors import InputError
from clustertrader.parameters import Configurable, reject_unknown

Source: TypeAlias = str | PathLike[str] | pd.DataFrame | pd.Series

MAX_TICKERS = 10_000
MAX_YEARS = 100
MAX_BYTES = 2 * 10**9
MAX_CELLS = 400_000_000
MAX_WORKBOOK_BYTES = 500 * 10**6
MAX_WORKBOOK_CELLS = 20_000_000

# Best name first, as `plain_name` spells them.
COLUMN_NAMES = {
    "date": ("date", "datetime", "timestamp", "tradedate", "tradingdate", "datadate", "day", "time"),
    "ticker": ("ticker", "symbol", "tickersymbol", "tickers", "tic", "code", "stock", "asset", "name"),
    "adjusted_close": ("adjclose", "adjustedclose", "closeadj", "closeadjusted", "adjusted", "adjprice"),
    "adjusted_open": ("adjopen", "adjustedopen", "openadj"),
    "close": ("close", "closelast", "closeprice", "closingprice", "pxlast", "last", "price", "prc"),
    "open": ("open", "openprice", "openingprice", "pxopen"),
    "sector": ("sector", "gicssector", "sectorname", "industry", "group"),
    "name": ("name", "security", "company", "companyname"),
    "start": ("startdate", "start", "from", "added", "dateadded"),
    "end": ("enddate", "end", "to", "until", "removed", "dateremoved"),
}


def plain_name(label: object) -> str:
    """A header without case, spaces, punctuation, a vendor's numbering or a unit in brackets."""
    return re.sub(r"^\d\. |(?<=\w) ?\([^)]*\)$|[\W_]", "", str(label).strip().casefold())


@dataclass(frozen=True, kw_only=True)
class ReadOptions(Configurable):
    """Settles what a file leaves open. Each is also a command-line option."""

    columns: dict[str, str] = field(default_factory=dict)
    """Role to header, as in ``{"close": "Zamkniecie"}``."""
    date_order: Literal["dmy", "mdy"] | None = None
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    duplicates: Literal["error", "first", "last"] = "error"
    nonpositive: Literal["error", "missing"] = "error"
    allow_unmatched: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        reject_unknown(self.columns, COLUMN_NAMES, "role in --columns")

    def find(self, role: str, headers: list[str]) -> int | None:
        """The position of the header that plays `role`: the user's choice, else a name we know."""
        plain = [plain_name(header) for header in headers]
        chosen = [plain_name(self.columns[role])] if role in self.columns else []
        taken = {plain_name(header) for header in self.columns.values()}
        known = [name for name in COLUMN_NAMES[role] if name not in taken]
        return next((plain.index(name) for name in chosen + known if name in plain), None)


def check_limit(source: str, found: int, limit: int, unit: str) -> None:
    if found > limit:
        raise InputError(f"{source} has more than the limit of {limit:,} {unit}.")
