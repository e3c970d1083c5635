"""Telling a file that was never adjusted for splits from one with a few crashes and oversights."""

import numpy as np

from clustertrader.errors import InputError, some
from clustertrader.market.bars import BarPanel
from clustertrader.market.calendar import to_text
from clustertrader.market.screening.closes import Doubt, split_ratio

FEWEST = 3
YEARLY_RATE = 0.01
"""Splits for each stock and year. Real markets have more. Crashes that look like splits are five times as rare."""
MOST_MOVES = 2 / 3


def refuse_unadjusted(bars: BarPanel, doubts: list[Doubt], source: str) -> None:
    """Raise `InputError`, naming the splits, if they are too many to be chance."""
    lasting = [doubt for doubt in doubts if doubt.outcome in ("stood", "split")]
    splits = [(doubt, ratio) for doubt in lasting if doubt.ratio and (ratio := split_ratio(1 / doubt.ratio))]
    # Several on one day are one event, such as a vendor's change of source, unless the market is small.
    on_many_days = len({doubt.rows[0] for doubt, _ in splits}) >= FEWEST
    if len(splits) < FEWEST or not (on_many_days or len(splits) >= len(bars.tickers) / 20):
        return
    stock_years = np.sum(bars.priced_counts) / bars.sessions.per_year
    if len(splits) >= YEARLY_RATE * stock_years or len(splits) > MOST_MOVES * len(lasting):
        named = [
            f"{bars.tickers[doubt.column]} {max(ratio, 1):g}-for-{max(1 / ratio, 1):g} "
            f"on {to_text(bars.sessions.days[doubt.rows[0]])}"
            for doubt, ratio in splits
        ]
        raise InputError(
            f"{source}: the closes are not adjusted for splits: {some(named, 12)}. Use adjusted closes. "
            "If these moves are real, pass `screen=False`."
        )
