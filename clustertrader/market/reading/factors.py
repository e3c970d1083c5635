"""Daily factor returns, as Kenneth French's library publishes them or as a plain table."""

import numpy as np
import pandas as pd

from clustertrader.market.reading.dates import open_dated, session_days
from clustertrader.market.reading.numbers import read_numbers
from clustertrader.market.reading.options import ReadOptions, Source, plain_name

FACTORS = ("Mkt-RF", "SMB", "HML", "RMW", "CMA", "RF")


def read_factors(source: Source, options: ReadOptions) -> pd.DataFrame:
    """Factor returns as fractions, by date. `RF` is zero where the table has none."""
    table, _, times = open_dated(source, "factors", options)
    names = [plain_name(name) for name in table.names]
    columns = {factor: names.index(plain_name(factor)) for factor in FACTORS if plain_name(factor) in names}
    if "Mkt-RF" not in columns:
        raise table.error(f"has no 'Mkt-RF' column. It has: {', '.join(filter(None, table.names))}.")
    values = read_numbers(table, list(columns.values()), options)
    frame = pd.DataFrame(values, session_days(times).rename("date"), list(columns))
    frame = frame.where(frame > -99)  # the library writes -99.99 for missing
    conflicts = frame.index.duplicated() & ~frame.reset_index().duplicated().to_numpy()
    if conflicts.any() and options.duplicates == "error":
        row = int(np.argmax(conflicts))
        cause = f"{frame.index[row]:%Y-%m-%d} appears twice with different values."
        raise table.error(f"{cause} Remove the duplicate, or pass --duplicates first or last.", row)
    frame = frame[~frame.index.duplicated("first" if options.duplicates == "first" else "last")].sort_index()
    # A market's mean daily move is about 0.7 in percent and 0.007 as a fraction: no real one is near 0.07.
    if frame["Mkt-RF"].abs().mean() > 0.07:
        frame = frame / 100
    return frame if "RF" in frame else frame.assign(RF=0.0)
