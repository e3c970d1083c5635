"""Cycle after cycle, on the exchange's calendar."""

from collections.abc import Callable, Iterator

import pandas as pd

from clustertrader.market.calendar import schedule_around, to_day
from clustertrader.paper import wall_clock
from clustertrader.paper.cycle import Cycle
from clustertrader.paper.guards import BAR_DELAY, NotNow

RETRY = pd.Timedelta(minutes=10)
AFTER_OPEN = pd.Timedelta(minutes=1)
LONGEST_NAP = 60.0
"""Seconds. A machine that was suspended then soon sees what time it is."""


def next_wake(calendar: str, now: pd.Timestamp, finished: bool) -> pd.Timestamp:
    """When the next bar is final or, with orders still to see to, when the market is next open."""
    schedule = schedule_around(calendar, to_day(now))
    times = [schedule["close"] + BAR_DELAY]
    if not finished:
        if ((schedule["open"] <= now) & (now < schedule["close"])).any():
            return now + RETRY
        times.append(schedule["open"] + AFTER_OPEN)
    return min(column[column > now].iloc[0] for column in times)


def keep_running(run_cycle: Callable[[], Cycle]) -> Iterator[tuple[Cycle | NotNow, pd.Timestamp]]:
    """Yield each outcome, with the time of the next cycle. Obstacles that may pass are outcomes too."""
    while True:
        outcome: Cycle | NotNow
        began = wall_clock.now()  # a bar that becomes final during a long cycle must not be missed
        try:
            outcome = run_cycle()
            assert outcome.calendar is not None  # only a replay has none
            wake = next_wake(outcome.calendar, began, outcome.finished)
        except NotNow as obstacle:
            outcome, wake = obstacle, wall_clock.now() + RETRY
        yield outcome, wake
        while (seconds := (wake - wall_clock.now()).total_seconds()) > 0:
            wall_clock.pause(min(seconds, LONGEST_NAP))
