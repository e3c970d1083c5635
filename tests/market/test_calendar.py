import exchange_calendars
import pandas as pd
import pytest

from clustertrader.market import calendar


def days(first, last, week="Mon Tue Wed Thu Fri"):
    return calendar.to_days(pd.bdate_range(first, last, freq="C", weekmask=week))


@pytest.mark.parametrize(
    ("week", "name", "last_of_march"),
    [
        ("1111111", "24/7", "2024-03-31"),
        ("1111001", "sunday-thursday", "2024-03-31"),
        ("1111100", "weekdays", "2024-03-29"),
    ],
)
def test_the_week_is_the_datas_own(week, name, last_of_march):
    march = days("2023-06-01", "2024-03-31", week)
    assert calendar.infer_calendar(march) == name and calendar.to_text(march[-1]) == last_of_march
    assert calendar.ends_period(calendar.month_number, march, None)
    assert not calendar.ends_period(calendar.month_number, march[:-1], None)
    assert calendar.schedule_around(name, march[-1])["close"][march[-1]] == pd.Timestamp(
        march[-1] + 1, unit="D", tz="UTC"
    )
    assert not calendar.calendar_notes(march, None)


def test_nothing_is_assumed_in_silence_past_a_calendars_last_year():
    last = exchange_calendars.get_calendar("XBOM").bound_max().year
    assert not calendar.calendar_notes(days(f"{last}-01-01", f"{last}-06-30"), "XBOM")
    later = days(f"{last}-06-01", f"{last + 1}-02-01")
    assert f"known only to the end of {last}" in calendar.calendar_notes(later, "XBOM")[0]
    assert later[-1] in calendar.schedule_around("XBOM", later[-1]).index


def test_holidays_of_no_known_exchange_are_noted():
    wednesdays = days("2023-01-01", "2023-12-31", "Wed")[3::5]
    sessions = pd.Index(days("2023-01-01", "2023-12-31")).difference(wednesdays).to_numpy()
    assert "No known calendar" in calendar.calendar_notes(sessions, None)[0]
