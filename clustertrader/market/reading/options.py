"""What users can say about their files, and the column names we know."""

import logging
import re
from dataclasses import dataclass, field
from os import PathLike
from typing import Literal, TypeAlias

import pandas as pd

from clustertrader.parameters import Configurable, reject_unknown

Source: TypeAlias = str | PathLike[str] | pd.DataFrame | pd.Series

log = logging.getLogger("clustertrader.reading")
"""Says, at level INFO, how each table was understood. `check` shows it."""

# Best name first, as `plain_name` spells them.
_NAMES = {
    "date": "date dates datetime timestamp tradedate tradingdate datadate day time",
    "ticker": "ticker symbol tickersymbol tickers symbols tic ric code stock asset instrument variable name",
    "adjusted_close": "adjclose adjustedclose closeadj closeadjusted adjusted adjprice adjustedprice adjcloseprice",
    "adjusted_open": "adjopen adjustedopen openadj openadjusted",
    "close": "close closelast closeprice closingprice pxlast lastprice last price prc",
    "open": "open openprice openingprice pxopen",
    "sector": "sector gicssector sectorname sectors industry group",
    "name": "name security company companyname",
    "start": "startdate start from added dateadded",
    "end": "enddate end to until thru removed dateremoved",
    "market": "mktrf",
    "risk_free": "rf riskfree",
}
COLUMN_NAMES = {role: names.split() for role, names in _NAMES.items()}
_NOT_PLAIN = re.compile(r"^\d\. |(?<=\w) ?\([^)]*\)$|[\W_]")


def plain_name(label: object) -> str:
    """A header without case, spaces, punctuation, a vendor's numbering or a unit in brackets."""
    text = str(label).strip().casefold()
    return text if text.isalnum() else _NOT_PLAIN.sub("", re.sub(r"\((adj\w*)\.?\)", r"\1", text))


@dataclass(frozen=True, kw_only=True)
class ReadOptions(Configurable):
    """Settles what a file leaves open. Each is also a command-line option."""

    columns: dict[str, str] = field(default_factory=dict)
    """Role to header, as in ``{"close": "Zamkniecie"}``."""
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    duplicates: Literal["error", "first", "last"] = "error"
    nonpositive: Literal["error", "missing"] = "error"
    allow_unmatched: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        reject_unknown(self.columns, COLUMN_NAMES, "role in `columns=`")

    def find(self, role: str, headers: list[str]) -> int | None:
        """The position of the header that plays `role`: the user's choice, else a name we know."""
        return self.find_all([role], headers).get(role)

    def find_all(self, roles: list[str], headers: list[str]) -> dict[str, int]:
        """The same for several roles, leaving out those that no header plays."""
        plain = [plain_name(header) for header in headers]
        taken = {plain_name(header) for header in self.columns.values()}
        found = {}
        for role in roles:
            chosen = [plain_name(self.columns[role])] if role in self.columns else []
            names = chosen + [name for name in COLUMN_NAMES[role] if name not in taken]
            if self.columns.get(role) in headers:
                found[role] = headers.index(self.columns[role])
            elif present := [name for name in names if name in plain]:
                found[role] = plain.index(present[0])
        return found
