"""Where an account stands."""

from math import prod
from typing import Any

import msgspec

from clustertrader.market.calendar import to_text
from clustertrader.paper.account_setup import Setup
from clustertrader.paper.cycle import order_table
from clustertrader.paper.local.books import local_position
from clustertrader.paper.remote.state import STATE, SubAccountState
from clustertrader.paper.run_log import RunLog
from clustertrader.paper.store.account_file import AccountFile
from clustertrader.paper.store.events import Restatement
from clustertrader.paper.store.schema import BENCHMARK, STRATEGY
from clustertrader.paper.store.trades import Position


def position_in(file: AccountFile) -> Position:
    remote = file.read(STATE, SubAccountState)
    return remote.position if remote else local_position(file)


def opening_cash(file: AccountFile, setup: Setup) -> float:
    sub_account = file.read(STATE, SubAccountState)
    return float(sub_account.opening_cash if sub_account else setup.settings["cash"])


def total_return(file: AccountFile, book: str, opening: float) -> float:
    """Daily returns compounded, so that a deposit is none."""
    sessions = file.sessions(book)
    bases = [opening, *(session.equity for session in sessions[:-1])]
    diluted = prod(base / (base + session.deposits) for base, session in zip(bases, sessions, strict=True))
    return sessions[-1].equity / opening * diluted - 1


def _holdings(position: Position, targets: dict[str, float]) -> list[dict[str, Any]]:
    equity, rows = position.equity, []
    for ticker in sorted(position.shares.keys() | targets.keys()):
        size, target, price = position.shares.get(ticker, 0.0), targets.get(ticker, 0.0), position.marks.get(ticker)
        value = size * (price or 0.0)
        weight = value / equity if equity else 0.0
        held = {"ticker": ticker, "shares": size, "price": price, "value": value}
        rows.append(held | {"weight": weight, "target": target, "drift": weight - target})
    return rows


def describe_account(file: AccountFile, setup: Setup, notes: list[str]) -> dict[str, Any]:
    """Plain values, fit for JSON."""
    position, remote, log = position_in(file), file.read(STATE, SubAccountState), RunLog.of(file.path, setup)
    opening, changes = opening_cash(file, setup), file.events()
    return {
        "strategy": setup.name,
        "venue": setup.venue,
        "start": to_text(file.first_day() or 0),
        "date": to_text(file.last_day() or 0),
        "equity": position.equity,
        "cash": position.cash,
        "deposits": sum(file.deposits().values(), 0.0),
        "positions": dict(sorted(position.shares.items())),
        "orders": file.orders_sent(),
        "open_orders": order_table(file.live_orders()).to_dict("records"),
        "holdings": _holdings(position, file.targets()),
        "other_holdings": remote.others if remote else {},
        "unapplied": remote.gaps if remote else {},
        "total_return": total_return(file, STRATEGY, opening),
        "benchmark_return": total_return(file, BENCHMARK, opening),
        "benchmark_equity": file.sessions(BENCHMARK, file.last_day(BENCHMARK) or 0)[0].equity,
        "changes": [
            {"date": to_text(day), "change": str(event)} for day, event in changes if not isinstance(event, Restatement)
        ],
        "last_run": log.last_run,
        "last_failure": msgspec.to_builtins(log.last_failure),
        "notes": notes,
    }
