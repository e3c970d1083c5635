"""Price tables of any layout, as adjusted daily closes and opens by date and ticker."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from clustertrader.errors import InputError
from clustertrader.market.reading.dates import open_dated, session_days
from clustertrader.market.reading.formats import OPENERS
from clustertrader.market.reading.layouts import Layout, find_layout
from clustertrader.market.reading.numbers import read_numbers
from clustertrader.market.reading.options import MAX_TICKERS, MAX_YEARS, ReadOptions, Source, check_limit
from clustertrader.market.reading.table import Table

_SUFFIXES = {".csv", ".tsv", ".txt", ".parquet", ".pq", ".xlsx", ".xlsm", ".xls", ".zip", *OPENERS}


class Prices(NamedTuple):
    """Frames with ascending dates and sorted tickers."""

    close: pd.DataFrame
    open: pd.DataFrame | None


def read_prices(source: Source, options: ReadOptions, role: str = "prices") -> Prices:
    """Read a file, a folder of per-ticker files or a DataFrame."""
    if isinstance(source, str | Path) and Path(source).expanduser().is_dir():
        name, prices = str(source), _read_folder(Path(source).expanduser(), options)
    else:
        name, prices, _ = _read_one(source, role, options)
    close = _trading_rows(prices.close)
    if close.empty:
        raise InputError(f"{name} holds no prices.")
    _check_span(name, close.index)
    _refuse_sparse_rows(name, close.index)
    opens = None if prices.open is None else prices.open.reindex(index=close.index, columns=close.columns)
    return Prices(close, opens)


def _stem(path: Path) -> str:
    while path.suffix.lower() in _SUFFIXES:
        path = path.with_suffix("")
    return path.name


def _read_folder(folder: Path, options: ReadOptions) -> Prices:
    paths = sorted(p for p in folder.iterdir() if p.suffix.lower() in _SUFFIXES and p.name[0] not in ".~")
    if not paths:
        raise InputError(f"The folder {folder} holds no CSV, Parquet or Excel files.")
    check_limit(str(folder), len(paths), MAX_TICKERS, "tickers")
    parts: list[Prices] = []
    origin: dict[str, Path] = {}
    for path in paths:
        _, prices, layout = _read_one(path, "prices", options)
        if layout.wide and len(layout.fields["close"]) > 1:
            raise InputError(f"{path} holds many tickers, but a folder takes one per file. Name the file itself.")
        if layout.wide:
            prices = Prices(prices.close.set_axis([_stem(path)], axis=1), None)
        for ticker in prices.close.columns:
            if ticker in origin:
                raise InputError(f"{origin[ticker]} and {path} both hold {ticker}. Remove one.")
            origin[ticker] = path
        check_limit(str(folder), len(origin), MAX_TICKERS, "tickers")
        parts.append(prices)
    close = pd.concat([part.close for part in parts], axis=1, sort=True).sort_index(axis=1)
    opens = [part.open for part in parts if part.open is not None]
    return Prices(close, pd.concat(opens, axis=1, sort=True) if opens else None)


def _read_one(source: Source, role: str, options: ReadOptions) -> tuple[str, Prices, Layout]:
    table, date_column, times = open_dated(source, role, options)
    instrument = "STOCK" if isinstance(source, pd.DataFrame | pd.Series) else _stem(Path(source))
    layout = find_layout(table, date_column, instrument, options)
    rows, days = pd.factorize(session_days(times), sort=True)
    _check_span(table.source, days)
    _refuse_sparse_rows(table.source, days)
    if times.nunique() > len(days) and pd.Series(times).groupby(rows).nunique().median() > 3:
        raise table.error("the rows are intraday, and daily prices are needed. Keep each day's last row.")

    columns = [column for labelled in layout.fields.values() for _, column in labelled]
    values = _checked(table, read_numbers(table, columns, options), columns, layout, options)
    stocks = None if layout.ticker_column is None else _read_tickers(table, layout.ticker_column)
    frames, offset = {}, 0
    for field, labelled in layout.fields.items():
        block, offset = values[:, offset : offset + len(labelled)], offset + len(labelled)
        codes, tickers = stocks or pd.factorize(np.array([name for name, _ in labelled], object), sort=True)
        check_limit(table.source, len(tickers), MAX_TICKERS, "tickers")
        index, header = pd.DatetimeIndex(days, name="date"), pd.Index(tickers, dtype=object)
        places = codes[:, None] if stocks else codes[None, :]
        frames[field] = _arrange(table, block, rows, places, index, header, options)
    return table.source, _adjusted(frames), layout


def _read_tickers(table: Table, column: int) -> tuple[np.ndarray, np.ndarray]:
    codes, written = pd.factorize(table.column(column), use_na_sentinel=False)
    names = np.array(["" if pd.isna(name) else str(name).strip() for name in written.tolist()], object)
    if (names == "").any():
        raise table.error("the ticker is blank.", int(np.argmax(names[codes] == "")), column)
    merged, tickers = pd.factorize(names, sort=True)
    return merged[codes], tickers


def _checked(table: Table, values: np.ndarray, columns: list[int], layout: Layout, options: ReadOptions) -> np.ndarray:
    if layout.ticker_column is None and _are_growth_factors(values):
        raise table.error("the values scatter around 1 like daily returns plus one. Prices are needed.")
    if not np.fmin.reduce(values, axis=None) <= 0 and np.fmax.reduce(values, axis=None) != np.inf:
        return values
    if np.count_nonzero(values < 0) > 0.2 * np.count_nonzero(~np.isnan(values)):
        raise table.error("many values are negative, so these look like returns. Prices are needed.")
    impossible = (values <= 0) | np.isinf(values)
    if options.nonpositive == "error":
        row, column = np.argwhere(impossible)[0]
        cause = f"a price of {values[row, column]:g} is impossible (prices must be positive and finite)."
        raise table.error(f"{cause} To treat such cells as gaps, pass --nonpositive missing.", row, columns[column])
    return np.where(impossible, np.nan, values)


def _are_growth_factors(values: np.ndarray) -> bool:
    sample = values[-250:, :20]
    sample = sample[:, np.isfinite(sample).all(axis=0)]
    if len(sample) < 40 or not sample.size or np.abs(sample.mean(axis=0) - 1).max() > 0.02:
        return False
    # A price is near yesterday's; a return is no nearer to yesterday's than to its own mean.
    return bool((np.diff(sample, axis=0).var(axis=0) > sample.var(axis=0)).all())


def _arrange(
    table: Table,
    values: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    days: pd.DatetimeIndex,
    tickers: pd.Index,
    options: ReadOptions,
) -> pd.DataFrame:
    """Put each value at its day and ticker. Repeats must agree, unless the user picked a winner."""
    shape = (len(days), len(tickers))
    if values.shape == shape and columns.shape == (1, shape[1]):  # wide, with nothing repeated
        ordered = values[np.argsort(rows)].take(np.argsort(columns[0]), axis=1)
        return pd.DataFrame(ordered, days, tickers, copy=False)
    given = ~np.isnan(values)
    places, numbers = (rows[:, None] * shape[1] + columns)[given], values[given]
    grid = np.full(shape, np.nan)
    step = -1 if options.duplicates == "first" else 1
    grid.put(places[::step], numbers[::step])
    conflicts = np.flatnonzero(np.abs(grid.take(places) / numbers - 1) > 1e-9)
    if len(conflicts) and options.duplicates == "error":
        place = places[conflicts[0]]
        day, ticker = divmod(place, shape[1])
        raise table.error(
            f"{tickers[ticker]} has two prices on {days[day]:%Y-%m-%d}, {numbers[conflicts[0]]:.10g} and "
            f"{grid.take(place):.10g}. Remove the duplicate, or pass --duplicates first or last.",
            np.nonzero(given)[0][conflicts[0]],
        )
    return pd.DataFrame(grid, days, tickers, copy=False)


def _adjusted(frames: dict[str, pd.DataFrame]) -> Prices:
    """The adjusted close of each ticker that has one, and opens on the same basis."""
    raw, adjusted = frames.get("close"), frames.get("adjusted_close")
    if adjusted is None:
        return Prices(raw, frames.get("open"))
    if raw is None:  # a plain open could not be put on the adjusted basis
        return Prices(adjusted, frames.get("adjusted_open"))
    # After a failed download, yfinance adds an empty adjusted close for the failed tickers alone.
    adjusted = adjusted.dropna(axis=1, how="all")
    close = pd.concat([adjusted, raw.drop(columns=adjusted.columns, errors="ignore")], axis=1).sort_index(axis=1)
    scaled = frames["open"] * (close / raw) if "open" in frames else None
    return Prices(close, frames.get("adjusted_open", scaled))


def _trading_rows(close: pd.DataFrame) -> pd.DataFrame:
    """Drop rows without any price, and weekends on which most instruments are absent or merely repeated."""
    values = close.to_numpy()
    counts = np.count_nonzero(values == values, axis=1)
    keep = counts > 0
    weekend = np.flatnonzero(close.index.dayofweek >= 5)
    if len(weekend):
        moved = (values[weekend] == values[weekend]) & (values[weekend] != values[weekend - 1])
        usual = pd.Series(counts).rolling(7, center=True, min_periods=1).max().to_numpy()[weekend]
        absent = counts[weekend] <= usual / 2
        repeated = len(weekend) >= 8 and moved.sum() <= counts[weekend].sum() / 10
        keep[weekend] &= ~(absent | repeated)
    return close if keep.all() else close[keep]


def _check_span(source: str, days: pd.DatetimeIndex) -> None:
    check_limit(source, (days[-1] - days[0]).days // 365, MAX_YEARS, "years between its first and last date")


def _refuse_sparse_rows(source: str, days: pd.DatetimeIndex) -> None:
    gap = np.median(np.diff(days.to_numpy("datetime64[D]")).astype(int)) if len(days) > 2 else 1
    if gap > 4:
        spacing = "weekly" if gap < 10 else "monthly" if 25 < gap < 35 else f"{gap:.0f} days apart"
        raise InputError(f"{source}: the rows are {spacing}, and daily prices are needed.")
