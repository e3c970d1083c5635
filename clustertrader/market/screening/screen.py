"""From bars as they were read to bars that can be traded on."""

import numpy as np

from clustertrader.errors import InputError
from clustertrader.market.bars import BarPanel
from clustertrader.market.findings import Finding, Screening
from clustertrader.market.gaps import latest
from clustertrader.market.screening.closes import Doubt, screen_closes
from clustertrader.market.screening.holidays import find_holidays
from clustertrader.market.screening.opens import stray_opens
from clustertrader.market.screening.unadjusted import refuse_unadjusted
from clustertrader.market.timeline import Timeline

MEMORY = 80
"""Rows. The last this many give the last of them the same verdicts, but for a split in a longer halt."""


def screened(raw: BarPanel, source: str | None = None) -> BarPanel:
    """The bars without false sessions, and with NaN for each price that is not believed.

    A session's verdicts read that session and earlier ones. With `source`, the name of a whole file, one that is
    plainly unadjusted for splits is refused.
    """
    holidays, unrecorded = find_holidays(raw.close, raw.fields.get("traded_value"))
    if source is not None and holidays.all():
        raise InputError(f"{source}: nothing was traded on any day. Leave the volume out, or pass `screen=False`.")
    kept = np.flatnonzero(~holidays) if holidays.any() else slice(None)
    sessions = Timeline(raw.sessions.days[kept], raw.sessions.calendar, raw.sessions.later)
    quotes, fields = raw.close[kept], {name: values[kept] for name, values in raw.fields.items()}
    for name in fields.keys() & {"traded_value", "volume"}:
        fields[name] = _without(fields[name], unrecorded[kept])
    opens, values = fields.get("open"), fields.get("traded_value")
    traded = quotes if values is None else _without(quotes, values == 0)
    close, doubts = screen_closes(traded, opens, values)
    findings = [_finding(doubt, raw, sessions, traded) for doubt in doubts]
    if opens is not None:
        rows, columns = stray_opens(opens, traded, close)
        moves = opens[rows, columns] / latest(close, rows - 1, columns) - 1
        strays = zip(sessions.days[rows].tolist(), raw.tickers[columns], moves, close[rows, columns] > 0, strict=True)
        findings += [Finding(day, ticker, move, "stray open", day) for day, ticker, move, alone in strays if alone]
        aside = np.isnan(traded) & (opens > 0)
        aside[rows, columns] = True
        fields["open"] = _without(opens, aside)
    for name in fields.keys() & {"high", "low"}:
        fields[name] = _without(fields[name], np.isnan(close) & (fields[name] > 0))
    index = None if raw.index is None else screen_closes(raw.index[kept, None])[0][:, 0]
    record = Screening(None if close is quotes else quotes, findings, raw.sessions.days[holidays].tolist())
    bars = BarPanel(
        sessions, raw.tickers, close, fields, index, raw.priced_counts[kept] if close is quotes else None, record
    )
    if source is not None:
        refuse_unadjusted(bars, doubts, source)
    return bars


def _without(values: np.ndarray, unwanted: np.ndarray) -> np.ndarray:
    """With NaN in the `unwanted` rows or cells. It is a copy only if there are any."""
    if unwanted.any():
        values = values.copy()
        values[unwanted] = np.nan
    return values


def _finding(doubt: Doubt, raw: BarPanel, sessions: Timeline, quotes: np.ndarray) -> Finding:
    first, end = sessions.days[[doubt.rows[0], doubt.end]].tolist()
    move = quotes[doubt.rows[0], doubt.column] / doubt.before - 1
    split = doubt.ratio if doubt.outcome == "split" and doubt.ratio else 1.0
    return Finding(first, raw.tickers[doubt.column], move, doubt.outcome, end, split)
