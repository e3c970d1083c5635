"""What was read, in plain lines, for the `check` command."""

import numpy as np
import pandas as pd

from clustertrader.errors import some
from clustertrader.market.calendar import to_dates, to_days
from clustertrader.market.checks import missing_days
from clustertrader.market.gaps import LONGEST_CLOSURE, within_short_gaps
from clustertrader.market.market import Market


def _span(dates: pd.Index) -> str:
    return f"{dates[0]:%Y-%m-%d} to {dates[-1]:%Y-%m-%d}"


def _share(values: np.ndarray, priced: np.ndarray) -> float:
    return np.count_nonzero(priced & ~np.isnan(values)) / np.count_nonzero(priced)


def describe(market: Market) -> list[str]:
    """A line or more on each table."""
    tickers, priced = market.tickers, market.bars.quotes > 0
    lines = [f"Prices: {len(tickers)} tickers, {len(market.days)} sessions, {_span(market.dates)}: {some(tickers)}."]
    listed = priced.any(axis=0)
    for what, which in (
        ("No price at all", ~listed),
        ("Start late", listed & ~priced[0]),
        ("End early", listed & ~priced[-1]),
    ):
        if which.any():
            lines.append(f"  {what}: {some(tickers[which])}.")
    if market.top:
        lines.append(f"  These are the tickers that are ever among the {market.top} most traded.")
    if market.bars.screening and market.bars.screening.holidays:
        holidays = to_dates(market.bars.screening.holidays).astype(str)
        lines.append(f"  Left out as holidays, with repeated prices or no trades: {some(holidays)}.")
    if halted := np.count_nonzero(market.bars.untraded):
        lines.append(f"  Closes on days without trades, which count as halts: {halted:,}.")
    if market.thin.any():
        lines.append(f"  Sessions that price under half of the stocks: {some(market.dates[market.thin].astype(str))}.")
    breaks = np.flatnonzero(np.diff(market.days) > LONGEST_CLOSURE)
    if len(breaks):
        spans = pd.Index([_span(market.dates[row : row + 2]) for row in breaks])
        lines.append(f"  No rows for over {LONGEST_CLOSURE} days: {some(spans)}.")
    if market.open_values is None:
        lines.append("Opens: none.")
    else:
        lines.append(f"Opens: for {_share(market.open_values, priced):.1%} of the closes.")
    for name in market.fields:
        if name != "open":
            lines.append(f"Field {name}: for {_share(market.field_values(name), priced):.1%} of the closes.")
    if market.sectors is not None:
        unknown = tickers[market.sectors == "Unknown"]
        counts = market.sectors.drop(unknown).value_counts()
        lines.append(f"Sectors: {len(counts)}: {some(counts.index + ' (' + counts.astype(str).to_numpy() + ')')}.")
        lines += [f"  Without a sector: {some(unknown)}."] if len(unknown) else []
    if market.members is not None:
        spans, shares = market.members.spans, market.members.coverage(market.days, market.bars.quotes)
        lines.append(f"Membership: {len(spans)} spans of {spans['ticker'].nunique()} tickers.")
        lines.append(f"  Members with prices: {', '.join(f'{year} {share:.1%}' for year, share in shares.items())}.")
        outsiders = tickers.difference(spans["ticker"])
        lines += [f"  Never members, so never traded: {some(outsiders)}."] if len(outsiders) else []
    if market.factors is not None:
        lines.append(f"Factors: {', '.join(market.factors.columns)}, {_span(market.factors.index)}.")
        lines += _uncovered(market, market.factors, "factors")
    if market.index is not None:
        lines.append(f"Index: {market.index.name}, {_span(market.index.index)}.")
        lines += _uncovered(market, market.index, "index")
    return lines


def _uncovered(market: Market, table: pd.DataFrame | pd.Series, role: str) -> list[str]:
    known = table.dropna().index
    lacking = missing_days(market, table)
    if lacking.empty:
        return []
    if within_short_gaps(to_days(lacking), to_days(known)).all():
        return [f"  It counts as unchanged on the sessions that it lacks: {some(lacking.astype(str))}."]
    cause = "It ends before the prices" if len(known) and known[-1] < market.dates[-1] else "It has gaps"
    return [
        f"  {cause}: {market.sources.get(role, 'the table')} lacks {len(lacking)} sessions, {_span(lacking)}. "
        f"Keep `start=` and `end=` inside it, or leave out `{role}=`."
    ]
