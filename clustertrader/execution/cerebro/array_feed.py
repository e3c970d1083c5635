"""A backtrader feed over arrays, which preloads by copying them whole."""

from array import array
from functools import cached_property
from typing import Any

import backtrader as bt
import numpy as np


class ArrayFeed(bt.feed.DataBase):
    """Subclasses give `arrays`: values by line name, `datetime` among them. Other lines are NaN."""

    def arrays(self) -> dict[str, np.ndarray]:
        raise NotImplementedError

    @cached_property
    def _buffers(self) -> list[Any]:
        return list(self.lines)

    @cached_property
    def _stamps(self) -> Any:
        return self.lines.datetime

    def start(self) -> None:
        super().start()
        self._arrays, self._position = self.arrays(), 0
        # The broker reads these for each position and order, and backtrader finds them only after a failed lookup.
        for name in ("datetime", "open", "high", "low", "close"):
            setattr(self, name, getattr(self.lines, name))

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

    # Cerebro calls the next three for every feed on every bar. They do what backtrader's do, in fewer calls.
    def __len__(self) -> int:
        return self._stamps.lencount

    def advance(self, size: int = 1, datamaster: Any = None, ticks: bool = True) -> None:
        if datamaster is not None or self._stamps.useislice:  # the latter is backtrader's memory-saving mode
            super().advance(size, datamaster, ticks)
            return
        self._tick_nullify()
        for buffer in self._buffers:
            buffer._idx += size
            buffer.lencount += size

    def advance_peek(self) -> float:
        stamps = self._stamps
        return stamps.array[stamps.lencount] if stamps.lencount < len(stamps.array) - stamps.extension else np.inf

    def _tick_fill(self, force: bool = False) -> None:
        """Daily bars have no ticks. Brokers then read the lines, and each bar saves a dozen lookups."""

    def _tick_nullify(self) -> None:
        self.tick_open = self.tick_high = self.tick_low = self.tick_close = None
