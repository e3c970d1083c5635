"""Daily factor returns, as Kenneth French's library publishes them or as a plain table."""

import numpy as np
import pandas as pd

from clustertrader.market.calendar import to_dates, to_days
from clustertrader.market.reading.dated_rows import open_dated
from clustertrader.market.reading.dates import check_daily
from clustertrader.market.reading.grids import REMOVE_ONE
from clustertrader.market.reading.numbers import read_numbers
from clustertrader.market.reading.options import ReadOptions, Source, log, plain_name


def read_factors(source: Source, options: ReadOptions) -> pd.DataFrame:
    """Factor returns as fractions, by date. `RF` is zero where the table has none."""
    table, _, times = open_dated(source, "factors", options)
    table.refuse_uneven(table.widths() < 0)
    names = [plain_name(name) for name in table.names]
    found = {name.upper(): names.index(name) for name in ("smb", "hml", "rmw", "cma") if name in names}
    found_all = {"Mkt-RF": options.find("market", table.names), **found, "RF": options.find("risk_free", table.names)}
    columns = {factor: column for factor, column in found_all.items() if column is not None}
    if "Mkt-RF" not in columns:
        raise table.error(
            f"has no 'Mkt-RF' column. It has: {table.listing()}. Name it with `columns={{'market': NAME}}`."
        )
    values = read_numbers(table, list(columns.values()), options, percent=True)
    for row, column in np.argwhere(np.isinf(values))[:1]:
        raise table.error("a return must be finite.", row, list(columns.values())[column])
    days = times.astype("datetime64[D]")
    index = to_dates(to_days(days))
    frame = pd.DataFrame(np.where(values > -99, values, np.nan), index, list(columns))  # -99.99 marks a gap
    if index.has_duplicates:
        conflicts = index.duplicated() & ~frame.reset_index().duplicated().to_numpy()
        if conflicts.any() and options.duplicates == "error":
            row = int(np.argmax(conflicts))
            raise table.error(f"{days[row]} appears twice with different values. {REMOVE_ONE}", row)
        frame = frame[~index.duplicated("first" if options.duplicates == "first" else "last")]
    frame = frame.sort_index()
    check_daily(table.source, frame.index.to_numpy("datetime64[D]"), "factors")

    # A market's mean daily move is about 0.7 in percent and 0.007 as a fraction: no real one is near 0.07.
    move = frame["Mkt-RF"].abs().mean()
    if not move < 20:
        raise table.error("holds no daily returns.", column=columns["Mkt-RF"])
    log.info("%s: the returns are %s.", table.source, "in percent" if move > 0.07 else "fractions")
    frame = frame / 100 if move > 0.07 else frame
    if "RF" in frame and frame["RF"].mean() > 0.004:
        cause = "is too large for a daily rate. It must be per day, and in the unit of the other columns."
        raise table.error(cause, column=columns["RF"])
    return frame if "RF" in frame else frame.assign(RF=0.0)
