"""Which days an exchange trades beyond the data. Days are counted from 1970-01-01."""

import datetime
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from clustertrader.errors import InputError

Period = Callable[[int], int]
"""From a day to the rising number of its week, month or other period."""

EPOCH_ORDINAL = 719_163  # Python's and backtrader's number for 1970-01-01
WEEKDAYS = "weekdays"
# Tried in this order when the calendar is inferred. Any other can be named.
LIKELY = ("XNYS", "XTKS", "XLON", "XETR", "XPAR", "XTSE", "XHKG", "XASX", "XSWX", "XSTO", "XSHG", "XBOM", "BVMF")
_LONGEST_HOLIDAY = 10


def to_day(date: Any) -> int:
    """The day of a date in any form that pandas reads without guessing."""
    try:
        stamp = pd.to_datetime(date, format="ISO8601") if isinstance(date, str) else pd.Timestamp(date)
        return int(np.datetime64(stamp.date(), "D").astype(int))
    except (ValueError, TypeError) as error:
        raise InputError(f"'{date}' is not a date. Write it as YYYY-MM-DD.") from error


def to_text(day: int) -> str:
    return str(np.datetime64(int(day), "D"))


def to_dates(days: Any) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(np.asarray(days, "int64").astype("datetime64[D]").astype("datetime64[us]"), name="date")


def to_days(dates: Any) -> np.ndarray:
    return np.asarray(dates).astype("datetime64[D]").astype("int64")


def month_of(days: Any) -> Any:
    """Months since January 1970."""
    return np.asarray(days, "int64").astype("datetime64[D]").astype("datetime64[M]").astype("int64")


def month_number(day: int) -> int:
    """`month_of` for one day, without numpy's overhead."""
    date = datetime.date.fromordinal(day + EPOCH_ORDINAL)
    return 12 * (date.year - 1970) + date.month - 1


def check_calendar(name: str) -> None:
    if name != WEEKDAYS:
        import exchange_calendars

        if name not in exchange_calendars.get_calendar_names():
            raise InputError(f"Unknown calendar '{name}'. Use '{WEEKDAYS}' or a code such as XNYS, XTKS or XLON.")


@cache
def _schedule(name: str, decade: int) -> pd.DataFrame:
    """Opening and closing times by day, from two years before a decade to one after it."""
    start, end = pd.Timestamp(decade * 10 - 2, 1, 1), pd.Timestamp(decade * 10 + 10, 12, 31)
    weekdays = pd.date_range(start, end, tz="UTC")
    weekdays = weekdays[weekdays.day_of_week < 5]
    # With no exchange to go by, a day's bar is finished when the day is over in UTC.
    schedule = pd.DataFrame({"open": weekdays, "close": weekdays + pd.Timedelta(days=1)})
    schedule.index = to_days(weekdays.tz_localize(None))
    if name == WEEKDAYS:
        return schedule
    import exchange_calendars

    try:
        known = exchange_calendars.get_calendar(name, start=start, end=end).schedule
    except ValueError:  # its holidays are not recorded for all these years
        kind = exchange_calendars.get_calendar(name)
        start, end = max(start, kind.bound_min() or start), min(end, kind.bound_max() or end)
        if start >= end:
            return schedule
        known = exchange_calendars.get_calendar(name, start=start, end=end).schedule
    outside = (schedule.index < to_day(start)) | (schedule.index > to_day(end))
    times = {name: pd.DatetimeIndex(known[name]).tz_convert(weekdays.tz) for name in schedule}
    return pd.concat([schedule[outside], pd.DataFrame(times, to_days(known.index))]).sort_index()


def schedule_around(name: str, day: int) -> pd.DataFrame:
    """The `open` and `close` times, in UTC, of the sessions within a year of `day` and more."""
    return _schedule(name, (1970 + int(month_of(day)) // 12) // 10)


def infer_calendar(days: np.ndarray) -> str:
    """The calendar that best explains the last year of sessions."""
    recent = days[days > days[-1] - 366]
    best, fewest = WEEKDAYS, np.inf
    for name in (WEEKDAYS, *LIKELY):
        sessions = schedule_around(name, days[-1]).loc[recent[0] : recent[-1]].index
        misses = len(np.setxor1d(sessions, recent, assume_unique=True))
        if misses < fewest:
            best, fewest = name, misses
        if fewest <= len(recent) // 200:  # a day may be missing from the data
            break
    return best


def ends_period(period: Period, days: np.ndarray, calendar: str | None) -> bool:
    """Whether the last of `days` is its period's last session, by the exchange's calendar."""
    day = int(days[-1])
    if period(day + _LONGEST_HOLIDAY) == period(day):
        return False
    next_weekday = int(to_days(np.busday_offset(np.datetime64(day + 1, "D"), 0, roll="forward")))
    if calendar is None and period(next_weekday) != period(day):
        return True
    sessions = schedule_around(calendar or infer_calendar(days), day).index
    return period(int(sessions[sessions > day][0])) != period(day)
