"""The numbers in a price table's columns: what they mean, and which are impossible."""

import re
from dataclasses import replace

import numpy as np

from clustertrader.market.fields import Field, field_named
from clustertrader.market.reading.layouts import Layout
from clustertrader.market.reading.numbers import decimal_mark, read_numbers
from clustertrader.market.reading.options import PRICES, ReadOptions, plain_name
from clustertrader.market.reading.table import Table

_SIGNED = ("prc", "dlyprc", "openprc", "askhi", "bidlo")  # CRSP marks a quote with a minus sign, and a gap with zero
_MULTIPLES = {r"'?000s?|thousands?|k": 1e3, r"la(c|kh)s?": 1e5, r"m|mn|mln|millions?": 1e6, r"cr(ores?)?": 1e7}


def read_values(table: Table, layout: Layout, exact: list[str], options: ReadOptions) -> dict[str, np.ndarray]:
    """Each role's columns as numbers. A wrong cell is refused in the `exact` roles, and is a gap in the others."""
    columns = {role: [column for _, column in labelled] for role, labelled in layout.fields.items()}
    together = [column for role in exact for column in columns[role]]  # so that all vote on the decimal mark
    ends = np.cumsum([len(columns[role]) for role in exact])[:-1]
    blocks = dict(zip(exact, np.split(read_numbers(table, together, options), ends, axis=1), strict=True))
    if others := columns.keys() - exact:
        lenient = replace(options, decimal=options.decimal or decimal_mark(table, together))
        blocks |= {role: read_numbers(table, columns[role], lenient, strict=False) for role in others}
    for role, chosen in columns.items():
        header = "" if layout.kind == "wide" else " ".join(table.headers[chosen[0]])
        field = field_named(role.removeprefix("adjusted_"))
        values = _as_meant(blocks[role], header, field)
        if role not in exact:
            blocks[role] = _valid_only(values, header, field)
        elif role in PRICES or field.is_price:
            blocks[role] = _checked_prices(table, values, chosen, options)
        else:
            for row, column in np.argwhere(~field.valid(values) & ~np.isnan(values))[:1]:
                raise table.error(f"{role} must be {field.rule}, not {values[row, column]:g}.", row, chosen[column])
            blocks[role] = values
    return {role: blocks[role] for role in columns}


def _as_meant(values: np.ndarray, header: str, field: Field) -> np.ndarray:
    """Without CRSP's signs, and in the unit that the header names."""
    if plain_name(header) in _SIGNED:
        return np.where(values == 0, np.nan, np.abs(values))
    for unit, multiple in _MULTIPLES.items():
        if field.name in ("volume", "traded_value") and re.search(rf"(?i)[(\s]({unit})\)$", header):
            return values * multiple
    return values


def _valid_only(values: np.ndarray, header: str, field: Field) -> np.ndarray:
    values = np.where(field.valid(values), values, np.nan)
    is_volatility = plain_name(header) == "vol" and (values % 1 > 0).any() and not (values > 1000).any()
    return values * np.nan if is_volatility else values


def _checked_prices(table: Table, values: np.ndarray, columns: list[int], options: ReadOptions) -> np.ndarray:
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


def refuse_growth_factors(table: Table, close: np.ndarray) -> None:
    sample = close[-250:, :20]
    sample = sample[:, np.isfinite(sample).all(axis=0)]
    if len(sample) < 40 or not sample.size or np.abs(sample.mean(axis=0) - 1).max() > 0.02:
        return
    # A price is near yesterday's; a return is no nearer to yesterday's than to its own mean.
    if (np.diff(sample, axis=0).var(axis=0) > sample.var(axis=0)).all() and sample.std() > 0.002:
        raise table.error("the values scatter around 1 like daily returns plus one. Prices are needed.")
