"""The caveats that go with a result, in plain words."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from clustertrader.clustering.controls import Sectors
from clustertrader.clustering.dynmsa import DynMSA
from clustertrader.errors import some
from clustertrader.market import Market
from clustertrader.market.calendar import calendar_notes, to_dates, to_days, to_text
from clustertrader.market.checks import missing_days
from clustertrader.market.gaps import within_short_gaps
from clustertrader.portfolio.decider import Decider
from clustertrader.portfolio.decision_log import DecisionLog
from clustertrader.results.statement import Statement

MOST_OPENS = 0.95


def provenance_notes(synthetic: bool, sessions_per_year: int) -> list[str]:
    notes = []
    if synthetic:
        notes.append("The market is synthetic: these figures show the tool, and say nothing about real returns.")
    if sessions_per_year != 252:
        notes.append(f"Prices move on every day of the week, so a year counts {sessions_per_year} sessions.")
    return notes


def engines_of(decider: Decider | None) -> list[object]:
    """The engines that a run clusters with."""
    return [] if decider is None else [job.engine for job, _ in decider.jobs() if hasattr(job, "engine")]


def market_notes(market: Market, engines: Iterable[object] = (), fill: str = "") -> list[str]:
    """What the data, and the use that `engines` and fills make of it, leave in doubt."""
    notes = [*provenance_notes(market.synthetic, market.sessions_per_year), *_session_notes(market)]
    if (market.recipe or {}).get("edge"):
        notes.append("An edge was planted in this market: a stock that strays from its peers comes back.")
    from_sectors = [engine for engine in engines if isinstance(engine, DynMSA | Sectors)]
    if market.sectors is None and any(isinstance(engine, DynMSA) for engine in from_sectors):
        notes.append("There is no sector table, so DynMSA started from pca-ward groups.")
    if market.sectors is not None and from_sectors and "Unknown" in set(market.sectors):
        notes.append(
            f"{(market.sectors == 'Unknown').sum()} stocks have no sector and are grouped together. If they are "
            "former members, that group is hindsight."
        )
    if fill == "next-open" and market.open_values is not None:
        share = np.count_nonzero(market.open_values > 0) / market.priced_counts.sum()
        if share < MOST_OPENS:
            notes.append(f"Only {share:.0%} of the closes have an open. Elsewhere orders fill at the next close.")
    if fill == "same-close":
        notes.append("Fills are same-close, which is unattainable: they trade at the price that made the decision.")
    return notes


def _session_notes(market: Market) -> list[str]:
    notes = (
        [] if market.calendar is None or len(market.sessions.later) else calendar_notes(market.days, market.calendar)
    )
    record = market.bars.screening
    if holidays := [day for day in (record.holidays if record else ()) if day < market.days[-1]]:
        listed = some(to_dates(holidays).astype(str), 3)
        notes.append(f"Rows with repeated prices or no trades were left out as holidays: {listed}.")
    for name, table in (("index", market.index), ("factor table", market.factors)):
        if table is not None:
            lacking = missing_days(market, table)
            if len(lacking := lacking[within_short_gaps(to_days(lacking), to_days(table.dropna().index))]):
                notes.append(f"The {name} lacks {some(lacking.astype(str), 3)}, and counts as unchanged there.")
    return notes


def bankruptcy_notes(statement: Statement) -> list[str]:
    if not statement.journal.bankrupt:
        return []
    return [f"Bankrupt: equity fell to zero or below on {to_text(statement.days[-1])}, ending the run."]


def decision_notes(decisions: DecisionLog, tickers: pd.Index) -> list[str]:
    notes = []
    if decisions.stale:
        names = tickers[sorted(decisions.stale)].tolist()
        notes.append(f"Left out of clustering on some dates, for stale prices or by the engine: {some(names)}.")
    if decisions.short_of_stocks:
        notes.append(f"{decisions.short_of_stocks} decisions had fewer eligible stocks than the strategy asks for.")
    return notes
