"""Daily factor returns, put on a market's sessions."""

import numpy as np
import pandas as pd

from clustertrader.errors import InputError
from clustertrader.market.calendar import to_days, to_text
from clustertrader.market.gaps import within_short_gaps


class FactorTable:
    """`frame` holds fractions by date, and `source` is what messages call it."""

    def __init__(self, frame: pd.DataFrame, source: object) -> None:
        self.frame, self._source = frame, source
        self.names: list[str] = frame.columns.tolist()
        self._days, self._values = to_days(frame.index), frame.to_numpy()

    def on(self, days: np.ndarray) -> np.ndarray:
        """Days by `names`, NaN on days that the table lacks."""
        rows = self._days.searchsorted(days, side="right") - 1
        return np.where((self._days[rows] == days)[:, None], self._values[rows], np.nan)

    def between_closes(self, names: list[str], days: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The named factors' returns from each of `rows` of the sessions `days` to the next."""
        if unknown := sorted(set(names) - set(self.names)):
            raise InputError(f"{self._source} lacks {', '.join(unknown)}: use the 5-factor file.")
        daily = self.on(days[rows[0] + 1 : rows[-1] + 1])[:, [self.names.index(name) for name in names]]
        if np.isnan(daily).any():
            missing = np.isnan(daily).any(axis=1)
            self._refuse_long_gaps(names, days[rows[1:]][missing[rows[1:] - rows[0] - 1]])
            daily[missing] = 0
        return np.add.reduceat(daily, rows[:-1] - rows[0])  # a thin session joins the next return

    def _refuse_long_gaps(self, names: list[str], lacking: np.ndarray) -> None:
        """The table may lack the days of another exchange's holiday, but no more."""
        known = self._days[~np.isnan(self._values[:, [self.names.index(name) for name in names]]).any(axis=1)]
        for day in lacking[~within_short_gaps(lacking, known)][:1]:
            raise InputError(
                f"{self._source} has no factors for {to_text(day)}; it runs from {to_text(self._days[0])} to "
                f"{to_text(self._days[-1])}. Keep `start=` and `end=` inside it, or leave out `factors=`."
            )
