"""Tickers of a local account that change their name or their spelling. No venue announces them, so the account is
rewritten to the new ones.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from clustertrader.errors import InputError, some
from clustertrader.market import Market
from clustertrader.market.bars import BarPanel
from clustertrader.market.calendar import to_days
from clustertrader.market.reading import as_priced
from clustertrader.paper.local.seen_prices import bars_like, tables_of
from clustertrader.paper.store.account_file import AccountFile
from clustertrader.paper.store.events import Renaming

DATE_SLACK = 30
"""Days by which a table's date for a rename may be off."""


def follow_renames(
    file: AccountFile, market: Market, stated: Mapping[str, str], known: pd.DataFrame | None = None
) -> list[str]:
    """Carry a local account over to today's tickers, and give the notes. `known` has `old`, `new` and `date`."""
    seen, notes = file.seen_columns().tickers, []
    spelt = {old: new for old, new in zip(seen, as_priced(seen, market.tickers), strict=True) if old != new}
    if spelt:
        file.rename_everywhere(spelt)
        notes.append(f"The prices now spell these differently, and the account follows: {some(list(spelt))}.")
    for old, new in [*_stated(file, market, stated), *([] if known is None else _known(file, market, known))]:
        if old in file.seen_columns().tickers:
            file.rename_everywhere({old: new})
            file.add_event(file.last_day() or 0, Renaming(old, new))
            notes.append(f"{old} is now {new}, and the account has carried it over.")
    return notes


def _made(file: AccountFile) -> list[Renaming]:
    return [event for _, event in file.events() if isinstance(event, Renaming)]


def _stated(file: AccountFile, market: Market, stated: Mapping[str, str]) -> list[tuple[str, str]]:
    seen = pd.Index(file.seen_columns().tickers, dtype=object).unique()
    made, pairs = _made(file), []
    for old, new in zip(as_priced(list(stated), seen), as_priced(list(stated.values()), market.tickers), strict=True):
        if old not in seen and any(event.old.upper() == old.upper() for event in made):
            continue
        if Renaming(old, new) in made:  # left in a cron job
            continue
        if old not in seen or old == new:
            raise InputError(f"The account has never seen {old}, so it cannot be renamed.")
        if new not in market.tickers:
            raise InputError(f"{old} cannot be renamed to {new}, for which there are no prices.")
        pairs.append((old, new))
    return pairs


def _known(file: AccountFile, market: Market, known: pd.DataFrame) -> list[tuple[str, str]]:
    """Those since the account opened, where the old ticker has stopped and the new one trades."""
    days, made = to_days(known["date"]), _made(file)
    recent = known[((file.first_day() or 0) - DATE_SLACK <= days) & (days <= market.days[-1] + DATE_SLACK)]
    trading = set(market.tickers[market.bars.quotes[-1] > 0])
    pairs = zip(recent["old"], recent["new"], strict=True)
    return [
        (old, new) for old, new in pairs if old not in trading and new in trading and Renaming(old, new) not in made
    ]


def spliced(bars: BarPanel, file: AccountFile) -> BarPanel:
    """Where the prices keep a renamed stock's past under its old ticker, that past moves to the new one."""
    renames = [
        (day, *bars.tickers.get_indexer(pd.Index([event.old, event.new])))
        for day, event in file.events()
        if isinstance(event, Renaming) and event.old in bars.tickers and event.new in bars.tickers
    ]
    if not renames:
        return bars
    tables, days = {name: table.copy() for name, table in tables_of(bars).items()}, bars.sessions.days
    for day, old, new in renames:
        past = days <= day + DATE_SLACK  # later, the old ticker may be another company's
        earlier = past & ~np.maximum.accumulate(bars.quotes[:, new] > 0)
        for table in tables.values():
            table[earlier, new] = table[earlier, old]
            table[past, old] = np.nan
    return bars_like(bars, days, bars.tickers, tables)
