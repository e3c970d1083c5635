"""One table of any layout, as its numbers by role, date and ticker."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from clustertrader.market.fields import FIELDS, field_named
from clustertrader.market.reading.cells import texts_of
from clustertrader.market.reading.dated_rows import date_rows, open_with_dates, split_by_dates
from clustertrader.market.reading.dates import check_daily
from clustertrader.market.reading.grids import REMOVE_ONE, Grids, check_size, differ, join
from clustertrader.market.reading.layouts import Layout, find_layout
from clustertrader.market.reading.long_tables import read_tickers, share_rows
from clustertrader.market.reading.numbers import decimal_mark, read_numbers
from clustertrader.market.reading.options import PRICES, ReadOptions, Source, exact_roles, plain_name
from clustertrader.market.reading.table import Table

_SIGNED = ("prc", "dlyprc", "openprc", "askhi", "bidlo")  # CRSP marks a quote with a minus sign, and a gap with zero
_MULTIPLES = {r"'?000s?|thousands?|k": 1e3, r"la(c|kh)s?": 1e5, r"m|mn|mln|millions?": 1e6, r"cr(ores?)?": 1e7}


def read_table(
    source: Source, instrument: str, role: str, wanted: str, options: ReadOptions, day: np.datetime64 | None = None
) -> Grids:
    """The field `wanted` with whatever bears on it. `day` is the date of a table that turns out to have none."""
    table = open_with_dates(source, role, wanted, day, options)
    for name in [options.columns[close] for close in ("close", "adjusted_close") if close in options.columns]:
        if role == "prices" and len(table.headers[0]) == 1 and plain_name(name) not in map(plain_name, table.names):
            raise table.unfit(f"has no column '{name}'. It has: {table.listing()}.")
    blocks = split_by_dates(table, options)
    if len(blocks) == 1:
        return _read_block(table, instrument, wanted, options)
    parts = [
        _read_block(_named(block, wanted, options), instrument, wanted, options) for block in blocks if _has_rows(block)
    ]
    return join(
        parts or [_read_block(table, instrument, wanted, options)],
        table.source,
        "a date column per stock",
        wanted,
        options,
    )


def _has_rows(block: Table) -> bool:
    """Bloomberg puts an error in place of a stock that it does not know."""
    return any(re.search(r"\d\d", text) for text in texts_of(block.cells.iloc[:3].to_numpy(object).ravel()))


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
    blocks = _read_values(table, layout, exact, options)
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
        _refuse_growth_factors(table, grids.values[wanted])
    return grids


def _read_values(table: Table, layout: Layout, exact: list[str], options: ReadOptions) -> dict[str, np.ndarray]:
    """Each role's columns as numbers. A wrong cell is refused in the `exact` roles, and is a gap in the others."""
    columns = {role: [column for _, column in labelled] for role, labelled in layout.fields.items()}
    together = [column for role in exact for column in columns[role]]  # so that all vote on the decimal mark
    ends = np.cumsum([len(columns[role]) for role in exact])[:-1]
    blocks = dict(zip(exact, np.split(read_numbers(table, together, options), ends, axis=1), strict=True))
    if others := columns.keys() - exact:
        lenient = replace(options, decimal=options.decimal or decimal_mark(table, together))
        blocks |= {role: read_numbers(table, columns[role], lenient, strict=False) for role in others}
    for role, chosen in columns.items():
        values, field = blocks[role], field_named(role.removeprefix("adjusted_"))
        header = "" if layout.kind == "wide" else " ".join(table.headers[chosen[0]])
        if plain_name(header) in _SIGNED:
            values = np.where(values == 0, np.nan, np.abs(values))
        for unit, multiple in _MULTIPLES.items():
            if field.name in ("volume", "traded_value") and re.search(rf"(?i)[(\s]({unit})\)$", header):
                values = values * multiple
        if role not in exact:
            values = np.where(field.valid(values), values, np.nan)
            # VOL is volatility as often as volume.
            if plain_name(header) == "vol" and (values % 1 > 0).any() and not (values > 1000).any():
                values = values * np.nan
        elif role in PRICES or field.is_price:
            values = _checked(table, values, chosen, options)
        else:
            for row, column in np.argwhere(~field.valid(values) & ~np.isnan(values))[:1]:
                raise table.error(f"{role} must be {field.rule}, not {values[row, column]:g}.", row, chosen[column])
        blocks[role] = values
    return {role: blocks[role] for role in columns}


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
    table: Table, values: np.ndarray, places: tuple[np.ndarray, np.ndarray], grids: Grids, duplicates: str
) -> np.ndarray:
    """Put each value at its day and ticker. Repeats must agree, unless `duplicates` picks a winner."""
    (rows, columns), shape = places, (len(grids.days), len(grids.tickers))
    if (
        values.shape == shape and columns.shape == (1, shape[1]) and len(set(columns[0])) == shape[1]
    ):  # wide, with nothing repeated
        if (np.diff(rows[:, 0]) < 0).any():
            values = values[np.argsort(rows[:, 0])]
        return np.array(values[:, np.argsort(columns[0])] if (np.diff(columns) < 0).any() else values, order="C")
    given = ~np.isnan(values)
    cells, numbers = (rows * shape[1] + columns)[given], values[given]
    grid = np.full(shape, np.nan)
    step = -1 if duplicates == "first" else 1
    grid.put(cells[::step], numbers[::step])
    if duplicates != "error" or np.count_nonzero(grid == grid) == len(cells):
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
        first, second = (texts_of(row) for row in table.cells.iloc[pair].to_numpy(object))
        for column in [i for i in np.flatnonzero(first != second) if first[i][:1].isalpha()][:1]:
            advice = f"The two rows differ in {table.names[column]}: keep {first[column]} or {second[column]} only."
        both = f"{numbers[conflicts[0]]:.10g} and {grid.take(cell):.10g}"
        when = f" on {grids.days[day]}" * bool(grids.days[day] > np.datetime64("1900-01-01"))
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
