"""Finding the sessions that a history should have, and lacks."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from clustertrader.market.calendar import schedule_around, to_days, to_text

CALENDARS = {"America/New_York": "XNYS", "America/Toronto": "XTSE", "Europe/London": "XLON", "Asia/Tokyo": "XTKS"}
"""By Yahoo's time zone, for stocks and funds. Elsewhere, the other tickers of a zone and kind stand in."""


def find_gaps(histories: Mapping[str, pd.DataFrame], needed_until: Mapping[str, int]) -> dict[str, str]:
    """For each incomplete history, what it lacks between its first day and its day in `needed_until`."""
    groups: dict[str, dict[str, np.ndarray]] = {}
    for symbol, history in histories.items():
        is_listed = history.attrs["kind"] in ("EQUITY", "ETF")
        key = history.attrs["zone"] if is_listed else f"{history.attrs['zone']} {history.attrs['kind']}"
        groups.setdefault(key, {})[symbol] = to_days(history.index)
    gaps = {}
    for zone, group in groups.items():
        sessions = _sessions(zone, list(group.values()), max(needed_until[symbol] for symbol in group))
        for symbol, days in group.items():
            expected = sessions[(sessions >= days[0]) & (sessions <= needed_until[symbol])]
            missing = np.setdiff1d(expected, days, assume_unique=True)
            if len(missing) and missing[-1] > days[-1]:
                gaps[symbol] = f"Yahoo's prices end early, on {to_text(days[-1])}"
            elif len(missing):
                gaps[symbol] = f"Yahoo lacks {len(missing)} of its sessions, the last on {to_text(missing[-1])}"
    return gaps


def _sessions(zone: str, histories: list[np.ndarray], last: int) -> np.ndarray:
    starts, ends = (np.sort([days[side] for days in histories]) for side in (0, -1))
    if zone in CALENDARS:
        years = range(starts[0], max(last, starts[0]) + 365, 365)
        return np.unique(np.concatenate([schedule_around(CALENDARS[zone], day).index for day in years]))
    days, counts = np.unique(np.concatenate(histories), return_counts=True)
    trading = np.searchsorted(starts, days, "right") - np.searchsorted(ends, days, "left")
    return days[2 * counts >= trading]
