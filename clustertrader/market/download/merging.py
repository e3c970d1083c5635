"""Deciding what may join or replace saved prices."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from clustertrader.errors import InputError, some
from clustertrader.market.download.retries import FetchError
from clustertrader.market.download.yahoo import PRICE_COLUMNS


def updated(saved: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """`new`, with any days that only `saved` has rescaled to its basis."""
    lost = saved.index.difference(new.index)
    if lost.empty:
        return new
    factors = (new["close"] / saved["close"]).dropna()
    if len(factors) < 3 or np.median(np.abs(np.diff(np.log(factors)))) > 1e-3:
        raise FetchError("Yahoo's history is not the saved one, so the ticker may have been reused")
    if lost[-1] > factors.index[-1] and new.index[-1] > factors.index[-1]:  # a split could hide between the two
        raise FetchError("Yahoo's history lacks the last saved day")

    def on_lost_days(ratios: pd.Series) -> pd.Series:
        """Scaled as the next day that both have, a day keeps its saved return to that one."""
        return ratios.bfill().ffill().reindex(lost)

    kept = saved.loc[lost].copy()
    kept[PRICE_COLUMNS] = kept[PRICE_COLUMNS].mul(on_lost_days(new["close"] / saved["close"]), axis=0)
    # Volume follows splits alone, and the money that was traded never changes.
    kept["volume"] *= on_lost_days((saved["traded_value"] / saved["volume"]) / (new["traded_value"] / new["volume"]))
    merged = pd.concat([new, kept]).sort_index()
    merged.attrs = new.attrs
    return merged


def check_former_member(history: pd.DataFrame, joined: pd.Timestamp) -> None:
    """Yahoo answers for whoever holds a ticker today, who may never have been in the index."""
    is_us_stock = history.attrs["kind"] in (None, "EQUITY") and history.attrs["currency"] in (None, "USD")
    if not is_us_stock or history.index[0] > joined + pd.Timedelta(days=14):
        raise FetchError("Yahoo's prices do not fit its time in the index, so the ticker may have been reused")


def check_one_currency(currencies: Mapping[str, str], saved: Collection[str]) -> list[str]:
    """Refuse to mix currencies. Tickers that are saved already carry on, and the note about them is returned."""
    groups: dict[str, list[str]] = {}
    for symbol, currency in currencies.items():
        groups.setdefault(currency, []).append(symbol)
    if len(groups) < 2:
        return []
    listing = "; ".join(f"{some(symbols)} in {currency}" for currency, symbols in groups.items())
    message = (
        f"The prices are in several currencies, which one portfolio cannot add up: {listing}. "
        "Download each currency to a folder of its own with `out=`."
    )
    if any(set(symbols).isdisjoint(saved) for symbols in groups.values()):
        raise InputError(message)
    return [message]
