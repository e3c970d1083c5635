"""A backtrader feed over arrays, which preloads by copying them whole."""

from array import array

import backtrader as bt
import numpy as np

EPOCH_ORDINAL = 719_163  # backtrader's number for 1970-01-01


class ArrayFeed(bt.feed.DataBase):
    """Subclasses give `arrays`: values by line name, `datetime` among them. Other lines are NaN."""

    def arrays(self) -> dict[str, np.ndarray]:
        raise NotImplementedError

    def start(self) -> None:
        super().start()
        self._arrays, self._position = self.arrays(), 0

    def _load(self) -> bool:
        if self._position >= len(self._arrays["datetime"]):
            return False
        for name, values in self._arrays.items():
            getattr(self.lines, name)[0] = float(values[self._position])
        self._position += 1
        return True

    def preload(self) -> None:
        if self._filters or self.p.tzinput or self.lines.datetime.extension:
            super().preload()  # these need each bar to pass through backtrader
            return
        stamps = self._arrays["datetime"]
        wanted = (self.fromdate <= stamps) & (stamps <= self.todate)
        for name in self.getlinealiases():
            values = self._arrays.get(name, np.full(len(stamps), np.nan))
            getattr(self.lines, name).array = array("d", values[wanted].astype(float).tobytes())
        self._position = len(stamps)
        self.home()

    def _tick_fill(self, force: bool = False) -> None:
        """Daily bars have no ticks. Brokers then read the lines, and each bar saves a dozen lookups."""

    def _tick_nullify(self) -> None:
        self.tick_open = self.tick_high = self.tick_low = self.tick_close = None
