"""Prices or another field from a file, a folder or a DataFrame, cut to the days on which the market traded."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from clustertrader.errors import InputError
from clustertrader.market.fields import field_named
from clustertrader.market.gaps import count_across
from clustertrader.market.reading.adjustment import PLAIN_CLOSE, adjusted_fields
from clustertrader.market.reading.dates import check_daily
from clustertrader.market.reading.folders import files_in, read_folder, stem
from clustertrader.market.reading.options import ALWAYS, UNNAMED, ReadOptions, Source, log
from clustertrader.market.reading.price_table import read_table


@dataclass(frozen=True)
class Prices:
    """Frames with ascending dates and sorted tickers."""

    close: pd.DataFrame
    open: pd.DataFrame | None
    fields: dict[str, pd.DataFrame] = field(default_factory=dict)
    """The other fields that the price file holds, each shaped like `close`."""
    plain_close: pd.DataFrame | None = None
    """The close as it was quoted, where that differs. A volume times this is the traded value."""


def read_prices(source: Source, options: ReadOptions, role: str = "prices") -> Prices:
    """`role` is "prices", "opens" or "index". The opens of an opens file come back as `close`."""
    wanted = "open" if role == "opens" else "close"
    name, frames = _read(source, role, wanted, options)
    close = frames.pop(wanted)
    keep = _trading_rows(close)
    if not keep.any():
        raise InputError(f"{name} holds no prices.")
    if not keep.all():
        log.info("%s: %d empty or weekend dates were left out.", name, np.count_nonzero(~keep))
        close, frames = close[keep], {other: frame[keep] for other, frame in frames.items()}
    check_daily(name, close.index.to_numpy("datetime64[D]"))
    others = {other: frame for other, frame in frames.items() if other != "close" and frame.notna().any(axis=None)}
    opens, plain_close = others.pop("open", None), others.pop(PLAIN_CLOSE, None)
    return Prices(close, opens, others, plain_close)


def read_index(source: Source, options: ReadOptions, role: str = "index") -> pd.Series:
    if isinstance(source, str) and not Path(source).expanduser().exists():
        raise InputError(f"The {role} '{source}' is neither a ticker in the prices nor a file.")
    levels = read_prices(source, options, role).close
    if levels.shape[1] != 1:
        raise InputError(f"The {role} must be one series of prices, but {levels.shape[1]} were found.")
    return levels.iloc[:, 0]


def read_field(source: Source | Mapping[str, float], name: str, options: ReadOptions) -> pd.DataFrame:
    """The field `name` by ascending dates and sorted tickers, from any layout that prices may have.

    A field whose values hold may be one number per ticker. That comes back as one row, dated 1900-01-01.
    """
    if isinstance(source, Mapping):
        source = pd.Series(source, dtype=object)
    if isinstance(source, pd.DataFrame) and (source.dtypes == "bool").all():
        source = source.astype(float)
    return _read(source, name, name, options)[1][name]


def _read(source: Source, role: str, wanted: str, options: ReadOptions) -> tuple[str, dict[str, pd.DataFrame]]:
    """What messages call the source, and each field that it holds."""
    path = Path(source) if isinstance(source, str | PathLike) else None
    if isinstance(source, pd.Series) and source.name is None and source.index.nlevels == 1:
        source = source.rename(UNNAMED)
    if path is not None and (paths := files_in(path)) is not None:
        grids = read_folder(str(source), paths, role, wanted, options)
    else:
        day = ALWAYS if field_named(wanted).holds else None
        grids = read_table(source, stem(path) if path else UNNAMED, role, wanted, options, day)
    pa.default_memory_pool().release_unused()  # Arrow would keep several times the prices' size for later
    log.info("%s: its layout is %s.", grids.source, grids.kind)
    fields = adjusted_fields(grids, wanted)
    if wanted not in fields:
        raise InputError(f"{grids.source} has no {role} that can be put on the basis of its adjusted close.")
    return grids.source, {name: grids.frame(values) for name, values in fields.items()}


def _trading_rows(close: pd.DataFrame) -> np.ndarray:
    """Not rows without any price, nor a day of the weekend if most instruments are then absent or merely repeated."""
    values, weekdays = close.to_numpy(), close.index.day_of_week
    priced = ~np.isnan(values)
    counts = count_across(priced)
    keep = counts > 0
    if not (keep & (weekdays >= 5)).any():
        return keep
    sparse = counts <= pd.Series(counts).rolling(7, center=True, min_periods=1).max().to_numpy() / 2
    moves = count_across(priced & np.vstack([values[0] != values[-1], values[1:] != values[:-1]]))
    midweek = moves[weekdays < 4].sum() / max(counts[weekdays < 4].sum(), 1)
    for weekday in (4, 5, 6):  # some markets rest on Friday and Saturday
        rows = keep & (weekdays == weekday)
        if weekday > 4 and (rows & sparse).sum() > rows.sum() / 2:
            keep &= ~(rows & sparse)
        if rows.sum() >= 4 and midweek > 0.5 and moves[rows].sum() / counts[rows].sum() <= midweek / 2:
            keep &= ~rows
    return keep
