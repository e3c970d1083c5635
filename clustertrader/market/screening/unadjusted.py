"""Telling a file that was never adjusted for splits from one with a few crashes and oversights."""

import numpy as np

from clustertrader.errors import InputError, some
from clustertrader.market.bars import BarPanel
from clustertrader.market.calendar import to_text
from clustertrader.market.gaps import with_previous
from clustertrader.market.screening.closes import LARGE, Doubt, split_ratio

FEWEST = 3
YEARLY_RATE = 0.01
"""Splits for each stock and year. Real markets have more. Crashes that look like splits are five times as rare."""


def refuse_unadjusted(bars: BarPanel, doubts: list[Doubt], source: str) -> None:
    """Raise `InputError`, naming the splits, if they are too many to be chance, or most of the large moves."""
    splits = [(doubt, ratio) for doubt in doubts if doubt.ratio and (ratio := split_ratio(1 / doubt.ratio))]
    # Several on one day are one event, such as a vendor's change of source, unless the market is small.
    on_many_days = len({doubt.rows[0] for doubt, _ in splits}) >= FEWEST
    if len(splits) < FEWEST or not (on_many_days or len(splits) >= len(bars.tickers) / 20):
        return
    stock_years = np.sum(bars.priced_counts) / bars.sessions.per_year
    crashed = {doubt.column for doubt, ratio in splits if ratio > 1 and doubt.outcome == "stood"}
    are_most = len(crashed) >= FEWEST and 2 * len(crashed) > len(crashed | _with_large_moves(bars.close))
    if are_most or len(splits) >= YEARLY_RATE * stock_years:
        named = [
            f"{bars.tickers[doubt.column]} {max(ratio, 1):g}-for-{max(1 / ratio, 1):g} "
            f"on {to_text(bars.sessions.days[doubt.rows[0]])}"
            for doubt, ratio in splits
        ]
        raise InputError(
            f"{source}: the closes are not adjusted for splits: {some(named, 12)}. Use adjusted closes. "
            "If these moves are real, pass `screen=False`."
        )


def _with_large_moves(close: np.ndarray) -> set[int]:
    largest = np.zeros(close.shape[1])
    for block, previous in with_previous(close):
        largest = np.fmax(largest, np.fmax.reduce(np.abs(np.log(close[block] / previous)), axis=0))
    return set(np.flatnonzero(largest >= LARGE).tolist())
