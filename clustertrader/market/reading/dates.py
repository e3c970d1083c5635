"""Dates in any common spelling, as local calendar days."""

import re
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from clustertrader.errors import InputError
from clustertrader.market.calendar import to_days
from clustertrader.market.reading.cells import MISSING, distinct_texts
from clustertrader.market.reading.options import ReadOptions, log
from clustertrader.market.reading.table import NoTableError, Table

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = rf"""\d{{1,4}}[-/.\u5e74]\ ?\d{{1,2}}[-/.\u6708]\ ?\d{{1,4}}
    | \d{{1,2}}(?:st|nd|rd|th|\.)?[-/\ ]?{_MONTH}[-/,\ ]*\d{{2,4}}
    | {_MONTH}[-/\ ]\d{{1,2}}(?:st|nd|rd|th)?[-/,\ ]+\d{{2,4}}
    | \d{{4}}[-/\ ]{_MONTH}[-/\ ]\d{{1,2}}
    | (?:19|20|99)\d\d[01]\d[0-3]\d"""
DATE = re.compile(
    rf"""(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\ )?({_DAY})(?:[\u65e5.Z]|\.0|(?<=\d{{8}})T?\d{{6}})?
    (?:[T,\ ]+((?:[01]?\d|2[0-3]):[0-5]\d).*|\ ?[-+]\d\d:\d\d|\ UTC)?""",
    re.IGNORECASE | re.VERBOSE,
)
SERIAL = re.compile(r"[1-6]\d{4}(?:\.0)?|(?:\d{9,10}|\d{12,13}|\d{15,16}|\d{18,19})(?:\.0)?")  # days; Unix time
NUMERIC = re.compile(r"-?\d{5,19}(?:\.\d+)?")
"""What a column that is named as the date may hold."""
# From when days are counted: by Excel, by SAS and Stata, and by R.
_EPOCHS = np.array(["1899-12-30", "1960-01-01", "1970-01-01"], "datetime64[s]")
MONTHLY = re.compile(rf"(?:19|20)\d\d[-/m]?(?:0\d|1[0-2])|{_MONTH}[-\ ]\d{{2,4}}", re.IGNORECASE)
_STILL_OPEN = re.compile(f"{MISSING}|present|current|ongoing|now|today")

Refusal = Callable[[int, str], InputError]


def read_dates(table: Table, columns: list[int], options: ReadOptions, *, daily: bool = False) -> np.ndarray:
    """Local times, NaT where blank. In a table of `daily` rows, text that is not shaped like a date is NaT too."""
    parts = [table.column(column) for column in columns]
    if all(part.dtype.kind == "M" for part in parts):
        return np.column_stack([pd.DatetimeIndex(part).tz_localize(None).as_unit("us") for part in parts])
    if len(parts) == 1 and (days := _read_iso(parts[0])) is not None:
        return days[:, None]
    codes, texts = distinct_texts(pd.concat([part.astype(object) for part in parts]) if parts[1:] else parts[0])

    def refuse(text: int, cause: str) -> InputError:
        column, row = divmod(int(np.argmax(codes == text)), len(table.cells))
        return table.error(f"'{texts[text]}' {cause}", row, columns[column])

    times = _read_plain(texts)
    rest = texts[np.isnat(times)]
    numeric = [text for text in rest if NUMERIC.fullmatch(text)]
    if sum(not (DATE.fullmatch(text) or MONTHLY.fullmatch(text)) for text in numeric) > len(texts) / 2:
        times = _read_serials(texts)
    elif any(map(DATE.fullmatch, rest)):
        times = _read_spelt(texts, options.date_order, daily, refuse)
    elif len(rest) == len(texts):
        for position in np.flatnonzero([bool(MONTHLY.fullmatch(text)) for text in texts])[:1]:
            raise refuse(position, "is a month: the rows are monthly, and daily rows are needed.")
        times = _read_serials(texts)
    for position in np.flatnonzero(np.isnat(times)).tolist():
        text = texts[position]
        garbled = re.fullmatch(r"\d[\d\W]{5,}", text)
        if DATE.fullmatch(text) or garbled or not (daily or _STILL_OPEN.fullmatch(text)):
            raise refuse(position, "is not a date, or not in the order of the others (`date_order=`).")
    return times[codes].reshape(len(columns), -1).T


def _read_iso(cells: pd.Series) -> np.ndarray | None:
    """A file's column in which every cell is like 2024-01-31; None for any other."""
    if cells.dtype == pd.ArrowDtype(pa.string()):
        with suppress(pa.ArrowInvalid):
            days = np.array(pa.array(cells.array).cast(pa.date32()), "datetime64[us]")
            return days if (days >= np.datetime64("1000")).all() else None
    return None


def _read_plain(texts: np.ndarray) -> np.ndarray:
    """2024-01-31 and 20240131, which most files have, without a loop in Python."""
    text = pa.array(texts, pa.string())
    plain = pc.match_substring_regex(text, r"^(\d{4}-\d\d-\d\d|(19|20)\d{6})$")
    numbers = pc.if_else(plain, pc.replace_substring(text, "-", ""), "0").cast(pa.int64()).to_numpy()
    return _compose(numbers // 10_000, numbers // 100 % 100, numbers % 100)


def _compose(year: np.ndarray, month: np.ndarray, day: np.ndarray) -> np.ndarray:
    """NaT where there is no such day. pandas would swap day and month wherever that makes a date."""
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1)
    exists = (year >= 1000) & (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == months)
    return np.where(exists, days, np.datetime64("NaT")).astype("datetime64[us]")


def _parts(written: str, order: str) -> tuple[int, int, int]:
    """Year, month and day. `order` decides only what the spelling leaves open."""
    numbers = [written[:4], written[4:6], written[6:]] if written.isdigit() else re.findall(r"\d+", written)
    if name := re.search(_MONTH, written.lower()):
        numbers.insert(1, str("janfebmaraprmayjunjulaugsepoctnovdec".index(name[0][:3]) // 3 + 1))
        order = "dmy" if order == "mdy" else order
    if len(numbers[0]) > 2:
        order = "ymd"
    elif len(numbers[2]) > 2 and order == "ymd":
        order = "dmy" if name else "mdy"
    year, month, day = (int(numbers[order.index(part)]) for part in "ymd")
    if year < 100:  # the latest such year that is not ahead
        year += 2000 if year + 2000 <= pd.Timestamp.now().year + 1 else 1900
    return year, month, day


def _read_spelt(texts: np.ndarray, order: str | None, daily: bool, refuse: Refusal) -> np.ndarray:
    matches = [DATE.fullmatch(text) for text in texts]
    written = [match[1] if match else "0-0-0" for match in matches]
    readings = {
        name: _compose(*np.array([_parts(text, name) for text in written]).T)
        for name in ([order] if order else ["mdy", "dmy", "ymd"])
    }
    days = readings[order or _choose_order(readings, daily, refuse)]
    # A spreadsheet set to the other order turns the days up to 12 into wrong dates, and leaves the rest as text.
    low = pd.DatetimeIndex(days).day <= 12
    converted = np.array([bool(re.match(r"\d{4}", text)) for text in written])
    if low.sum() > 1 and (low == converted).all() and (~np.isnat(days) & ~low).any():
        cause = "was converted by a spreadsheet, unlike the days after the 12th, so its day and month may be swapped."
        raise refuse(int(np.argmax(low)), f"{cause} Import the dates again, as text.")
    clocks = [match[2].split(":") if match and match[2] else (0, 0) for match in matches]
    return days + np.array([int(hour) * 60 + int(minute) for hour, minute in clocks], "timedelta64[m]")


def _choose_order(readings: dict[str, np.ndarray], daily: bool, refuse: Refusal) -> str:
    failures = {order: np.isnat(days).sum() for order, days in readings.items()}
    known = {order: pd.DatetimeIndex(days).dropna() for order, days in readings.items()}
    if daily and failures["ymd"] == min(failures.values()) and len(known["ymd"]) > 1:
        # Read the wrong way round, 23-01-17 and 23-01-18 are a year apart.
        near = {order: (np.abs(np.diff(days)) < np.timedelta64(5, "D")).sum() for order, days in known.items()}
        if near["ymd"] > 2 * max(near["mdy"], near["dmy"]):
            return "ymd"
    if (np.isnat(readings["mdy"]) != np.isnat(readings["dmy"])).any():
        return "mdy" if failures["mdy"] <= failures["dmy"] else "dmy"
    for order in ("mdy", "dmy"):
        if daily and len(known[order]) > 12 and set(known[order].day) == {1}:
            return order  # monthly rows, which are refused as such
    for position in np.flatnonzero((readings["mdy"] != readings["dmy"]) & ~np.isnat(readings["mdy"]))[:1]:
        raise refuse(position, "could be day first or month first. Pass `date_order='dmy'` or mdy.")
    return "mdy"


def _read_serials(texts: np.ndarray) -> np.ndarray:
    """Days since an epoch, or Unix time in any unit. The typical size tells which."""
    numbers = np.array([float(text) if NUMERIC.fullmatch(text) else np.nan for text in texts])
    size = np.nanmedian(np.abs(numbers)) if np.isfinite(numbers).any() else 0
    if size > 1e6 or (numbers < 0).any():
        seconds = numbers / 1000.0 ** np.searchsorted([1e10, 1e13, 1e16], size)
        return np.where(np.abs(seconds) < 1e10, seconds, np.nan).astype("datetime64[s]").astype("datetime64[us]")
    readings = _EPOCHS[:, None] + (np.where(numbers < 1e5, numbers, np.nan) * 86400).round().astype("timedelta64[s]")
    days = readings[:, numbers < 1e5].astype("datetime64[D]")
    weekends = np.count_nonzero(~np.is_busday(days), axis=1) / max(days.shape[1], 1)
    # Counted from the wrong epoch, a week of trading runs into the weekend.
    fits = (weekends < 0.02) & (days <= np.datetime64("today")).all(axis=1) & (weekends[0] > 0.1)
    return readings[np.argmax(fits) if days.shape[1] >= 10 else 0].astype("datetime64[us]")


def day_in_name(name: str) -> np.datetime64 | None:
    """The date in a file's name, if its spelling leaves no doubt."""
    found = re.search(rf"(?i)(?<!\d)((19|20)\d\d[-_.]?\d\d[-_.]?\d\d|\d\d{_MONTH}\d{{4}})(?!\d)", name)
    day = _compose(*np.array([_parts(found[1], "ymd")]).T)[0] if found else np.datetime64("NaT")
    return None if np.isnat(day) else day


def session_times(table: Table, column: int, times: np.ndarray) -> np.ndarray:
    """Move stamps that are midnight seen from a zone further west onto their own day.

    Their week seems to start a day early. Markets that do open on Sunday show it by their zone or their closing time.
    """
    clocks = (times - times.astype("datetime64[D]")) // np.timedelta64(1, "m")
    late = (clocks >= 11 * 60) & ((clocks % 60 == 0) | (clocks == 18 * 60 + 30))  # the half hour is India's midnight
    if not late.any():
        return times
    thursday, friday, saturday, sunday, *_ = np.bincount(to_days(times[late]) % 7, minlength=7)  # as 1970 began
    if saturday > 20 * (thursday + friday) and clocks[late].min() >= 18 * 60:  # the midnight of such a market
        return times + late * np.timedelta64(1, "D")
    stamps = pd.Series(distinct_texts(table.column(column))[1])
    if sunday <= 20 * (friday + saturday) or stamps.str.contains(r"\+0[2-6]:?\d\d$").all():
        return times
    log.warning(
        "%s: its week starts on Sunday, so its times were taken for the next day's midnight further east.", table.source
    )
    return times + late * np.timedelta64(1, "D")


def check_daily(source: str, days: np.ndarray, needed: str = "prices", headers: tuple[str, ...] = ()) -> None:
    """Refuse distinct, ascending `days` that are typically more than a long weekend apart."""
    gap = np.median(np.diff(days).astype(int)) if len(days) > 2 else 1
    if gap > 4:
        spacing = "weekly" if gap < 10 else "monthly" if 25 < gap < 35 else f"{gap:.0f} days apart"
        raise NoTableError(f"{source}: the rows are {spacing}, and daily {needed} are needed.", headers)
