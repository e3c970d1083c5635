"""Prices that go with the closes: opens, and a market index."""

from pathlib import Path

import numpy as np
import pandas as pd

from clustertrader.errors import InputError
from clustertrader.market.gaps import count_down
from clustertrader.market.reading.cells import as_priced
from clustertrader.market.reading.options import ReadOptions, Source
from clustertrader.market.reading.prices import read_prices


def read_index(source: Source, options: ReadOptions, role: str = "index") -> pd.Series:
    if isinstance(source, str) and not Path(source).expanduser().exists():
        raise InputError(f"The {role} '{source}' is neither a ticker in the prices nor a file.")
    levels = read_prices(source, options, role).close
    if levels.shape[1] != 1:
        raise InputError(f"The {role} must be one series of prices, but {levels.shape[1]} were found.")
    return levels.iloc[:, 0]


def aligned_opens(opens: pd.DataFrame, closes: pd.DataFrame, source: str) -> np.ndarray:
    lone = opens.shape[1] == closes.shape[1] == 1  # each is then named after its file
    opens = opens.set_axis(closes.columns if lone else as_priced(opens.columns.tolist(), closes.columns), axis=1)
    values = np.ascontiguousarray(opens.reindex(index=closes.index, columns=closes.columns))
    ratios = values / closes.to_numpy()
    counts = count_down(ratios > 0)
    if not counts.any():
        raise InputError(f"{source}: no open shares a date and a ticker with a close.")
    # On one basis an open is above its close about half the time, never nearly always.
    lopsided = np.maximum(count_down(ratios > 1.02), count_down(ratios < 0.98))
    off_basis = (counts >= 40) & (lopsided > 0.75 * counts)
    if off_basis.any():
        column = int(np.argmax(off_basis))
        raise InputError(
            f"{source}: the opens of {closes.columns[column]} are typically {np.nanmedian(ratios[:, column]):.2f} "
            "times its closes, so the two are not adjusted alike. Adjust both, or leave the opens out."
        )
    return values
