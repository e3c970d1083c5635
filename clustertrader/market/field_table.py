"""A field as it was read, put on a market's sessions and stocks."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd

from clustertrader.errors import InputError
from clustertrader.market.calendar import to_days
from clustertrader.market.fields import FIELDS, field_named
from clustertrader.market.gaps import count_down
from clustertrader.market.reading import ReadOptions, Source, as_priced, read_field

FieldSources: TypeAlias = Mapping[str, Source | Mapping[str, float]]


def _named_as(frame: pd.DataFrame, tickers: pd.Index) -> pd.DataFrame:
    """With its columns spelt as the prices' `tickers` are."""
    lone = frame.shape[1] == len(tickers) == 1  # each is then named after its file
    return frame.set_axis(tickers if lone else as_priced(frame.columns.tolist(), tickers), axis=1)


class FieldTable:
    def __init__(self, name: str, frame: pd.DataFrame, tickers: pd.Index) -> None:
        frame = _named_as(frame, tickers)
        if len(tickers) and not frame.columns.isin(tickers).any():
            raise InputError(f"The field '{name}' shares no ticker with the prices.")
        self._holds, self._is_users_own = field_named(name).holds, name not in FIELDS
        self._days = to_days(frame.index)
        self._values = np.ascontiguousarray((frame.ffill() if self._holds else frame).reindex(columns=tickers), float)

    def on(self, days: np.ndarray, previous: int | None = None) -> np.ndarray:
        """Days by stocks. No day gets a later day's value. `previous` is the session before `days`, if there is one."""
        if np.array_equal(days, self._days):
            return self._values
        rows = self._days.searchsorted(days, side="right") - 1
        known = rows >= 0 if self._holds else self._days[rows] == days
        values = np.where(known[:, None], self._values[rows], np.nan)
        if self._is_users_own:  # a row dated on a closed day is known at the next session
            firsts = self._days.searchsorted(
                np.append(days[0] - 1 if previous is None else previous, days[:-1]), "right"
            )
            for session in np.flatnonzero(rows + 1 - firsts > known):
                for row in range(rows[session], firsts[session] - 1, -1):
                    values[session] = np.where(np.isnan(values[session]), self._values[row], values[session])
        return values


def aligned_opens(opens: pd.DataFrame, closes: pd.DataFrame, source: str) -> np.ndarray:
    """The opens, shaped like the closes. They are refused unless the two are adjusted alike."""
    values = np.ascontiguousarray(_named_as(opens, closes.columns).reindex_like(closes))
    ratios = values / closes.to_numpy()
    counts = count_down(ratios > 0)
    if not counts.any():
        raise InputError(f"{source}: no open shares a date and a ticker with a close.")
    # On one basis an open is above its close about half the time, never nearly always.
    lopsided = np.maximum(count_down(ratios > 1.02), count_down(ratios < 0.98))
    off_basis = (counts >= 40) & (lopsided > 0.75 * counts)
    if off_basis.any():
        column = int(np.argmax(off_basis))
        raise InputError(
            f"{source}: the opens of {closes.columns[column]} are typically {np.nanmedian(ratios[:, column]):.2f} "
            "times its closes, so the two are not adjusted alike. Adjust both, or leave the opens out."
        )
    return values


def with_traded_value(close: np.ndarray, fields: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The fields, where volume times the close stands in for a missing traded value."""
    derived = "volume" in fields and "traded_value" not in fields
    return {**fields, "traded_value": fields["volume"] * close} if derived else dict(fields)


def read_field_tables(fields: FieldSources | None, tickers: pd.Index, options: ReadOptions) -> dict[str, FieldTable]:
    if not isinstance(fields, Mapping | None) or not all(isinstance(name, str) for name in fields or ()):
        raise InputError("Fields are tables by name, as in `fields={'volume': 'volume.csv'}`.")
    if "close" in (fields or ()):
        raise InputError("The closes are the prices themselves, not a field.")
    return {name: FieldTable(name, read_field(table, name, options), tickers) for name, table in (fields or {}).items()}
