"""What a reader must know of how the orders fared, in plain words."""

import numpy as np

from clustertrader.errors import some
from clustertrader.execution.journal import MARGIN_INTEREST
from clustertrader.market.bars import HALT_LIMIT, Bar
from clustertrader.market.data import MarketData
from clustertrader.results.statement import Statement

WORTH_SAYING = 0.005
"""Of the value ordered."""


def trading_notes(statement: Statement, market: MarketData, settings: dict[str, object]) -> list[str]:
    notes = [
        _never_traded(statement),
        _unfilled(statement),
        _held_back(statement, settings),
        _unknown_liquidity(statement, market, settings),
        _leverage(statement, settings),
        _settlements(statement, settings),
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


def _ordered(statement: Statement) -> float:
    return float(statement.journal.unfilled_value + statement.account["traded"].sum() or 1)


def _unfilled(statement: Statement) -> str:
    share = statement.journal.unfilled_value / _ordered(statement)
    if share < WORTH_SAYING:
        return ""
    return f"{share:.1%} of the value ordered was not filled, for want of cash, of a price or of volume."


def _held_back(statement: Statement, settings: dict[str, object]) -> str:
    journal = statement.journal
    share = np.sum(journal.held_back) / _ordered(statement)
    if share < WORTH_SAYING:
        return ""
    names = statement.tickers[np.argsort(-np.asarray(journal.held_back))[: min(3, np.count_nonzero(journal.held_back))]]
    return (
        f"The limit of {settings['max_participation']:.3g} of a day's traded value held back {share:.1%} of the value "
        f"ordered, in {journal.held_back_orders:,} orders, most of all in {some(names.tolist())}."
    )


def _unknown_liquidity(statement: Statement, market: MarketData, settings: dict[str, object]) -> str:
    if market.bars.liquidity is None or not (settings["impact"] or settings["max_participation"]):
        return ""
    unknown = 0.0
    for basket in statement.journal.fills:
        liquidity = Bar(market.bars, int(market.days.searchsorted(basket.day))).previous.liquidity
        if basket.kind == "trade" and liquidity is not None:
            unknown += np.abs(basket.sizes * basket.prices) @ np.isnan(liquidity.traded_value)
    share = unknown / _ordered(statement)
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
