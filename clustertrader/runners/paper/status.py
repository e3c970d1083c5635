"""Where an account stands."""

from typing import Any

from clustertrader.execution.paper.account_file import BENCHMARK, STRATEGY, AccountFile
from clustertrader.execution.paper.local import SavedLedger
from clustertrader.execution.paper.sleeve import SleeveState
from clustertrader.market.calendar import to_text
from clustertrader.runners.paper.cycle import order_table
from clustertrader.runners.paper.setup import Setup


def opening_cash(file: AccountFile, setup: Setup) -> float:
    sleeve = file.read("sleeve", SleeveState)
    return float(sleeve.opening_cash if sleeve else setup.settings["cash"])


def describe_account(file: AccountFile, setup: Setup, notes: list[str]) -> dict[str, Any]:
    """Plain values, fit for JSON."""
    if sleeve := file.read("sleeve", SleeveState):
        cash, shares, marks, others = sleeve.cash, sleeve.shares, sleeve.marks, sleeve.others
    else:
        ledger = file.read(STRATEGY, SavedLedger)
        assert ledger is not None
        cash, others = ledger.cash, {}
        shares = {ticker: holding.shares for ticker, holding in ledger.holdings.items() if holding.shares}
        marks = {ticker: holding.closes[-1][1] for ticker, holding in ledger.holdings.items()}
    equity = cash + sum(size * marks[ticker] for ticker, size in shares.items())
    targets = file.read("targets", dict) or {}
    holdings = []
    for ticker in sorted(shares.keys() | targets.keys()):
        size, target = shares.get(ticker, 0.0), targets.get(ticker, 0.0)
        weight = size * marks[ticker] / equity if size and equity else 0.0
        holdings.append(
            {"ticker": ticker, "shares": size, "weight": weight, "target": target, "drift": weight - target}
        )
    day, opening = file.last_day() or 0, opening_cash(file, setup)
    at_close, benchmark = (file.sessions(book, day)[0].equity for book in (STRATEGY, BENCHMARK))
    return {
        "strategy": setup.name,
        "venue": setup.venue,
        "start": to_text(file.first_day() or 0),
        "date": to_text(day),
        "equity": equity,
        "cash": cash,
        "positions": dict(sorted(shares.items())),
        "orders": file.orders_sent(),
        "open_orders": order_table(file.live_orders()).to_dict("records"),
        "holdings": holdings,
        "other_holdings": others,
        "total_return": at_close / opening - 1,
        "benchmark_return": benchmark / opening - 1,
        "benchmark_equity": benchmark,
        "notes": notes,
    }
