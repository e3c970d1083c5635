"""Where an account stands."""

from math import prod
from typing import Any, NamedTuple, Self

import msgspec

from clustertrader.market.calendar import to_text
from clustertrader.paper.cycle import order_table
from clustertrader.paper.events import Restatement
from clustertrader.paper.local import local_position
from clustertrader.paper.run_log import RunLog
from clustertrader.paper.setup import Setup
from clustertrader.paper.store import BENCHMARK, STRATEGY, AccountFile
from clustertrader.paper.sub_account_state import STATE, SubAccountState


class Position(NamedTuple):
    """The strategy's cash, and its shares and their last prices by ticker."""

    cash: float
    shares: dict[str, float]
    marks: dict[str, float]

    @classmethod
    def of(cls, file: AccountFile) -> Self:
        remote = file.read(STATE, SubAccountState)
        return cls(remote.cash, remote.shares, remote.marks) if remote else cls(*local_position(file))

    @property
    def equity(self) -> float:
        return self.cash + sum(size * self.marks[ticker] for ticker, size in self.shares.items())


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
    position, remote, log = Position.of(file), file.read(STATE, SubAccountState), RunLog.of(file.path, setup)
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
        "holdings": _holdings(position, file.read("targets", dict) or {}),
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
