"""What made the money. Every table adds up to the account's gain."""

from typing import Literal

import numpy as np
import pandas as pd

from clustertrader.errors import InputError
from clustertrader.results.cluster_history import ClusterHistory
from clustertrader.results.statement import Statement

Grouping = Literal["side", "sector", "cluster", "stock"]
INTEREST = "interest on cash"
PARTS = ["gross", "fees", "borrow"]


def attribution(
    by: str, statement: Statement, sectors: pd.Series | None, clusters: ClusterHistory | None
) -> pd.DataFrame:
    if by == "side":
        table = _by_side(statement)
    elif by == "stock":
        table = statement.profit_by_stock
    elif by == "sector":
        if sectors is None:
            raise InputError("Profit by sector needs a sector table: pass `sectors=`.")
        table = statement.profit_by_stock.groupby(sectors).sum().sort_values("net", ascending=False)
    elif by == "cluster":
        if clusters is None:
            raise InputError("This strategy has no clusters to split its profit by.")
        table = _by_cluster(statement, clusters)
    else:
        raise InputError(f"Profit can be split by 'side', 'sector', 'cluster' or 'stock', not by {by!r}.")
    return _with_interest(table, statement).rename_axis(by)


def _by_side(statement: Statement) -> pd.DataFrame:
    """A fill that takes a holding through zero is split there, with its fee."""
    shares, (gross, fees) = np.zeros(len(statement.tickers)), np.zeros(2)
    for basket in statement.journal.fills:
        long_sizes = np.maximum(shares + basket.sizes, 0) - np.maximum(shares, 0)
        gross -= long_sizes @ basket.prices
        fees += basket.fees @ (long_sizes / np.where(basket.sizes, basket.sizes, 1))
        shares = shares + basket.sizes
    gross += np.maximum(shares, 0) @ statement.journal.sessions[-1].marks
    borrow = sum(profit.borrow @ (profit.before > 0) for profit in statement.daily_profits())
    long = np.array([gross, fees, borrow])
    short = (statement.profit_by_stock[PARTS].sum().to_numpy() - long).round(6) + 0.0
    return _with_net(pd.DataFrame([long, short], ["long", "short"], PARTS))


def _by_cluster(statement: Statement, clusters: ClusterHistory) -> pd.DataFrame:
    """A stock's profit on a day goes to the cluster that it is then held for."""
    totals = np.zeros((len(PARTS), len(clusters.titles)))
    for profit, numbers in zip(statement.daily_profits(), clusters.of_holdings(statement.days), strict=True):
        for total, amounts in zip(totals, (profit.gross, profit.fees, profit.borrow), strict=True):
            np.add.at(total, numbers, amounts)
    table = _with_net(pd.DataFrame(totals.T, clusters.titles, PARTS))
    return table[totals.any(axis=0)].sort_values("net", ascending=False, kind="stable")


def _with_net(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(net=table["gross"] - table["fees"] - table["borrow"])


def _with_interest(table: pd.DataFrame, statement: Statement) -> pd.DataFrame:
    """Add a row for what cash earned, and what loans of it cost. It earned what no fill, cost or deposit explains."""
    journal, account = statement.journal, statement.account
    spent = sum(basket.sizes @ basket.prices for basket in journal.fills)
    flows = account["deposits"].sum() - spent - account["fees"].sum() - account["borrow"].sum()
    interest = account["cash"].iloc[-1] - journal.opening_equity - flows
    on_loans = account["borrow"].sum() - table["borrow"].sum()
    if abs(interest) + abs(on_loans) < 1e-9 * account["equity"].abs().max():
        return table
    return pd.concat([table, _with_net(pd.DataFrame([[interest, 0.0, round(on_loans, 6) + 0.0]], [INTEREST], PARTS))])
