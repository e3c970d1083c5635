"""What a table holds, by date and ticker, and the joining of several such tables."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from clustertrader.errors import InputError
from clustertrader.market.calendar import to_dates, to_days
from clustertrader.market.reading.limits import check_limit
from clustertrader.market.reading.options import ReadOptions, exact_roles

REMOVE_ONE = "Remove the duplicate, or pass `duplicates='first'` or last."


@dataclass(frozen=True)
class Grids:
    """For each role, such as the close or a split factor, an array of ascending `days` by sorted `tickers`."""

    source: str
    kind: str
    days: np.ndarray
    tickers: np.ndarray
    values: dict[str, np.ndarray]
    headers: tuple[str, ...] = ()

    def frame(self, values: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(values, to_dates(to_days(self.days)), pd.Index(self.tickers, dtype=object), copy=False)


def check_size(source: str, days: np.ndarray, tickers: int) -> None:
    check_limit(source, tickers, "tickers")
    check_limit(f"{source}, from {days[0]} to {days[-1]},", (days[-1] - days[0]).astype(int) / 365.25, "years")
    check_limit(source, len(days) * tickers, "dates times tickers")


def differ(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Where both are given and disagree."""
    with np.errstate(invalid="ignore", divide="ignore"):  # equal zeros and equal infinities give NaN
        return np.abs(left / right - 1) > 1e-9


def join(parts: list[Grids], source: str, kind: str, wanted: str, options: ReadOptions) -> Grids:
    """Parts may hold other stocks, other days or both. Where they overlap they must agree."""
    days = np.unique(np.concatenate([part.days for part in parts]))
    tickers = pd.Index(sorted({ticker for part in parts for ticker in part.tickers}), dtype=object)
    check_size(source, days, len(tickers))
    roles = dict.fromkeys(role for part in parts for role in part.values)
    joined = {role: np.full((len(days), len(tickers)), np.nan) for role in roles}
    for part in parts[:: -1 if options.duplicates == "first" else 1]:
        place = np.ix_(np.searchsorted(days, part.days), tickers.get_indexer(part.tickers))
        for role, values in part.values.items():
            earlier = joined[role][place]
            if role in exact_roles(wanted) and options.duplicates == "error":
                for row, column in np.argwhere(differ(earlier, values))[:1]:
                    day, ticker = part.days[row], part.tickers[column]
                    other = next(other.source for other in parts if ticker in other.tickers and day in other.days)
                    both = f"{other} and {part.source} both hold" if other != part.source else f"{other} twice holds"
                    raise InputError(f"{both} {ticker}, with different values on {day}. {REMOVE_ONE}")
            joined[role][place] = np.where(np.isnan(values), earlier, values)
    return Grids(source, kind, days, tickers.to_numpy(), joined)
