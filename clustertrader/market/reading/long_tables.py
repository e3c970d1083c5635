"""Which stock each row of a long table is about."""

import numpy as np
import pandas as pd

from clustertrader.errors import some
from clustertrader.market.reading.cells import distinct_texts, ticker_key
from clustertrader.market.reading.limits import check_limit
from clustertrader.market.reading.options import ReadOptions, log
from clustertrader.market.reading.table import Table

# India's exchange lists a company's bonds, warrants and block deals under its ticker, in other series.
_SHARE_SERIES = ["EQ", "BE", "BZ", "SM", "ST"]


def share_rows(table: Table, options: ReadOptions) -> np.ndarray | None:
    """Which rows are about ordinary shares, if some are not."""
    column = options.find("series", table.names)
    if column is None:
        return None
    codes, series = distinct_texts(table.column(column))
    shares = np.isin(series, _SHARE_SERIES)
    if "EQ" not in series or shares.all():
        return None
    log.info("%s: rows of the series %s were left out.", table.source, some(pd.Index(series[~shares])))
    return shares[codes]


def read_tickers(
    table: Table, column: int, rows: np.ndarray, priced: np.ndarray, options: ReadOptions
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's position among the sorted tickers, and those. `rows` numbers each row's day."""
    codes, names = distinct_texts(table.column(column))
    check_limit(table.source, len(set(names) - {""}), "tickers")
    identifier = None if "ticker" in options.columns else options.find("identifier", table.names)
    if identifier not in (None, column):
        codes, names = _by_identifier(table, identifier, codes, names, rows)
    if (names == "").any():
        blank = (names == "")[codes]
        above = codes[np.maximum.accumulate(np.where(blank, 0, np.arange(len(codes))))]
        # A sheet may write each ticker once, on the first row of its block.
        once = not blank[0] and np.count_nonzero(~blank) == np.count_nonzero(names != "")
        if blank.all() or ((blank & priced).any() and not (once and pd.Index(above * len(rows) + rows).is_unique)):
            cause = "the ticker is blank. If it was NA, pandas dropped it: read with keep_default_na=False."
            raise table.error(cause, int(np.argmax(blank & priced)), column)
        codes, names[names == ""] = above, names[names != ""][0]
    # "aapl" among "AAPL" is a slip, unless both have a row on one day.
    keys = pd.Series([ticker_key(name) for name in names], dtype=object)
    for spellings in keys[keys.duplicated(keep=False)].groupby(keys).groups.values():
        spelt = np.isin(codes, spellings)
        if spelt.any() and not pd.Index(rows[spelt]).has_duplicates:
            names[spellings] = names[np.bincount(codes[spelt]).argmax()]
    merged, tickers = pd.factorize(names, sort=True)
    return merged[codes], tickers


def _by_identifier(
    table: Table, column: int, codes: np.ndarray, names: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A lasting identifier makes a stock. It goes by its latest ticker, unless it has shared one with another."""
    stocks, identifiers = distinct_texts(table.column(column))
    if (identifiers == "").any():
        return codes, names
    uses = pd.DataFrame({"stock": stocks, "ticker": codes, "day": rows})[(names != "")[codes]]
    uses = uses.groupby(["stock", "ticker"], as_index=False)["day"].max().sort_values("day")
    shared = uses["stock"][uses["ticker"].duplicated(keep=False)]
    latest = uses[~uses["stock"].isin(shared)].drop_duplicates("stock", keep="last")
    if len(shared):
        numbered = some(pd.Index(identifiers[shared.unique()]))
        log.warning("%s: stocks that have shared a ticker go by %s: %s.", table.source, table.names[column], numbered)
    identifiers[latest["stock"]] = names[latest["ticker"]]
    return stocks, identifiers
