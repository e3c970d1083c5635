"""Which day each bar of ordinary feeds belongs to, and one time stamp for all the bars of a day."""

from array import array
from collections.abc import Sequence
from typing import Any

import backtrader as bt
import numpy as np

from clustertrader.errors import InputError
from clustertrader.market.calendar import EPOCH_ORDINAL, to_text


class FeedDays:
    """Cerebro delivers bars together only if their stamps are equal, but each kind of feed has its own time of day.

    So a bar is given the stamp of the first bar seen for its day.
    """

    def __init__(self) -> None:
        self._stamps: dict[int, float] = {}
        self._shared: dict[float, int] = {}
        self._others: dict[tuple[Any, float], int] = {}

    @classmethod
    def of(cls, feeds: Sequence[Any]) -> "FeedDays":
        """The feeds keep it, since they outlive a run, and only it knows the day of a stamp that it has replaced."""
        days: FeedDays = next((feed.feed_days for feed in feeds if "feed_days" in vars(feed)), None) or cls()
        for feed in feeds:
            feed.feed_days = days
        return days

    def align_preloaded(self, feeds: Sequence[Any]) -> list[np.ndarray]:
        """Gives each feed's days."""
        found, last = [], None
        for feed in feeds:
            line, zone = feed.lines.datetime, _zone(feed)
            stamps = line.array[: len(line.array) - line.extension]
            if last != (zone, stamps):  # most feeds repeat the dates of the one before
                last, days = (zone, stamps), np.array([self._place(zone, stamp) for stamp in stamps], "int64")
                for position in np.flatnonzero(np.diff(days) <= 0)[:1].tolist():
                    _refuse(feed, *days[position : position + 2])
                shared = array("d", map(self._stamps.__getitem__, days.tolist()))
            line.array[: len(days)] = shared
            found.append(days)
        return found

    def align_as_loaded(self, feeds: Sequence[Any]) -> None:
        for feed in feeds:
            if all(known != self._restamp for known, *_ in feed._filters):
                feed.addfilter(self._restamp)

    def _restamp(self, feed: Any) -> bool:
        day = self.day(feed)
        if len(feed) > 1 and day <= self.day(feed, -1):
            _refuse(feed, self.day(feed, -1), day)
        feed.lines.datetime[0] = self._stamps[day]
        return False  # the bar stays

    def day(self, feed: Any, ago: int = 0) -> int:
        return self._place(_zone(feed), feed.lines.datetime[ago])

    def _place(self, zone: Any, stamp: float) -> int:
        day = self._shared.get(stamp, self._others.get((zone, stamp)))
        if day is None:
            day = self._others[zone, stamp] = int(bt.num2date(stamp, tz=zone).toordinal()) - EPOCH_ORDINAL
            if day not in self._stamps:
                # backtrader's timers go by the date in UTC, which two sessions must not share.
                first_day, first_stamp = next(iter(self._stamps.items()), (day, stamp))
                usual = first_stamp + day - first_day
                self._stamps[day] = stamp if int(stamp) == int(usual) else usual
                self._shared[self._stamps[day]] = day
        return day


def _zone(feed: Any) -> Any:
    # PandasData moves zoned dates to UTC, which would put Tokyo's sessions on the day before.
    return feed._tz or getattr(getattr(feed.p.dataname, "index", None), "tz", None)


def _refuse(feed: Any, first: int, second: int) -> None:
    if second == first:
        raise InputError(f"The feed {feed._name} has two bars on {to_text(first)}, but the feeds must be daily.")
    raise InputError(
        f"The feed {feed._name} runs backwards, from {to_text(first)} to {to_text(second)}; sort it by date."
    )
