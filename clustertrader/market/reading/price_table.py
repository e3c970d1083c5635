"""One table of any layout, as its numbers by role, date and ticker."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from clustertrader.market.fields import FIELDS
from clustertrader.market.reading.dated_rows import date_rows, open_with_dates, split_by_dates
from clustertrader.market.reading.dates import check_daily
from clustertrader.market.reading.grids import REMOVE_ONE, Grids, check_size, differ, join
from clustertrader.market.reading.layouts import find_layout
from clustertrader.market.reading.long_tables import read_tickers, share_rows
from clustertrader.market.reading.options import ALWAYS, PRICES, ReadOptions, Source, exact_roles, plain_name
from clustertrader.market.reading.table import Table
from clustertrader.market.reading.values import read_values, refuse_growth_factors


def read_table(
    source: Source, instrument: str, role: str, wanted: str, options: ReadOptions, day: np.datetime64 | None = None
) -> Grids:
    """The field `wanted` with whatever bears on it. `day` is the date of a table that turns out to have none."""
    table = open_with_dates(source, role, wanted, day, options)
    for name in [options.columns[close] for close in ("close", "adjusted_close") if close in options.columns]:
        if role == "prices" and len(table.headers[0]) == 1 and plain_name(name) not in map(plain_name, table.names):
            raise table.unfit(f"has no column '{name}'. It has: {table.listing()}.")
    blocks = split_by_dates(table, options)
    if len(blocks) == 1 or not any(map(_has_rows, blocks)):
        return _read_block(table, instrument, wanted, options)
    named = [_named(block, wanted, options) for block in blocks if _has_rows(block)]
    parts = [_read_block(block, instrument, wanted, options) for block in named]
    return join(parts, table.source, "a date column per stock", wanted, options)


def _has_rows(block: Table) -> bool:
    """Bloomberg puts an error in place of a stock that it does not know."""
    return any(re.search(r"\d\d", text) for text in block.texts(slice(3)).ravel())


def _named(block: Table, wanted: str, options: ReadOptions) -> Table:
    """A block's ticker may stand over its dates, with a field or nothing over its values."""
    names = [re.sub(r"^Unnamed: \d+$|(?<=[A-Za-z]{4})\.\d+$", "", name) for name in block.names]
    if len(block.headers[0]) > 1:
        return block
    if options.find("date", names) is not None or not names[0] or (names[1] and not options.find_all(PRICES, names)):
        return replace(block, headers=[(name,) for name in names])
    return replace(block, headers=[("", "date"), (names[0], names[1] or wanted), *((names[0], n) for n in names[2:])])


def _read_block(table: Table, instrument: str, wanted: str, options: ReadOptions) -> Grids:
    if (shares := share_rows(table, options)) is not None:
        table = table.keep(shares)
    table, date_column, times = date_rows(table, options)
    rows, days = pd.factorize(times.astype("datetime64[D]").view("int64"), sort=True)
    days = days.view("datetime64[D]")
    if wanted == "close" or (wanted in FIELDS and not FIELDS[wanted].holds):
        check_daily(table.source, days, "prices" if wanted in PRICES else "values", tuple(table.names))
    layout = find_layout(table, date_column, len(days), instrument, wanted, options)
    exact = [role for role in layout.fields if role in exact_roles(wanted)]
    tickers = np.array(sorted({name for role in exact for name, _ in layout.fields[role]}), object)
    check_size(table.source, days, len(tickers))
    blocks = read_values(table, layout, exact, options)
    stocks = None
    if layout.ticker_column is not None:
        priced = ~np.all([np.isnan(blocks[role][:, 0]) for role in exact], axis=0)
        stocks, tickers = read_tickers(table, layout.ticker_column, rows, priced, options)
        check_size(table.source, days, len(tickers))
    _refuse_intraday(table, times, date_column, rows, 0 if stocks is None else stocks)

    grids = Grids(table.source, layout.kind, days, tickers, {}, tuple(table.names))
    column_of = {ticker: column for column, ticker in enumerate(tickers)}
    for role, block in blocks.items():
        if stocks is None:
            codes = np.array([column_of.get(name, -1) for name, _ in layout.fields[role]])
            block, codes = (block, codes) if codes.min() >= 0 else (block[:, codes >= 0], codes[codes >= 0])
        places = (rows[:, None], codes[None, :] if stocks is None else stocks[:, None])
        duplicates = options.duplicates if role in exact else options.duplicates.replace("error", "last")
        grids.values[role] = _arrange(table, block, places, grids, duplicates)
        if role in PRICES:
            _refuse_shifted(table, block, places, grids.values[role])
    if wanted in PRICES and wanted in grids.values:
        refuse_growth_factors(table, grids.values[wanted])
    return grids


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


def _arrange(
    table: Table, values: np.ndarray, places: tuple[np.ndarray, np.ndarray], grids: Grids, duplicates: str
) -> np.ndarray:
    """Put each value at its day and ticker. Repeats must agree, unless `duplicates` picks a winner."""
    (rows, columns), shape = places, (len(grids.days), len(grids.tickers))
    is_wide_without_repeats = values.shape == shape and len(columns) == 1 and len(set(columns[0])) == shape[1]
    if is_wide_without_repeats:
        if (np.diff(rows[:, 0]) < 0).any():
            values = values[np.argsort(rows[:, 0])]
        return np.array(values[:, np.argsort(columns[0])] if (np.diff(columns) < 0).any() else values, order="C")
    given = ~np.isnan(values)
    cells, numbers = (rows * shape[1] + columns)[given], values[given]
    grid = np.full(shape, np.nan)
    step = -1 if duplicates == "first" else 1
    grid.put(cells[::step], numbers[::step])
    if duplicates != "error" or np.count_nonzero(~np.isnan(grid)) == len(cells):
        return grid
    conflicts = np.flatnonzero(differ(grid.take(cells), numbers))
    if len(conflicts):
        cell = cells[conflicts[0]]
        day, ticker = divmod(cell, shape[1])
        advice = REMOVE_ONE
        if len(conflicts) > max(0.4 * len(cells), 3):
            advice += (
                " Most dates repeat: rows must be daily, not intraday, and many stocks need `columns={'ticker': NAME}`."
            )
        pair = np.nonzero(given)[0][[conflicts[0], np.flatnonzero(cells == cell)[-1]]]
        first, second = table.texts(pair)
        for column in [i for i in np.flatnonzero(first != second) if first[i][:1].isalpha()][:1]:
            advice = f"The two rows differ in {table.names[column]}: keep {first[column]} or {second[column]} only."
        both = f"{numbers[conflicts[0]]:.10g} and {grid.take(cell):.10g}"
        when = f" on {grids.days[day]}" * bool(grids.days[day] > ALWAYS)
        raise table.error(f"{grids.tickers[ticker]} has two prices{when}, {both}. {advice}", pair[0])
    return grid


def _refuse_shifted(table: Table, values: np.ndarray, places: tuple[np.ndarray, np.ndarray], grid: np.ndarray) -> None:
    """A short line has lost empty cells at its end, unless its last price is far from those around it."""
    widths = table.widths()
    if not widths.any():
        return
    changes = np.diff(widths, prepend=0, append=0) != 0
    odd = np.flatnonzero((widths < 0) & changes[:-1] & changes[1:])
    last = values.shape[1] - 1 - np.argmax(~np.isnan(values[odd, ::-1]), axis=1)
    nearby = pd.DataFrame(grid).ffill().shift().fillna(pd.DataFrame(grid).bfill().shift(-1)).to_numpy()
    expected = nearby[places[0][odd, 0], np.broadcast_to(places[1], values.shape)[odd, last]]
    suspect = np.zeros(len(widths), bool)
    suspect[odd] = np.abs(np.log(values[odd, last] / expected)) > 0.15
    table.refuse_uneven(suspect)
