"""When decisions are due."""

from dataclasses import dataclass
from numbers import Integral
from typing import Protocol

from clustertrader.errors import InputError
from clustertrader.market.calendar import month_number
from clustertrader.market.timeline import Timeline
from clustertrader.registry import Registry


class Schedule(Protocol):
    """Says when decisions are due. Most are easier to write as `PeriodEnds`.

    Examples
    --------
    >>> class Fridays:
    ...     def is_due(self, sessions, day, last_decision):
    ...         return day % 7 == 1
    >>> set(ct.backtest("equal-weight", market, schedule=Fridays()).weights.index[1:].day_name())
    {'Friday'}
    """

    def is_due(self, sessions: Timeline, day: int, last_decision: int) -> bool:
        """Whether to decide at the close of `day`. Days count from 1970."""


class PeriodEnds:
    """Due at the last session of each period, whichever day that is. An end that was missed is made up.

    Subclasses write `period`.

    Examples
    --------
    >>> class Yearly(PeriodEnds):
    ...     def period(self, day):
    ...         return month_number(day) // 12
    """

    def period(self, day: int) -> int:
        """The rising number of the period that holds `day`, which counts from 1970."""
        raise NotImplementedError

    def is_due(self, sessions: Timeline, day: int, last_decision: int) -> bool:
        return sessions.last_finished(self.period, day) > sessions.last_finished(self.period, last_decision)


class Daily:
    """Every session."""

    def is_due(self, sessions: Timeline, day: int, last_decision: int) -> bool:
        return True


class Weekly(PeriodEnds):
    """Each week's last session. Weeks begin on Sunday, as they do at exchanges that trade on it."""

    def period(self, day: int) -> int:
        return (day + 4) // 7


class Monthly(PeriodEnds):
    """Each month's last session."""

    def period(self, day: int) -> int:
        return month_number(day)


class Quarterly(PeriodEnds):
    """The last session of March, June, September and December."""

    def period(self, day: int) -> int:
        return month_number(day) // 3


@dataclass(frozen=True)
class Every:
    """`sessions` sessions after the last decision."""

    sessions: int

    def is_due(self, sessions: Timeline, day: int, last_decision: int) -> bool:
        return sessions.between(last_decision, day) >= self.sessions


SCHEDULES = Registry(
    kind="schedule",
    group="clustertrader.schedules",
    method="is_due",
    built_in={"daily": Daily, "weekly": Weekly, "monthly": Monthly, "quarterly": Quarterly},
)


def make_schedule(schedule: str | int | Schedule) -> Schedule:
    """From a name, a number of sessions or a ``module:Class``."""
    if isinstance(schedule, str) and schedule.isdecimal():
        schedule = int(schedule)
    if isinstance(schedule, str) or hasattr(schedule, "is_due"):
        made: Schedule = SCHEDULES.make(schedule)
        return made
    if isinstance(schedule, bool) or not isinstance(schedule, Integral) or int(schedule) < 1:
        raise InputError(f"A schedule is {', '.join(SCHEDULES.names())} or a number of sessions, not {schedule!r}.")
    return Every(int(schedule))
