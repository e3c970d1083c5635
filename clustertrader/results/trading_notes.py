"""What a reader must know of how the orders fared, in plain words."""

from collections.abc import Callable
from typing import Any

import numpy as np

from clustertrader.errors import some
from clustertrader.execution.journal import MARGIN_INTEREST
from clustertrader.market.bars import HALT_LIMIT, Bar
from clustertrader.market.data import MarketData
from clustertrader.results.statement import Statement

LARGE_TILT = 0.25
WORTH_SAYING = 0.005
"""Of the value ordered."""


def trading_notes(
    statement: Statement, market: MarketData, settings: dict[str, object], targets: list[np.ndarray]
) -> list[str]:
    notes = [
        _never_traded(statement),
        _tilt(statement, targets),
        _unfilled(statement),
        _unpriced_at_the_end(statement, market),
        _unknown_spreads(statement, market),
        _held_back(statement, settings),
        _unknown_liquidity(statement, market, settings),
        _leverage(statement, settings),
        _settlements(statement, settings),
        *statement.journal.rate_notes,
    ]
    if statement.journal.banned_shorts:
        notes.append(
            f"{statement.journal.banned_shorts:,} targets were shorts in stocks that cannot be shorted. They were "
            "dropped, and the longs cut by as much."
        )
    return [note for note in notes if note]


def _never_traded(statement: Statement) -> str:
    if statement.account["traded"].any():
        return ""
    return (
        "The strategy never traded, so these figures are those of cash. Its targets were all zero, or too small for "
        "one share or lot."
    )


def _tilt(statement: Statement, targets: list[np.ndarray]) -> str:
    account = statement.account[statement.account["equity"] > 0]
    if not statement.journal.delayed_orders or account.empty or max(abs(row.sum()) for row in targets) > LARGE_TILT / 2:
        return ""
    net = 1 - account["cash"] / account["equity"]
    tilted = net.abs() > LARGE_TILT
    if not tilted.any():
        return ""
    return (
        f"The targets are neutral, but as one side's orders waited, net exposure was beyond {LARGE_TILT:.0%} on "
        f"{tilted.sum()} sessions, and reached {net[net.abs().idxmax()]:+.0%}. Those returns are partly the market's."
    )


def _unpriced_at_the_end(statement: Statement, market: MarketData) -> str:
    last = statement.journal.sessions[-1]
    values = np.abs(last.shares * last.marks) * np.isnan(
        Bar(market.bars, int(market.days.searchsorted(last.day))).quote
    )
    if not values.sum() > WORTH_SAYING * last.equity > 0:
        return ""
    return (
        f"At the end, holdings worth {values.sum() / last.equity:.1%} of equity had no price, and are valued at their "
        f"last: {some(statement.tickers[values > 0].tolist())}."
    )


def _share_traded_without(statement: Statement, market: MarketData, known: Callable[[Bar], Any]) -> float:
    """The share of the value ordered that traded where `known` of the bar before is NaN."""
    unknown = 0.0
    for basket in statement.journal.fills:
        if basket.kind == "trade":
            bar = Bar(market.bars, int(market.days.searchsorted(basket.day))).previous
            unknown += np.abs(basket.sizes * basket.prices) @ np.isnan(known(bar))
    return float(unknown / _ordered(statement))


def _unknown_spreads(statement: Statement, market: MarketData) -> str:
    if "spread_bps" not in market.fields:
        return ""
    share = _share_traded_without(statement, market, lambda bar: bar.field("spread_bps"))
    if share < WORTH_SAYING:
        return ""
    return f"{share:.1%} of the trading had no known spread. It paid the median of the others', if there were any."


def _ordered(statement: Statement) -> float:
    return float(statement.journal.unfilled_value + statement.account["traded"].sum() or 1)


def _unfilled(statement: Statement) -> str:
    share = statement.journal.unfilled_value / _ordered(statement)
    if share < WORTH_SAYING:
        return ""
    return f"{share:.1%} of the value ordered was not filled, for want of cash, of a price or of volume."


def _held_back(statement: Statement, settings: dict[str, object]) -> str:
    journal = statement.journal
    share = min(np.sum(journal.held_back) / _ordered(statement), 1)  # the two are at different prices
    if share < WORTH_SAYING:
        return ""
    names = statement.tickers[np.argsort(-np.asarray(journal.held_back))[: min(3, np.count_nonzero(journal.held_back))]]
    return (
        f"The limit of {settings['max_participation']:.3g} of a day's traded value held back {share:.1%} of the value "
        f"ordered, in {journal.held_back_orders:,} orders, most of all in {some(names.tolist())}."
    )


def _unknown_liquidity(statement: Statement, market: MarketData, settings: dict[str, object]) -> str:
    history = market.bars.liquidity
    if history is None or not (settings["impact"] or settings["max_participation"]):
        return ""
    share = _share_traded_without(statement, market, lambda bar: history.on(bar.row).traded_value)
    if share < WORTH_SAYING:
        return ""
    return f"{share:.1%} of the trading was in stocks without a known traded value, and so paid no impact."


def _leverage(statement: Statement, settings: dict[str, object]) -> str:
    account = statement.account
    most = (-account["cash"] / account["equity"].where(account["equity"] > 0)).max()
    if MARGIN_INTEREST not in statement.journal.charges or not most >= WORTH_SAYING:
        return ""
    rate = f"{settings['margin_bps']:g} bp over the risk-free rate"
    return f"The account borrowed up to {most:.0%} of its equity, at {rate}."


def _settlements(statement: Statement, settings: dict[str, object]) -> str:
    table = statement.settlements
    if table.empty:
        return ""
    terms = f" with a return of {settings['delisting_return']:.0%}" if settings["delisting_return"] else ""
    reopened = f" {table['reopened'].sum()} traded again, and bore the new price." if table["reopened"].any() else ""
    return (
        f"Holdings settled at their last price{terms} after {HALT_LIMIT} sessions without one: {len(table)}, worth "
        f"{table['value'].abs().sum():,.0f}.{reopened}"
    )
