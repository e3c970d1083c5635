"""A stretch of some stocks' prices as one unbroken series each."""

import numpy as np

from clustertrader.market.bars import BarPanel
from clustertrader.market.gaps import carried, latest, take


def unbroken_closes(bars: BarPanel, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Closes in which a gap repeats the last one, so that its move falls on the day that trading resumes."""
    close = take(bars.close, rows, columns)
    if bars.screening is not None and np.isnan(close).any():
        if rows[-1] - rows[0] >= len(rows):  # a thin session between the rows may hold a stock's last close
            return unbroken_closes(bars, np.arange(rows[0], rows[-1] + 1), columns)[rows - rows[0]]
        close = carried(close, latest(bars.close, rows[0], columns))
    return on_last_basis(bars, close, rows, columns)


def on_last_basis(bars: BarPanel, prices: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Prices of `rows` and `columns`, adjusted for the splits among them that the file had left out."""
    days, adjusted = bars.sessions.days[rows], prices
    first, last = days.item(0), days.item(-1)
    for split in () if bars.screening is None else bars.screening.splits:
        if first < split.end <= last and (place := columns == bars.tickers.get_loc(split.ticker)).any():
            adjusted = prices.copy() if adjusted is prices else adjusted
            adjusted[: days.searchsorted(split.end), place] /= split.split
    return adjusted
