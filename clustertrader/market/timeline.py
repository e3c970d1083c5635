"""The days on which a market traded."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from clustertrader.market.calendar import Period, ends_period, to_dates


class Timeline:
    """`days` count from 1970. `later` are the sessions known to follow them: dates, unlike prices, are no secret."""

    def __init__(self, days: np.ndarray, calendar: str | None = None, later: np.ndarray | Sequence[int] = ()) -> None:
        self.days, self.calendar, self.later = days, calendar, np.asarray(later, "int64")

    def __len__(self) -> int:
        return len(self.days)

    def rows(self, start: int, stop: int) -> "Timeline":
        return Timeline(self.days[start:stop], self.calendar, np.concatenate([self.days[stop:], self.later]))

    @cached_property
    def dates(self) -> pd.DatetimeIndex:
        return to_dates(self.days)

    @cached_property
    def _known(self) -> list[int]:
        return [*self.days.tolist(), *self.later[:1].tolist()]

    @cached_property
    def per_year(self) -> int:
        """252, unless the market trades on both Saturdays and Sundays."""
        if self.calendar == "24/7":
            return 365
        days = np.concatenate([self.days, self.later])
        weeks = len(days) // 7
        by_weekday = np.bincount((days[: 7 * weeks] + 3) % 7, minlength=7)
        return 365 if by_weekday[5:].min() > 0.7 * weeks else 252

    def between(self, first: int, last: int) -> int:
        """How many sessions follow the day `first`, up to and with `last`."""
        return bisect_right(self._known, last) - bisect_right(self._known, first)

    def after(self, day: int) -> int | None:
        """The next session, if it is known."""
        known = self._known
        row = bisect_right(known, day)
        return known[row] if row < len(known) else None

    def eve_of_next(self, day: int) -> int:
        """The last day before the next session. Where that is not known, only a usual weekend is counted on."""
        following = self.after(day)
        if following is not None:
            return following - 1
        weekdays_only = bool(((self.days[-14:] + 3) % 7 < 5).all())
        return day + 2 if weekdays_only and (day + 3) % 7 == 4 else day

    def ends(self, period: Period, day: int) -> bool:
        """Whether `day` is its period's last session: by the next date where there is one, else by the calendar."""
        following = self.after(day)
        return ends_period(period, self.days, self.calendar) if following is None else period(following) != period(day)

    def last_finished(self, period: Period, day: int) -> int:
        """The latest period whose last session is `day` or past."""
        return period(day) - (not self.ends(period, day))
