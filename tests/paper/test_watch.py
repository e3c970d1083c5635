"""When a session is over, and when a watch next wakes."""

import pandas as pd
import pytest

from clustertrader.market.calendar import to_text
from clustertrader.paper.guards import last_finished_session
from clustertrader.paper.watch import next_wake


def new_york(time):
    return pd.Timestamp(time, tz="America/New_York").tz_convert("UTC")


@pytest.mark.parametrize(
    ("now", "finished", "wake", "wake_with_open_orders"),
    [
        ("2024-03-28 16:19", "2024-03-27", "2024-03-28 16:20", "2024-03-28 16:20"),
        ("2024-03-28 16:20", "2024-03-28", "2024-04-01 16:20", "2024-04-01 09:31"),  # Good Friday ends the month
        ("2024-11-27 18:00", "2024-11-27", "2024-11-29 13:20", "2024-11-29 09:31"),  # a holiday, then an early close
        ("2024-11-29 11:00", "2024-11-27", "2024-11-29 13:20", "2024-11-29 11:10"),
    ],
)
def test_the_clock_follows_the_exchange(now, finished, wake, wake_with_open_orders):
    assert to_text(last_finished_session("XNYS", new_york(now))) == finished
    assert next_wake("XNYS", new_york(now), True) == new_york(wake)
    assert next_wake("XNYS", new_york(now), False) == new_york(wake_with_open_orders)
