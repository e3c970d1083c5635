"""From a table's plain and adjusted columns to fields on one basis."""

import numpy as np
import pandas as pd

from clustertrader.errors import InputError, some
from clustertrader.market.fields import FIELDS
from clustertrader.market.reading.corporate_actions import after_delisting, before_dividends, total_return_close
from clustertrader.market.reading.grids import Grids, differ
from clustertrader.market.reading.options import log

PLAIN_CLOSE = "plain close"


def adjusted_fields(grids: Grids, wanted: str) -> dict[str, np.ndarray]:
    """The adjusted close, the other prices scaled as it is, and the remaining fields."""
    given = grids.values
    fields = {name: given[name] for name in (*FIELDS, wanted) if name in given}
    plain, close = given.get("close"), _adjusted_close(grids)
    for name in FIELDS:
        if FIELDS[name].is_price and name in fields and close is not plain:
            if plain is not None:
                fields[name] = fields[name] * (close / plain)
            elif name != wanted:
                del fields[name]
                if f"adjusted_{name}" not in given:
                    log.warning("%s: its %ss were left out: no plain close shows their adjustment.", grids.source, name)
        if f"adjusted_{name}" in given and ("adjusted_close" in given or name == wanted):
            ours, theirs = fields.get(name), given[f"adjusted_{name}"]
            fields[name] = _by_stock(theirs, ours) if FIELDS[name].is_price else _by_stock(ours, theirs)
    if close is None:
        return fields
    quoted, final = _plain_close(given, close), after_delisting(close, given)
    if quoted is not final:
        fields[PLAIN_CLOSE] = quoted
    if "volume" in fields or "traded_value" in fields:
        fields["traded_value"] = _traded_value(grids, close, quoted)
    for name in {"volume", "traded_value"} & fields.keys():
        # Indices and currencies come with a volume of zero. It means a halt only once a volume has been seen.
        fields[name] = np.where(np.logical_or.accumulate(fields[name] > 0), fields[name], np.nan)
    return fields | {"close": final}


def _by_stock(best: np.ndarray | None, other: np.ndarray | None) -> np.ndarray:
    """`best` for each stock that it holds at all. Two bases are never mixed in one history."""
    if best is None or other is None or best is other:
        return next(values for values in (best, other) if values is not None)
    return np.where(np.isnan(best).all(axis=0), other, best)


def _adjusted_close(grids: Grids) -> np.ndarray | None:
    """The vendor's for each stock that has one, else one made from its other columns, else the plain close."""
    plain, adjusted = grids.values.get("close"), grids.values.get("adjusted_close")
    if plain is None or adjusted is None:
        return adjusted if plain is None else total_return_close(grids, plain)
    known = np.count_nonzero(adjusted > 0, axis=0)
    lacking = np.count_nonzero(np.isnan(adjusted) & (plain > 0), axis=0)
    for stock in np.flatnonzero((known > 0) & (lacking > 2) & (lacking > 0.1 * known))[:1]:
        raise InputError(
            f"{grids.source}: {grids.tickers[stock]} has a close but no adjusted close on {lacking[stock]} days, and "
            "the two cannot be joined. Complete the adjusted close, or choose the other: `columns={'close': NAME}`."
        )
    log.info("%s: the adjusted close was used for %d tickers.", grids.source, np.count_nonzero(known))
    without = (known == 0) & (lacking > 0)
    if not without.any():
        return adjusted
    if known.any():  # after a failed download, yfinance adds an empty adjusted close for the failed tickers alone
        names = some(pd.Index(grids.tickers[without]))
        log.warning("%s: the plain close was used where there is no adjusted one: %s.", grids.source, names)
    return np.where(without, total_return_close(grids, np.where(without, plain, np.nan)), adjusted)


def _plain_close(given: dict[str, np.ndarray], close: np.ndarray) -> np.ndarray:
    """The close on the volume's basis, as nearly as the table shows it."""
    quoted = _by_stock(given.get("close"), close)
    if "yahoo_dividend" not in given:
        return quoted
    return np.where(differ(quoted, close).any(axis=0), quoted, before_dividends(close, given))


def _traded_value(grids: Grids, close: np.ndarray, quoted: np.ndarray) -> np.ndarray:
    """Money a day: the vendor's own figure, else the volume times the close on the volume's basis."""
    given = grids.values
    products = [
        given[name] * price for name, price in (("volume", quoted), ("adjusted_volume", close)) if name in given
    ]
    ours = _by_stock(products[0], products[-1]) if products else None
    if "close" not in given and products:  # the adjusted volume, if any, is the one that fits the only close
        ours = products[-1]
    theirs = given.get("traded_value")
    if theirs is None or ours is None:
        return _by_stock(theirs, ours)
    both = (theirs > 0) & (ours > 0)
    ratio = np.median(theirs[both] / ours[both]) if both.any() else 1
    if abs(ratio / 0.1 - 1) < 0.03:  # volume in lots of a hundred and money in thousands, as Tushare has them
        return 1000 * theirs
    if not 0.03 < ratio < 3000:  # a ratio of 100 or 1,000 only means that the volume is in lots
        log.info("%s: its turnover is not in the prices' money, so volume times close was used.", grids.source)
        return ours
    return np.where(np.isnan(theirs), ours * ratio, theirs)
