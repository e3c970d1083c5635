"""The caveats that go with a result, in plain words."""

import re

import numpy as np
import pandas as pd

from clustertrader.errors import some
from clustertrader.market import Market
from clustertrader.market.calendar import to_text
from clustertrader.portfolio.decision_log import DecisionLog
from clustertrader.results.statement import Statement

FULL_COVERAGE = 0.95


def survivorship(coverage: dict[str, float] | None) -> str:
    bias = "the universe is a survivors' list, which flatters both the strategy and the benchmark"
    if coverage is None:
        return f"There is no membership table, so the share of index members with prices is unknown and {bias}."
    by_year = ", ".join(f"{year} {int(share * 1000) / 10:g}%" for year, share in coverage.items())
    verdict = f" That is below {FULL_COVERAGE:.0%}, so {bias}." if min(coverage.values()) < FULL_COVERAGE else ""
    return f"Index members with prices: {by_year}.{verdict}"


def provenance_notes(synthetic: bool, sessions_per_year: int) -> list[str]:
    notes = []
    if synthetic:
        notes.append("The market is synthetic: these figures show the tool, and say nothing about real returns.")
    if sessions_per_year != 252:
        notes.append(f"Prices move on every day of the week, so a year counts {sessions_per_year} sessions.")
    return notes


def market_notes(market: Market, spec: str = "", fill: str = "") -> list[str]:
    notes = provenance_notes(market.synthetic, market.sessions_per_year)
    if market.sectors is None and "engine=dynmsa" in spec:
        notes.append("There is no sector table, so DynMSA started from pca-ward groups.")
    if market.sectors is not None and re.search("engine=(dynmsa|sectors)", spec) and "Unknown" in set(market.sectors):
        notes.append(
            f"{(market.sectors == 'Unknown').sum()} stocks have no sector and are grouped together. If they are "
            "former members, that group is hindsight."
        )
    if fill == "next-open" and market.open_values is not None:
        share = np.count_nonzero(market.open_values > 0) / market.priced_counts.sum()
        if share < FULL_COVERAGE:
            notes.append(f"Only {share:.0%} of the closes have an open. Elsewhere orders fill at the next close.")
    if fill == "same-close":
        notes.append("Fills are same-close, which is unattainable: they trade at the price that made the decision.")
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


def order_notes(statement: Statement) -> list[str]:
    journal, notes = statement.journal, []
    if journal.unfilled_value or journal.delayed_orders:
        share = journal.unfilled_value / (journal.unfilled_value + statement.account["traded"].sum() or 1)
        held_up = f"; {journal.delayed_orders} orders had to wait, and {journal.dropped_orders} never filled"
        notes.append(
            f"{share:.2%} of the value ordered was not filled, for want of cash or of a price"
            f"{held_up if journal.delayed_orders or journal.dropped_orders else ''}."
        )
    return notes


def suspect_price_notes(suspects: pd.DataFrame) -> list[str]:
    notes = []
    if len(suspects):
        largest = suspects.loc[suspects["effect"].abs().sort_values(ascending=False).index]
        listed = [
            f"{row.ticker} {row.date:%Y-%m-%d} ({row.move:+.0%}, {row.kind}?, effect {row.effect:+.2%})"
            for row in largest.itertuples()
        ]
        notes.append(
            f"Suspect prices in stocks held: {len(suspects)}, which together add {suspects['effect'].sum():+.2%} "
            f"to the return. Real crashes look the same. {some(listed, 3)}."
        )
    return notes
