"""One price table of any layout, as adjusted closes and opens by date and ticker."""

import numpy as np
import pandas as pd

from clustertrader.market.reading.adjustment import Prices, adjusted_prices, opens_alone
from clustertrader.market.reading.cells import distinct_texts, ticker_key
from clustertrader.market.reading.dated_rows import open_dated
from clustertrader.market.reading.dates import check_daily, session_days
from clustertrader.market.reading.layouts import Layout, find_layout
from clustertrader.market.reading.limits import check_limit
from clustertrader.market.reading.numbers import read_numbers
from clustertrader.market.reading.options import ReadOptions, Source
from clustertrader.market.reading.table import Table


def check_size(source: str, days: np.ndarray, tickers: int) -> None:
    check_limit(source, tickers, "tickers")
    check_limit(f"{source}, from {days[0]} to {days[-1]},", (days[-1] - days[0]).astype(int) / 365.25, "years")
    check_limit(source, len(days) * tickers, "dates times tickers")


def read_price_table(source: Source, instrument: str, role: str, options: ReadOptions) -> tuple[Prices, Layout]:
    """In the role "opens", the opens are what `close` holds."""
    table, date_column, times = open_dated(source, role, options)
    rows, days = pd.factorize(session_days(times).view("int64"), sort=True)
    days = days.view("datetime64[D]")
    check_daily(table.source, days)
    layout = find_layout(table, date_column, len(days), instrument, role, options)
    check_size(table.source, days, max(map(len, layout.fields.values())))
    columns = [column for labelled in layout.fields.values() for _, column in labelled]
    values = _checked(table, read_numbers(table, columns, options), columns, options)
    stocks = None if layout.ticker_column is None else _read_tickers(table, layout.ticker_column, rows, values)
    _refuse_intraday(table, times, date_column, rows, 0 if stocks is None else stocks[0])

    frames, offset = {}, 0
    index = pd.DatetimeIndex(days.astype("datetime64[us]"), name="date")
    for field, labelled in layout.fields.items():
        block, offset = values[:, offset : offset + len(labelled)], offset + len(labelled)
        codes, tickers = stocks or pd.factorize(np.array([name for name, _ in labelled], object), sort=True)
        check_size(table.source, days, len(tickers))
        places = (rows[:, None], codes[:, None] if stocks else codes[None, :])
        grid = _arrange(table, block, places, days, tickers, options)
        frames[field] = pd.DataFrame(grid, index, pd.Index(tickers, dtype=object), copy=False)
        _refuse_shifted(table, block, places, frames[field])
    prices = opens_alone(table, frames, layout) if role == "opens" else adjusted_prices(table, frames)
    _refuse_growth_factors(table, prices.close.to_numpy())
    return prices, layout


def _read_tickers(table: Table, column: int, rows: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's position among the sorted tickers, and those."""
    codes, names = distinct_texts(table.column(column))
    check_limit(table.source, len(set(names) - {""}), "tickers")
    if (names == "").any():
        blank = (names == "")[codes]
        priced = blank & ~np.isnan(values).all(axis=1)
        if priced.any() or blank.all():
            cause = "the ticker is blank. If it was NA, pandas dropped it: read with keep_default_na=False."
            raise table.error(cause, int(np.argmax(priced)), column)
        names[names == ""] = names[names != ""][0]
    # "aapl" among "AAPL" is a slip, unless both have a row on one day.
    keys = pd.Series([ticker_key(name) for name in names], dtype=object)
    for spellings in keys[keys.duplicated(keep=False)].groupby(keys).groups.values():
        spelt = np.isin(codes, spellings)
        if not pd.Index(rows[spelt]).has_duplicates:
            names[spellings] = names[np.bincount(codes[spelt]).argmax()]
    merged, tickers = pd.factorize(names, sort=True)
    return merged[codes], tickers


def _refuse_intraday(
    table: Table, times: np.ndarray, date_column: int, rows: np.ndarray, stocks: np.ndarray | int
) -> None:
    clocks = [i for i, name in enumerate(table.names) if i != date_column and name.strip("<>").lower() == "time"]
    if clocks or (times.view("int64") % (86_400 * 10**6)).any():
        stamps = pd.DataFrame(
            {"day": rows, "stock": stocks, "time": table.column(clocks[0]).array if clocks else times}
        )
        if stamps.iloc[:100_000].groupby(["day", "stock"])["time"].nunique().median() > 3:
            raise table.error("the rows are intraday, and daily prices are needed. Resample them to one row a day.")


def _checked(table: Table, values: np.ndarray, columns: list[int], options: ReadOptions) -> np.ndarray:
    if not np.fmin.reduce(values, axis=None) <= 0 and np.fmax.reduce(values, axis=None) != np.inf:
        return values
    impossible = (values <= 0) | np.isinf(values)
    row, column = divmod(int(np.argmax(impossible)), len(columns))
    typical = np.nanmedian(np.abs(values))
    if np.count_nonzero(values < 0) > 0.2 * np.count_nonzero(~np.isnan(values)) and typical < 5:
        cause = "this and many other values are not positive, so these look like returns. Prices are needed."
        raise table.error(cause, row, columns[column])
    if options.nonpositive == "error":
        cause = f"a price of {values[row, column]:g} is impossible (prices must be positive and finite)."
        raise table.error(f"{cause} To treat such cells as gaps, pass `nonpositive='missing'`.", row, columns[column])
    return np.where(impossible, np.nan, values)


def _refuse_growth_factors(table: Table, close: np.ndarray) -> None:
    sample = close[-250:, :20]
    sample = sample[:, np.isfinite(sample).all(axis=0)]
    if len(sample) < 40 or not sample.size or np.abs(sample.mean(axis=0) - 1).max() > 0.02:
        return
    # A price is near yesterday's; a return is no nearer to yesterday's than to its own mean.
    if (np.diff(sample, axis=0).var(axis=0) > sample.var(axis=0)).all() and sample.std() > 0.002:
        raise table.error("the values scatter around 1 like daily returns plus one. Prices are needed.")


def _arrange(
    table: Table,
    values: np.ndarray,
    places: tuple[np.ndarray, np.ndarray],
    days: np.ndarray,
    tickers: np.ndarray,
    options: ReadOptions,
) -> np.ndarray:
    """Put each value at its day and ticker. Repeats must agree, unless the user picked a winner."""
    (rows, columns), shape = places, (len(days), len(tickers))
    if values.shape == shape and columns.shape == (1, shape[1]):  # wide, with nothing repeated
        if (np.diff(rows[:, 0]) < 0).any():
            values = values[np.argsort(rows[:, 0])]
        return np.array(values[:, np.argsort(columns[0])] if (np.diff(columns) < 0).any() else values, order="C")
    given = ~np.isnan(values)
    cells, numbers = (rows * shape[1] + columns)[given], values[given]
    grid = np.full(shape, np.nan)
    step = -1 if options.duplicates == "first" else 1
    grid.put(cells[::step], numbers[::step])
    conflicts = np.flatnonzero(np.abs(grid.take(cells) / numbers - 1) > 1e-9)
    if len(conflicts) and options.duplicates == "error":
        cell = cells[conflicts[0]]
        day, ticker = divmod(cell, shape[1])
        advice = "Remove the duplicate, or pass `duplicates='first'` or last."
        if len(conflicts) > max(0.4 * len(cells), 3):
            advice += (
                " Most dates repeat: rows must be daily, not intraday, and many stocks need `columns={'ticker': NAME}`."
            )
        both = f"{numbers[conflicts[0]]:.10g} and {grid.take(cell):.10g}"
        row = np.nonzero(given)[0][conflicts[0]]
        raise table.error(f"{tickers[ticker]} has two prices on {days[day]}, {both}. {advice}", row)
    return grid


def _refuse_shifted(
    table: Table, values: np.ndarray, places: tuple[np.ndarray, np.ndarray], grid: pd.DataFrame
) -> None:
    """A short line has lost empty cells at its end, unless its last price is far from those around it."""
    widths = table.widths()
    if not widths.any():
        return
    changes = np.diff(widths, prepend=0, append=0) != 0
    odd = np.flatnonzero((widths < 0) & changes[:-1] & changes[1:])
    last = values.shape[1] - 1 - np.argmax(~np.isnan(values[odd, ::-1]), axis=1)
    nearby = grid.ffill().shift().fillna(grid.bfill().shift(-1)).to_numpy()
    expected = nearby[places[0][odd, 0], np.broadcast_to(places[1], values.shape)[odd, last]]
    suspect = np.zeros(len(widths), bool)
    suspect[odd] = np.abs(np.log(values[odd, last] / expected)) > 0.15
    table.refuse_uneven(suspect)
