"""Tables of dates by stocks that go with the closes: their names in files, how each is adjusted, what is valid."""

from dataclasses import dataclass
from typing import Literal

import numpy as np


@dataclass(frozen=True)
class Field:
    """One kind of table. A new kind is one entry in `FIELDS`.

    >>> field_named("volume").valid(np.array([0, 5, -1, np.nan])).tolist()
    [True, True, False, False]
    """

    name: str
    headers: str = ""
    """Its other names in files, best first, in lower case and without punctuation."""
    is_price: bool = False
    """A price is positive, and is scaled as the close is when that is adjusted for splits and dividends."""
    allows: Literal["any", "nonnegative", "infinite"] = "any"
    """Any finite number; or those from zero up; or those and infinity."""
    holds: bool = False
    """A value holds until the next one, so rows may be sparse, or one number may stand for all dates.
    The other known fields are parts of a day's bar."""

    def valid(self, values: np.ndarray) -> np.ndarray:
        """For each value, whether it is given and possible."""
        lowest = 0 if self.is_price or self.allows != "any" else -np.inf
        above = values > lowest if self.is_price or lowest else values >= lowest
        return above if self.allows == "infinite" else above & (values < np.inf)

    @property
    def rule(self) -> str:
        """What is valid, in words."""
        rules = {"any": "finite", "nonnegative": "finite and not negative", "infinite": "zero or more"}
        return "positive and finite" if self.is_price else rules[self.allows]


FIELDS = {
    field.name: field
    for field in (
        Field("open", "openprice openingprice pxopen openprc dlyopen opnpric prcod", is_price=True),
        Field(
            "high", "highprice pxhigh askhi dlyhigh hghpric prchd hoch tageshoch najwyzszy 高値 最高价", is_price=True
        ),
        Field("low", "lowprice pxlow bidlo dlylow lwpric prcld tief tagestief najnizszy 安値 最低价", is_price=True),
        Field(
            "volume",
            "pxvolume dlyvol cshtrd tottrdqty ttltrdqnty ttltradgvol totaltradedquantity sharestraded vol "
            "volumen wolumen 出来高",
            allows="nonnegative",
        ),
        Field(
            "traded_value",
            "valuetraded tradingvalue dollarvolume turnovervalue dlyprcvol tottrdval ttltrfval 売買代金 成交额 "
            "amount turnover",
            allows="nonnegative",
        ),
        Field("spread_bps", allows="nonnegative", holds=True),
        Field("borrow_bps", allows="infinite", holds=True),  # infinite: the stock cannot be shorted
    )
}


def field_named(name: str) -> Field:
    """A known field, or else the user's own, which may hold any finite number."""
    return FIELDS.get(name) or Field(name)
