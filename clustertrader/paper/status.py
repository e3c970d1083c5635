"""Where an account stands."""

from typing import Any

from clustertrader.market.calendar import to_text
from clustertrader.paper.cycle import order_table
from clustertrader.paper.local import local_position
from clustertrader.paper.setup import Setup
from clustertrader.paper.store import BENCHMARK, STRATEGY, AccountFile
from clustertrader.paper.sub_account import SubAccountState


def opening_cash(file: AccountFile, setup: Setup) -> float:
    sub_account = file.read("sleeve", SubAccountState)
    return float(sub_account.opening_cash if sub_account else setup.settings["cash"])


def describe_account(file: AccountFile, setup: Setup, notes: list[str]) -> dict[str, Any]:
    """Plain values, fit for JSON."""
    if sub_account := file.read("sleeve", SubAccountState):
        cash, shares, marks, others = sub_account.cash, sub_account.shares, sub_account.marks, sub_account.others
    else:
        (cash, shares, marks), others = local_position(file), {}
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
