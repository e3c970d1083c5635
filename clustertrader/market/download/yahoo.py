"""One ticker's adjusted history from Yahoo, through yfinance."""

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from clustertrader.errors import import_extra
from clustertrader.market.download.retries import FetchError, PassingError, patiently

SYMBOL = re.compile(r"[A-Z0-9^][A-Z0-9.=&_-]{0,29}")
SETTLING = pd.Timedelta(minutes=20)
"""How long after the bell a delayed feed may still change the day's bar."""
PRICE_COLUMNS = ["close", "open", "high", "low"]
COLUMNS = [*PRICE_COLUMNS, "volume", "traded_value"]
SUBUNITS = {"GBp": ("GBP", 100), "GBX": ("GBP", 100), "ZAc": ("ZAR", 100), "ILA": ("ILS", 100), "KWF": ("KWD", 1000)}
"""Quotes in pence, cents, agorot and fils: the currency, and how many of them make one of it."""
_NO_DATA = re.compile(r"No data found|Data doesn't exist")
_DAY = pd.Timedelta(days=1)


def now() -> pd.Timestamp:
    return pd.Timestamp.now("UTC")


def yahoo_symbol(ticker: str) -> str:
    """Yahoo writes a share class as BRK-B, and keeps the dot for exchanges, as in BP.L."""
    return re.sub(r"^([A-Z]+)[./]([ABC])$", r"\1-\2", ticker.strip().upper())


@patiently
def fetch_history(symbol: str, start: pd.Timestamp) -> pd.DataFrame:
    """The `COLUMNS` of the finished sessions since `start`, all on today's adjustment basis.

    Its attrs give the `kind` of instrument, its `currency` and `zone`, the last day whose bar can be `due`, and until
    when it is `current`.
    """
    asked = now()
    bars, about = _ask(symbol, start)
    currency, subunits = SUBUNITS.get(about["currency"], (about["currency"], 1))
    history = _adjusted(bars, subunits)
    zone = about["exchangeTimezoneName"]
    today = asked.tz_convert(zone).tz_localize(None).normalize()
    bell = _closing_bell(about)
    has_closed = bell is not None and bell.date() == today.date() and asked >= bell + SETTLING
    due = today if has_closed else today - _DAY
    history = history.loc[:due]
    if history.empty:
        raise FetchError("Yahoo has no finished session")
    # The next bar is finished at the same time of day as the last one, on some later day.
    current = asked if bell is None else bell + SETTLING + math.ceil((asked - bell - SETTLING) / _DAY) * _DAY
    history.attrs = {
        "kind": about.get("instrumentType"),
        "currency": currency,
        "zone": zone,
        "due": str(due.date() if bell is None else min(due.date(), bell.date())),
        "current": current.timestamp(),
    }
    return history


def _ask(symbol: str, start: pd.Timestamp) -> tuple[pd.DataFrame, Mapping[str, Any]]:
    """Yahoo's bars and what it says about them. Only its own word that it has none makes a failure permanent."""
    yfinance = import_extra("yfinance", "download")
    debug, errors = yfinance.config.debug, yfinance.exceptions
    # yfinance keeps the reply to its time-zone request even if that is an error, and a retry would replay it.
    yfinance.data.YfData.cache_get.cache_clear()
    # By default it logs a failure and returns an empty frame, which hides the reason.
    hidden, debug.hide_exceptions = debug.hide_exceptions, False
    ticker = yfinance.Ticker(symbol)
    try:
        try:
            bars = ticker.history(start=f"{start:%Y-%m-%d}", auto_adjust=False, actions=False, timeout=30)
        except errors.YFTzMissingError as error:
            ticker.history(period="5d", timeout=30)  # needs no time zone, and so raises with Yahoo's own reason
            raise PassingError("Yahoo did not give its time zone") from error
        if bars.empty:
            raise FetchError("Yahoo has no prices")
        return bars, ticker.get_history_metadata()
    except errors.YFPricesMissingError as error:
        is_described = "instrumentType" in ticker.get_history_metadata()  # a whole answer, without bars
        if is_described or _NO_DATA.match(error.yahoo_reason or ""):
            raise FetchError("Yahoo has no prices") from error
        raise PassingError(f"Yahoo answered with an error ({error.yahoo_reason or 'no reason given'})") from error
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise PassingError("Yahoo answered with something other than prices") from error
    except (errors.YFException, OSError) as error:
        raise PassingError(str(error).partition("\n")[0][:200]) from error
    finally:
        debug.hide_exceptions = hidden


def _adjusted(bars: pd.DataFrame, subunits: int) -> pd.DataFrame:
    """Yahoo's Close and Volume are both adjusted for splits alone, so their product is the money that was traded."""
    bars = bars.set_axis(bars.index.tz_localize(None).normalize().as_unit("us").rename("date"))
    prices = bars[["Adj Close", "Close", "Open", "High", "Low"]].astype(float) / subunits
    prices = prices.where(np.isfinite(prices) & (prices > 0))
    close, volume = prices["Close"], bars["Volume"].astype(float)
    # yfinance writes 0 for a volume that it lacks. A price that moved was traded, in an unknown amount.
    moved = (prices["High"] > prices["Low"]) | (close != close.shift())
    volume = volume.where((volume > 0) | ((volume == 0) & ~moved & (volume > 0).any()))
    history = prices[["Open", "High", "Low"]].mul(prices["Adj Close"] / close, axis=0).rename(columns=str.lower)
    history = history.assign(close=prices["Adj Close"], volume=volume, traded_value=volume * close)
    return history[COLUMNS].dropna(subset="close")


def _closing_bell(about: Mapping[str, Any]) -> pd.Timestamp | None:
    """When the exchange's latest or running session ends, in its own zone."""
    end = about.get("currentTradingPeriod", {}).get("regular", {}).get("end")
    return end if isinstance(end, pd.Timestamp) else None
