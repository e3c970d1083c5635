"""Which stocks a run could never hold, and whether its universe is a survivors' list."""

import numpy as np

from clustertrader.errors import some
from clustertrader.market.bars import HALT_LIMIT
from clustertrader.market.data import MarketData
from clustertrader.market.eligibility import well_priced
from clustertrader.portfolio.decider import Decider
from clustertrader.signals import FixedWeights

FULL_COVERAGE = 0.95
FEWEST_LEAVERS = 0.01
"""A share of the stocks each year. Real markets and indexes lose several times as many."""
_BIAS = "the universe is a survivors' list, which flatters both the strategy and the benchmark"


def survivorship(market: MarketData, coverage: dict[str, float] | None) -> str:
    """Judged by whether stocks leave, and by the `coverage` of index members where there is a table of them."""
    leavers, stocks = _leavers(market)
    years = len(market.days) / market.sessions_per_year
    how = "stopped trading" if coverage is None else "left the index or stopped trading"
    leaving = f"{leavers or 'None'} of the stocks {how} from {market.dates[0]:%Y-%m-%d} to {market.dates[-1]:%Y-%m-%d}"
    too_few = leavers < FEWEST_LEAVERS * stocks * years
    if too_few:
        leaving = f"{'Only ' if leavers else ''}{leaving}, so {_BIAS}."
    if coverage is None:
        unknown = "Without a membership table, it is unknown whether that is all who did."
        return leaving if too_few else f"{leaving}. {unknown}"
    by_year = ", ".join(f"{year} {int(share * 1000) / 10:g}%" for year, share in coverage.items())
    priced = f"Index members with prices: {by_year}."
    if min(coverage.values()) < FULL_COVERAGE:
        return f"{priced} That is below {FULL_COVERAGE:.0%}, so {_BIAS}."
    return f"{priced} {leaving}" if too_few else priced


def _leavers(market: MarketData) -> tuple[int, float]:
    """How many stocks left the universe, and how many it has on a typical day."""
    priced = market.bars.quotes > 0
    ended = np.flatnonzero(priced.any(axis=0) & ~priced[-HALT_LIMIT:].any(axis=0))
    if market.members is None:
        return len(ended), float(market.priced_counts.mean())
    first, last = market.days[[0, -1]].tolist()
    never_struck_off = np.count_nonzero(market.members.on(last)[ended])
    return market.members.exits(first, last) + int(never_struck_off), market.members.on(last).sum()


def eligibility_notes(market: MarketData, decider: Decider | None) -> list[str]:
    """Names the stocks that were quoted during the run and in its universe, but in none of its windows."""
    if decider is None or not decider.log.days or isinstance(decider.signal, FixedWeights):
        return []
    rows = market.days.searchsorted(decider.log.days).tolist()
    unseen = np.count_nonzero(market.bars.quotes[rows[0] : rows[-1] + 1] > 0, axis=0) > 0
    allowed = np.zeros(len(unseen), bool)
    for row in rows:
        columns = market.universe_on(market.days.item(row))
        columns = np.flatnonzero(unseen) if columns is None else columns[unseen[columns]]
        span = decider.universe.rows(market, row) if len(columns) else None
        if span is not None:
            allowed[columns] = True
            unseen[well_priced(market.close_values, span, columns, market.bars.screening is not None)] = False
    names = market.tickers[unseen & allowed].tolist()
    if not names:
        return []
    return [f"Never eligible, for too short a history or too many days without a price: {some(names)}."]
