"""From a table's raw and adjusted fields to closes and opens on one basis."""

from dataclasses import dataclass, field

import pandas as pd

from clustertrader.market.reading.layouts import Layout
from clustertrader.market.reading.options import log, plain_name
from clustertrader.market.reading.table import Table


@dataclass(frozen=True)
class Prices:
    """Frames with ascending dates and sorted tickers."""

    close: pd.DataFrame
    open: pd.DataFrame | None
    fields: dict[str, pd.DataFrame] = field(default_factory=dict)
    """The other fields that the price file holds, each shaped like `close`."""


def adjusted_prices(table: Table, frames: dict[str, pd.DataFrame]) -> Prices:
    """The adjusted close of each ticker that has one, and opens on the same basis."""
    raw, adjusted = frames.get("close"), frames.get("adjusted_close")
    if adjusted is None:
        return Prices(raw, frames.get("open"))
    if raw is None:
        if "open" in frames and "adjusted_open" not in frames:
            log.warning("%s: its opens were left out, as there is no plain close to adjust them by.", table.source)
        return Prices(adjusted, frames.get("adjusted_open"))
    # After a failed download, yfinance adds an empty adjusted close for the failed tickers alone.
    adjusted = adjusted.dropna(axis=1, how="all")
    lacking = (adjusted.isna() & raw.reindex_like(adjusted).notna()).sum()
    for ticker in lacking.index[(lacking > 2) & (lacking > 0.1 * adjusted.count())][:1]:
        raise table.error(
            f"{ticker} has a close but no adjusted close on {lacking[ticker]} days, and the two cannot be joined. "
            "Complete the adjusted close, or choose the other with `columns={'close': NAME}`."
        )
    unadjusted = raw.drop(columns=adjusted.columns, errors="ignore")
    close = pd.concat([adjusted, unadjusted], axis=1).sort_index(axis=1)
    if adjusted.shape[1] and unadjusted.count().any():
        names = ", ".join(unadjusted.columns[unadjusted.count() > 0][:8])
        log.warning("%s: the plain close was used where there is no adjusted one: %s.", table.source, names)
    log.info("%s: the adjusted close was used for %d tickers.", table.source, adjusted.shape[1])
    scaled = frames["open"] * (close / raw) if "open" in frames else None
    return Prices(close, frames.get("adjusted_open", scaled))


def opens_alone(table: Table, frames: dict[str, pd.DataFrame], layout: Layout) -> Prices:
    if "adjusted_open" in frames:
        return Prices(frames["adjusted_open"], None)
    if "open" in frames:
        return Prices(adjusted_prices(table, frames).open if "close" in frames else frames["open"], None)
    column = next(iter(layout.fields.values()))[0][1]
    if layout.kind != "wide" and ("close" not in frames or "close" in plain_name(table.headers[column])):
        raise table.error("has closes but no opens. Name them with `columns={'open': NAME}`.")
    return Prices(frames["close"], None)
