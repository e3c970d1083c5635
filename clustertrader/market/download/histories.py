"""Fetching many tickers so that a broken run resumes, and deciding what may replace saved prices."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from clustertrader.errors import InputError
from clustertrader.files import atomic_output
from clustertrader.market.download import yahoo
from clustertrader.market.download.retries import FetchError, PassingError
from clustertrader.progress import with_progress

GIVE_UP_AFTER = 3
"""So many tickers in a row, each out of retries, mean that Yahoo is closed to us for now."""


def fetch_all(
    symbols: Sequence[str], start: pd.Timestamp, resume: Path
) -> tuple[dict[str, pd.DataFrame], dict[str, FetchError]]:
    """The histories and the failures. Each history is kept in the folder `resume` as soon as it arrives."""
    histories: dict[str, pd.DataFrame] = {}
    failures: dict[str, FetchError] = {}
    in_a_row = 0
    for done, symbol in enumerate(with_progress(symbols, "Downloading", len(symbols)), 1):
        path = resume / f"{start:%Y%m%d}-{symbol.encode().hex()}.parquet"
        if (kept := _still_current(path)) is not None:
            histories[symbol] = kept
            continue
        try:
            histories[symbol], in_a_row = yahoo.fetch_history(symbol, start), 0
        except FetchError as error:
            failures[symbol], in_a_row = error, in_a_row + 1 if isinstance(error, PassingError) else 0
        else:
            with atomic_output(resume) as stage:
                histories[symbol].to_parquet(stage / path.name)
        if in_a_row == GIVE_UP_AFTER and done < len(symbols):
            raise InputError(
                f"Yahoo is not answering, so {len(symbols) - done} tickers were not tried and nothing saved was "
                f"changed. Run the same command later to resume. {list_failures(failures)}"
            )
    return histories, failures


def list_failures(failures: Mapping[str, object]) -> str:
    by_reason: dict[str, list[str]] = {}
    for symbol, reason in failures.items():
        by_reason.setdefault(str(reason).rstrip("."), []).append(symbol)
    return "\n".join(f"Failed: {', '.join(symbols)}: {reason}." for reason, symbols in by_reason.items())


def _still_current(path: Path) -> pd.DataFrame | None:
    with suppress(OSError, ValueError, KeyError):
        history = pd.read_parquet(path)
        if yahoo.now().timestamp() < history.attrs["current"]:
            return history
    return None


def updated(saved: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """`new`, with any days that only `saved` has rescaled to its basis."""
    lost = saved.index.difference(new.index)
    if lost.empty:
        return new
    factors = (new["close"] / saved["close"]).dropna()
    if len(factors) < 3 or np.median(np.abs(np.diff(np.log(factors)))) > 1e-3:
        raise FetchError("Yahoo's history is not the saved one, so the ticker may have been reused")
    if lost[-1] > factors.index[-1]:
        raise FetchError("Yahoo's history lacks the last saved day")
    # Scaled as the next day that both have, a day keeps its saved return to that one.
    rescaled = saved.loc[lost].mul(factors.reindex(lost, method="bfill"), axis=0)
    return pd.concat([new, rescaled]).sort_index()


def check_former_member(history: pd.DataFrame, spans: pd.DataFrame, start: pd.Timestamp) -> None:
    """Yahoo answers for whoever holds a ticker today. A member must have traded throughout its last span."""
    joined = max(spans["start_date"].fillna(start).max(), start)
    if history.attrs["kind"] not in (None, "EQUITY") or history.index[0] > joined + pd.Timedelta(days=14):
        raise FetchError("Yahoo's prices do not fit its time in the index, so the ticker may have been reused")
