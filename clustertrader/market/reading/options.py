"""What users can say about their files, and the column names we know."""

import logging
import re
from dataclasses import dataclass, field
from os import PathLike
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from clustertrader.errors import InputError
from clustertrader.market.fields import FIELDS
from clustertrader.parameters import Configurable, reject_unknown

Source: TypeAlias = str | PathLike[str] | pd.DataFrame | pd.Series

UNNAMED = "STOCK"
"""The ticker of a frame that holds one stock and does not say which."""

ALWAYS = np.datetime64("1900-01-01")
"""The date of a value that holds from the start."""

log = logging.getLogger("clustertrader.reading")
"""Says, at level INFO, how each table was understood. `check` shows it."""

# Best name first, as `plain_name` spells them. The fields' names are in market/fields.py.
_NAMES = {
    "date": "date dates datetime timestamp tradedate tradingdate datadate dlycaldt traddt effectivedate "
    "windowstart day time",
    "ticker": "ticker symbol tickersymbol tickers symbols tic ric tscode tckrsymb code stock asset instrument variable "
    "name permno constituents members",
    "identifier": "permno permaticker securityid",
    "series": "series sctysrs",
    "close": "close closelast closeprice closingprice clspric pxlast lastprice last price prc dlyprc dlyclose prccd",
    **{name: f"{name.replace('_', '')} {kind.headers}" for name, kind in FIELDS.items()},
    "price_factor": "adjfactor adjustmentfactor adjustfactor cumadjfactor cumulativeadjustmentfactor",
    "price_divisor": "cfacpr dlycumfacpr cumfacpr ajexdi",
    "split": "splitcoefficient splitfactor splitratio stocksplits split splits",
    "return_factor": "trfd totalreturnfactor",
    "dividend": "divcash dividendamount exdividend cashdividend divamt divd dividend",
    "yahoo_dividend": "dividends",
    "return": "ret dlyret totalreturn totret",
    "delisting_return": "dlret delret delistingreturn",
    "sector": "sector gicssector sectorname sectors industry group",
    "name": "name security company companyname",
    "start": "startdate start from added dateadded mbrstartdt",
    "end": "enddate end to until thru removed dateremoved ending mbrenddt",
    "added": "added add additions addedticker tickeradded",
    "removed": "removed remove removals deleted deletions removedticker tickerremoved",
    "action": "action change event",
    "member": "member ismember inindex",
    "market": "mktrf",
    "risk_free": "rf riskfree",
}
COLUMN_NAMES = {role: names.split() for role, names in _NAMES.items()}
_ADJUSTED = ["adj", "adjusted", "qfq", "hfq", "splitadjusted", "splitadj"]
for _role in ("close", "open", "high", "low", "volume"):
    COLUMN_NAMES[f"adjusted_{_role}"] = [
        spelling for word in _ADJUSTED for name in COLUMN_NAMES[_role] for spelling in (word + name, name + word)
    ] + [f"adjustment{_role}"]
COLUMN_NAMES["adjusted_close"] += ["adjusted", "totalreturnindex", "totreturnindexgrossdvds"]
PRICES = ["close", "open", "adjusted_close", "adjusted_open"]
ALSO_TICKERS = ("open", "last", "price", "prc")
ACTIONS = ["price_factor", "price_divisor", "split", "return_factor", "dividend", "yahoo_dividend", "return"]
_NOT_PLAIN = re.compile(r"^\d\. |(?<=\w) ?\([^)]*\)$|[\W_]")


def plain_name(label: object) -> str:
    """A header without case, spaces, punctuation, a vendor's numbering or a unit in brackets."""
    text = str(label).strip().casefold()
    return text if text.isalnum() else _NOT_PLAIN.sub("", re.sub(r"\((adj\w*)\.?\)", r"\1", text))


def exact_roles(wanted: str) -> list[str]:
    """The columns in which a wrong cell is refused, when a table is read for `wanted`. In others it is a gap."""
    return [*PRICES, wanted]


@dataclass(frozen=True, kw_only=True)
class ReadOptions(Configurable):
    """Settles what a file leaves open. Each is also a command-line option."""

    columns: dict[str, str] = field(default_factory=dict)
    """Role to header, as in ``{"close": "Zamkniecie"}``."""
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    encoding: str | None = None
    """For text that is not UTF-8, UTF-16 or Windows-1252, as in ``"gbk"``."""
    duplicates: Literal["error", "first", "last"] = "error"
    nonpositive: Literal["error", "missing"] = "error"
    allow_unmatched: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        reject_unknown(self.columns, COLUMN_NAMES, "role in `columns=`")
        try:
            b" ".decode(self.encoding or "utf-8", "replace")
        except (LookupError, ValueError):
            raise InputError(f"'{self.encoding}' is no `encoding=` of text, as gbk, cp932 and cp1251 are.") from None

    def find(self, role: str, headers: list[str]) -> int | None:
        """The position of the header that plays `role`: the user's choice, else a name we know."""
        return self.find_all([role], headers).get(role)

    def find_all(self, roles: list[str], headers: list[str]) -> dict[str, int]:
        """The same for several roles, leaving out those that no header plays."""
        positions = {plain_name(header): position for position, header in reversed(list(enumerate(headers)))}
        taken = {plain_name(header) for header in self.columns.values()}
        found = {}
        for role in roles:
            chosen = [plain_name(self.columns[role])] if role in self.columns else []
            known = [name for name in COLUMN_NAMES.get(role, [plain_name(role)]) if name in positions]
            if self.columns.get(role) in headers:
                found[role] = headers.index(self.columns[role])
            elif present := [name for name in chosen if name in positions] + [n for n in known if n not in taken]:
                found[role] = positions[present[0]]
        return found
