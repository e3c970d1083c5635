"""A field that is given apart from the prices."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from clustertrader.market.fields import field_named
from clustertrader.market.reading.dated_rows import open_dated
from clustertrader.market.reading.dates import session_days
from clustertrader.market.reading.numbers import read_numbers
from clustertrader.market.reading.options import ReadOptions, Source


def read_field(source: Source | Mapping[str, float], name: str, options: ReadOptions) -> pd.DataFrame:
    """Dates by tickers, both ascending. One number per ticker comes back as one row, dated 1900-01-01."""
    field = field_named(name)
    if field.holds and isinstance(source, Mapping | pd.Series):
        return pd.DataFrame(dict(source), pd.DatetimeIndex(["1900-01-01"], name="date"), dtype=float).sort_index(axis=1)
    table, date_column, times = open_dated(source, name, options)
    columns = [i for i in range(len(table.names)) if i != date_column]
    values = read_numbers(table, columns, options)
    for row, column in np.argwhere(~field.valid(values) & ~np.isnan(values))[:1]:
        raise table.error(f"{name} must be {field.rule}.", row, columns[column])
    index = pd.DatetimeIndex(session_days(times).astype("datetime64[us]"), name="date")
    return pd.DataFrame(values, index, [table.names[i] for i in columns]).sort_index().sort_index(axis=1)
