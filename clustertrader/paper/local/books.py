"""The books of the simulated venue: the strategy's on a local account, and the benchmark's on any.

A book is what its journalled decisions come to on today's prices. While those agree with the prices that the account
has seen, it goes on from its last checkpoint. Where they do not, it goes back to one before the first difference.
"""

import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from clustertrader.errors import InputError
from clustertrader.execution.panel import BasketBroker
from clustertrader.market import Lookback, Market
from clustertrader.market.bars import BarPanel
from clustertrader.market.calendar import to_text
from clustertrader.market.liquidity import LIQUIDITY_SESSIONS
from clustertrader.market.reading import ReadOptions
from clustertrader.paper.guards import Limits
from clustertrader.paper.local.desk import LocalDesk
from clustertrader.paper.local.renames import spliced
from clustertrader.paper.local.seen_prices import Revision, SeenPrices
from clustertrader.paper.resuming import entering_decider, memory_of, resume, run_since
from clustertrader.paper.store.account_file import AccountFile
from clustertrader.paper.store.checkpoint import Basis
from clustertrader.paper.store.schema import BENCHMARK, STRATEGY
from clustertrader.paper.store.trades import Position
from clustertrader.paper.ticker_arrays import by_ticker
from clustertrader.runners.run import Run


class LocalBroker(BasketBroker):
    """Puts a book of the account file behind Cerebro."""

    def __init__(self, desk: LocalDesk) -> None:
        self._desk, self.startingcash = desk, desk.terms.cash
        super().__init__()

    def open_desk(self, market: Market, changed: Mapping[str, Any], band: float) -> LocalDesk:
        return self._desk

    def getcash(self) -> float:
        return self._desk.ledger.cash

    def getvalue(self, datas: Any = None) -> float:
        return self._desk.ledger.equity


class CompletedPrices(NamedTuple):
    """Today's prices, completed with those that the account has seen."""

    market: Market
    basis: Basis
    revision: Revision | None


def record_prices(file: AccountFile, market: Market) -> CompletedPrices:
    """Compare the market with the prices that the account has seen, and store what is new or revised."""
    seen = SeenPrices(file)
    if len(seen.days) and market.days[0] > seen.days[-1]:
        raise InputError(
            f"The prices begin on {to_text(market.days[0])}, after the account's last day, "
            f"{to_text(seen.days[-1])}, so splits and dividends since then cannot be seen."
        )
    bars = spliced(market.bars, file)
    revision = seen.compare(bars)
    bars = seen.completed(bars)
    if not len(seen.days):
        seen.record(bars, int(market.days[-LIQUIDITY_SESSIONS - 1 :][0]))
    else:
        seen.record(bars, revision.day if revision else int(seen.days[-1]) + 1)
    return CompletedPrices(_widened(market, bars), seen.basis(bars.tickers), revision)


def _widened(market: Market, bars: BarPanel) -> Market:
    """The market's tables over `bars`, which may have more stocks and sessions."""
    if len(bars.tickers) == len(market.tickers):
        return market.with_bars(bars)
    sectors = None if market.sectors is None else market.sectors.to_dict()
    wider = Market(bars, None, sectors, market.membership, options=ReadOptions(allow_unmatched=True))
    if market.most_traded is not None:
        columns, wider.most_traded = bars.tickers.get_indexer(market.tickers), copy.copy(market.most_traded)
        wider.most_traded.chosen = [columns[chosen] for chosen in market.most_traded.chosen]
    return wider if market.factors is None else wider.with_factors(market.factors)


def advance_book(
    file: AccountFile,
    book: str,
    run: Run,
    prices: CompletedPrices,
    limits: Limits,
    *,
    decide_from: int,
    universe: Lookback | None = None,
) -> LocalDesk:
    """Bring a book to the last session. It makes no decision before the day `decide_from`."""
    market, memory = prices.market, file.memory(book)
    start = file.checkpoint(book, prices.revision.day) if prices.revision else file.checkpoint(book)
    first = file.first_day(book) if start is None else start.day
    if memory or decide_from > market.days[-1]:
        decider = run.decider(universe=universe)
    else:
        entry = market.until(to_text(market.days[market.days.searchsorted(decide_from)]))
        decider = entering_decider(run, entry, False, universe)
    desk = LocalDesk(file, book, market, prices.basis, start, run.settings, limits)
    resume(decider, memory, market.tickers, decide_from)
    run_since(LocalBroker(desk), run, market, decider, min(decide_from, market.days[-1]) if first is None else first)
    desk.save()
    file.set_memory(memory_of(decider, market.tickers), book)
    return desk


def advance_benchmark(
    file: AccountFile, run: Run, market: Market, cash: float, prices: CompletedPrices | None = None
) -> None:
    """The strategy was not there to decide on skipped days. The benchmark is a yardstick, and never misses one."""
    last_day, equal = file.last_day(BENCHMARK), Run.benchmark(replace(run.settings, cash=cash))
    first = int(market.days[-1]) if last_day is None else last_day + 1
    prices = prices or record_prices(file, market)
    advance_book(file, BENCHMARK, equal, prices, Limits(), decide_from=first, universe=run.signal.lookback)


def local_position(file: AccountFile) -> Position:
    """Its cash includes what was deposited since the last close."""
    start, seen = file.checkpoint(STRATEGY), file.seen_columns()
    assert start is not None
    columns, tickers = pd.factorize(pd.Index(seen.tickers, dtype=object))
    state = start.book(Basis(columns, np.array(seen.scale), len(tickers))).ledger
    cash = state.cash + sum(file.deposits(start.day).values())
    return Position(cash, by_ticker(tickers.tolist(), state.shares), by_ticker(tickers.tolist(), state.prices))
