"""What was read, in plain lines, for the `check` command."""

import numpy as np
import pandas as pd

from clustertrader.errors import some
from clustertrader.market.market import Market

LONGEST_CLOSURE = 11
"""Calendar days. Japan's Golden Week of 2019 made a break this long."""


def _span(dates: pd.Index) -> str:
    return f"{dates[0]:%Y-%m-%d} to {dates[-1]:%Y-%m-%d}"


def describe(market: Market) -> list[str]:
    """A line or more on each table."""
    tickers, priced = market.tickers, market.close_values > 0
    lines = [f"Prices: {len(tickers)} tickers, {len(market.days)} sessions, {_span(market.dates)}: {some(tickers)}."]
    listed = priced.any(axis=0)
    for what, which in (
        ("No price at all", ~listed),
        ("Start late", listed & ~priced[0]),
        ("End early", listed & ~priced[-1]),
    ):
        if which.any():
            lines.append(f"  {what}: {some(tickers[which])}.")
    if market.thin.any():
        lines.append(f"  Sessions that price under half of the stocks: {some(market.dates[market.thin].astype(str))}.")
    breaks = np.flatnonzero(np.diff(market.days) > LONGEST_CLOSURE)
    if len(breaks):
        spans = pd.Index([_span(market.dates[row : row + 2]) for row in breaks])
        lines.append(f"  No rows for over {LONGEST_CLOSURE} days: {some(spans)}.")
    if market.open_values is None:
        lines.append("Opens: none.")
    else:
        lines.append(f"Opens: for {(market.open_values[priced] > 0).mean():.1%} of the closes.")
    if market.sectors is not None:
        unknown = tickers[market.sectors == "Unknown"]
        counts = market.sectors.drop(unknown).value_counts()
        lines.append(f"Sectors: {len(counts)}: {some(counts.index + ' (' + counts.astype(str).to_numpy() + ')')}.")
        lines += [f"  Without a sector: {some(unknown)}."] if len(unknown) else []
    if market.members is not None:
        spans, shares = market.members.spans, market.members.coverage(market.days, market.close_values)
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
    lacking = market.dates[1:].difference(known)
    if lacking.empty:
        return []
    cause = "It ends before the prices" if len(known) and known[-1] < market.dates[-1] else "It has gaps"
    return [
        f"  {cause}: {market.sources.get(role, 'the table')} lacks {len(lacking)} sessions, {_span(lacking)}. "
        f"Keep `start=` and `end=` inside it, or leave out `{role}=`."
    ]
