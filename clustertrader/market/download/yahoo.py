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
_DAY = pd.Timedelta(days=1)


def now() -> pd.Timestamp:
    return pd.Timestamp.now("UTC")


def yahoo_symbol(ticker: str) -> str:
    """Yahoo writes a share class as BRK-B, and keeps the dot for exchanges, as in BP.L."""
    return re.sub(r"^([A-Z]+)[./]([ABC])$", r"\1-\2", ticker.strip().upper())


@patiently
def fetch_history(symbol: str, start: pd.Timestamp) -> pd.DataFrame:
    """`close` and `open` of the finished sessions since `start`, all on today's adjustment basis.

    Its attrs say what `kind` of instrument it is, and until when it is `current`.
    """
    yfinance = import_extra("yfinance", "download")
    debug, asked = yfinance.config.debug, now()
    # By default yfinance logs a failure and returns an empty frame, which hides the reason.
    hidden, debug.hide_exceptions = debug.hide_exceptions, False
    try:
        ticker = yfinance.Ticker(symbol)
        # No end is passed: yfinance would keep the answer for the life of the process, errors included.
        bars = ticker.history(start=f"{start:%Y-%m-%d}", auto_adjust=True, actions=False, timeout=30)
        about = ticker.get_history_metadata()
    except yfinance.exceptions.YFTickerMissingError as error:
        raise FetchError(f"Yahoo has no prices ({error.rationale})") from error
    except ValueError as error:
        raise PassingError("Yahoo answered with something other than prices") from error
    except (yfinance.exceptions.YFException, OSError) as error:
        if getattr(getattr(error, "response", None), "status_code", None) == 404:
            raise FetchError("Yahoo has no prices (not found)") from error
        raise PassingError(str(error).partition("\n")[0][:200]) from error
    except (LookupError, TypeError, AttributeError) as error:
        raise FetchError(f"Yahoo has no prices (its answer lacks {error})") from error
    finally:
        debug.hide_exceptions = hidden
    if bars.empty:
        raise FetchError("Yahoo has no prices")

    days = bars.index.tz_localize(None).normalize().as_unit("us").rename("date")
    history = pd.DataFrame(bars[["Close", "Open"]].to_numpy(float), days, ["close", "open"])
    history = history.where(np.isfinite(history) & (history > 0))
    today = asked.tz_convert(bars.index.tz).tz_localize(None).normalize()
    bell = _closing_bell(about)
    has_closed = bell is not None and bell.date() == today.date() and asked >= bell + SETTLING
    history = history[(days <= today if has_closed else days < today) & history["close"].notna()]
    if history.empty:
        raise FetchError("Yahoo has no finished session")
    # The next bar is finished at the same time of day as the last one, on some later day.
    current = asked if bell is None else bell + SETTLING + math.ceil((asked - bell - SETTLING) / _DAY) * _DAY
    history.attrs = {"kind": about.get("instrumentType"), "current": current.timestamp()}
    return history


def _closing_bell(about: Mapping[str, Any]) -> pd.Timestamp | None:
    """When the exchange's latest or running session ends, in its own zone."""
    end = about.get("currentTradingPeriod", {}).get("regular", {}).get("end")
    return end if isinstance(end, pd.Timestamp) else None
