"""Which days an exchange trades beyond the data. Days are counted from 1970-01-01."""

import datetime
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from clustertrader.errors import InputError

if TYPE_CHECKING:
    from exchange_calendars import ExchangeCalendar

Period = Callable[[int], int]
"""From a day to the rising number of its week, month or other period."""

EPOCH_ORDINAL = 719_163  # Python's and backtrader's number for 1970-01-01
WEEKDAYS = "weekdays"
PLAIN_WEEKS = {WEEKDAYS: "1111100", "24/7": "1111111", "sunday-thursday": "1111001"}
"""Calendars without holidays or hours, and their days from Monday on. A bar is final when its day is over in UTC."""
# Tried in this order when the calendar is inferred. Any other can be named.
LIKELY = ("XNYS", "XTKS", "XLON", "XETR", "XPAR", "XTSE", "XHKG", "XASX", "XSWX", "XSTO", "XSHG", "XBOM", "BVMF")
LIKELY_ON_WEEKENDS = ("24/7", "sunday-thursday", "XSAU", "XTAE")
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


@cache
def month_number(day: int) -> int:
    """`month_of` for one day, without numpy's overhead."""
    date = datetime.date.fromordinal(day + EPOCH_ORDINAL)
    return 12 * (date.year - 1970) + date.month - 1


def check_calendar(name: str) -> None:
    if name not in PLAIN_WEEKS:
        import exchange_calendars

        if name not in exchange_calendars.get_calendar_names():
            raise InputError(
                f"Unknown calendar '{name}'. Use a code such as XNYS, XTKS or XLON, or {', '.join(PLAIN_WEEKS)}."
            )


def _plain_schedule(start: pd.Timestamp, end: pd.Timestamp, week: str) -> pd.DataFrame:
    dates = pd.date_range(start, end)
    dates = dates[np.is_busday(dates.to_numpy("datetime64[D]"), week)]
    midnights = dates.tz_localize("UTC")
    return pd.DataFrame({"open": midnights, "close": midnights + pd.Timedelta(days=1)}, to_days(dates))


def _decade_of(day: int) -> tuple[pd.Timestamp, pd.Timestamp]:
    """From two years before the day's decade to one after it. Days share it, as a calendar is slow to build."""
    first = (1970 + int(month_of(day)) // 12) // 10 * 10
    return pd.Timestamp(first - 2, 1, 1), pd.Timestamp(first + 10, 12, 31)


@cache
def _exchange(name: str, start: pd.Timestamp, end: pd.Timestamp) -> "ExchangeCalendar":
    import exchange_calendars

    try:
        return exchange_calendars.get_calendar(name, start=start, end=end)
    except ValueError:  # its holidays are not recorded for all these years
        exchange = exchange_calendars.get_calendar(name)
        first, last = max(start, exchange.bound_min() or start), min(end, exchange.bound_max() or end)
        return exchange_calendars.get_calendar(name, start=first, end=last) if first < last else exchange


@cache
def _schedule(name: str, start: pd.Timestamp, end: pd.Timestamp) -> pd.DataFrame:
    if name in PLAIN_WEEKS:
        return _plain_schedule(start, end, PLAIN_WEEKS[name])
    exchange = _exchange(name, start, end)
    plain = _plain_schedule(start, end, exchange.weekmask)
    times = {column: pd.DatetimeIndex(exchange.schedule[column]).tz_convert(plain["open"].dt.tz) for column in plain}
    known = pd.DataFrame(times, to_days(exchange.schedule.index))
    first, last = to_day(exchange.bound_min() or start), to_day(exchange.bound_max() or end)
    return pd.concat([plain[(plain.index < first) | (plain.index > last)], known]).sort_index()


def schedule_around(name: str, day: int) -> pd.DataFrame:
    """The `open` and `close` times, in UTC, of the sessions within a year of `day` and more."""
    return _schedule(name, *_decade_of(day))


def _has_weekends(days: np.ndarray) -> bool:
    return not np.is_busday(days[-30:].astype("datetime64[D]")).all()


def infer_calendar(days: np.ndarray) -> str:
    """The calendar that best explains the last year of sessions."""
    recent = days[days > days[-1] - 366]
    best, fewest = WEEKDAYS, np.inf
    for name in (*LIKELY_ON_WEEKENDS * _has_weekends(recent), WEEKDAYS, *LIKELY):
        sessions = schedule_around(name, days[-1]).loc[recent[0] : recent[-1]].index
        misses = len(np.setxor1d(sessions, recent, assume_unique=True))
        if misses < fewest:
            best, fewest = name, misses
        if fewest <= len(recent) // 200:  # a day may be missing from the data
            break
    return best


def calendar_notes(days: np.ndarray, calendar: str | None) -> list[str]:
    """What has to be assumed about the sessions after `days`, where no exchange's calendar tells."""
    name = calendar or infer_calendar(days)
    assumed = "every day of its usual week is taken for a session, whose bar is final at midnight UTC"
    if name in PLAIN_WEEKS:
        recent = days[days > days[-1] - 366]
        holidays = len(schedule_around(name, days[-1]).loc[recent[0] : recent[-1]]) - len(recent)
        if calendar is None and holidays > 2:
            return [f"No known calendar has this market's holidays, so {assumed}. Name its exchange with `calendar=`."]
        return []
    last = _exchange(name, *_decade_of(days[-1])).bound_max()
    if last is None or days[-1] + _LONGEST_HOLIDAY <= to_day(last):
        return []
    return [
        f"The holidays of {name} are known only to the end of {last.year}. After that, {assumed}. "
        "Upgrade the package exchange-calendars."
    ]


def ends_period(period: Period, days: np.ndarray, calendar: str | None) -> bool:
    """Whether the last of `days` is its period's last session, by the exchange's calendar."""
    day = int(days[-1])
    if period(day + _LONGEST_HOLIDAY) == period(day):
        return False
    next_weekday = int(to_days(np.busday_offset(np.datetime64(day + 1, "D"), 0, roll="forward")))
    if calendar is None and not _has_weekends(days) and period(next_weekday) != period(day):
        return True
    sessions = schedule_around(calendar or infer_calendar(days), day).index
    return period(int(sessions[sessions > day][0])) != period(day)
