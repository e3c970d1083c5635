"""Tables drawn from an account's journal."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple, get_args

import numpy as np
import pandas as pd

from clustertrader.execution.journal import MARGIN_INTEREST, FillBatch, FillKind, Journal
from clustertrader.market.calendar import to_dates

KINDS = list(get_args(FillKind))
BATCH_ROWS = 500_000
_SCALARS = ["equity", "cash", "fees", "borrow", "traded", "deposits", "cash_rate"]


class DailyProfit(NamedTuple):
    """Money, as arrays over all tickers."""

    day: int
    before: np.ndarray
    after: np.ndarray
    """The holdings' values at the previous close and at this one."""
    gross: np.ndarray
    fees: np.ndarray
    borrow: np.ndarray


class Statement:
    def __init__(self, journal: Journal, tickers: pd.Index) -> None:
        self.journal, self.tickers = journal, tickers
        self.days = np.array([session.day for session in journal.sessions])

    @cached_property
    def account(self) -> pd.DataFrame:
        """Equity, cash and each session's flows, in money, from the first decision on."""
        return pd.DataFrame(self._scalars.T, to_dates(self.days), _SCALARS)

    @cached_property
    def _scalars(self) -> np.ndarray:
        columns = list(zip(*self.journal.sessions, strict=True))[1 : 1 + len(_SCALARS)]
        return np.array([np.fromiter(column, float, len(column)) for column in columns])

    @cached_property
    def daily(self) -> pd.DataFrame:
        """`net` and `gross` returns, `borrow` and `traded` over equity, and `cash_rate`, after the first decision.

        Gross is net with the day's fees and borrow added back.
        """
        equity, _, *flows = self._scalars.copy()
        equity[0] = self.journal.opening_equity
        for flow in flows[:3]:
            flow[1] += flow[0]  # an entry at the first close belongs to the first return
        fees, borrow, traded, deposits, cash_rate = (flow[1:] for flow in flows)
        base = equity[:-1] + deposits
        net = equity[1:] / base - 1
        columns = {"net": net, "gross": net + (fees + borrow) / base, "borrow": borrow / base, "traded": traded / base}
        return pd.DataFrame(columns | {"cash_rate": cash_rate}, to_dates(self.days[1:]))

    @property
    def cost_rate(self) -> float:
        """All trading costs, as a share of traded value."""
        return float(self.account["fees"].sum() / (self.account["traded"].sum() or 1))

    @cached_property
    def costs_by_kind(self) -> pd.DataFrame:
        """Each kind of cost that was paid: in `money`, in `bps_of_traded` value, and `of_equity`, as a daily mean."""
        paid = {
            kind: np.array([by_day.get(day, 0.0) for day in self.days.tolist()])
            for kind, by_day in self.journal.charges.items()
        }
        paid["borrow"] = self.account["borrow"].to_numpy() - paid.get(MARGIN_INTEREST, 0.0)
        base = np.append(self.journal.opening_equity, self.account["equity"].to_numpy()[:-1])
        traded = self.account["traded"].sum() or 1
        rows = {
            kind: (daily.sum(), 1e4 * daily.sum() / traded, (daily / base).sum() / max(len(base) - 1, 1))
            for kind, daily in paid.items()
            if abs(daily.sum()) > 1e-12 * self.journal.opening_equity
        }
        table = pd.DataFrame(rows.values(), pd.Index(rows, name="kind"), ["money", "bps_of_traded", "of_equity"], float)
        return table.sort_values("money", ascending=False, kind="stable")

    @cached_property
    def settlements(self) -> pd.DataFrame:
        """Holdings paid out after ten sessions without a price: `date`, `ticker`, `value` and whether it `reopened`."""
        table = self._trades([basket for basket in self.journal.fills if basket.kind in ("delisting", "reopening")])
        table["value"] = -table["shares"] * table["price"]
        table["reopened"] = table.groupby("ticker", observed=True)["kind"].shift(-1) == "reopening"
        return table.loc[table["kind"] == "delisting", ["date", "ticker", "value", "reopened"]].reset_index(drop=True)

    @property
    def shares(self) -> pd.DataFrame:
        return pd.DataFrame(np.array([s.shares for s in self.journal.sessions]), self.account.index, self.tickers)

    @property
    def trades(self) -> pd.DataFrame:
        return self._trades(self.journal.fills)

    def trade_batches(self) -> Iterator[pd.DataFrame]:
        """`trades` in at least one part. Whole, a long daily run's would take several times its journal's memory."""
        fills, step = self.journal.fills, max(1, BATCH_ROWS // len(self.tickers))
        return (self._trades(fills[first : first + step]) for first in range(0, len(fills) or 1, step))

    def _trades(self, baskets: list[FillBatch]) -> pd.DataFrame:
        columns = [np.flatnonzero(basket.sizes) for basket in baskets]
        counts = [len(traded) for traded in columns]

        def gather(name: str) -> np.ndarray:
            parts = (getattr(basket, name)[traded] for basket, traded in zip(baskets, columns, strict=True))
            return np.concatenate([np.empty(0), *parts])

        kinds = np.repeat(np.array([KINDS.index(basket.kind) for basket in baskets], int), counts)
        return pd.DataFrame(
            {
                "date": to_dates(np.repeat([basket.day for basket in baskets], counts)),
                "ticker": pd.Categorical.from_codes(np.concatenate([np.empty(0, int), *columns]), self.tickers),
                "shares": gather("sizes"),
                "price": gather("prices"),
                "fee": gather("fees"),
                "kind": pd.Categorical.from_codes(kinds, KINDS),
            }
        )

    def daily_profits(self) -> Iterator[DailyProfit]:
        """Each session's profit and costs by stock. With interest on cash they add up to the gain in equity."""
        baskets: dict[int, list[FillBatch]] = {}
        for basket in self.journal.fills:
            baskets.setdefault(basket.day, []).append(basket)
        nothing = np.zeros(len(self.tickers))
        first = self.journal.sessions[0]
        # What others had bought before the first decision.
        before = (first.shares - sum(basket.sizes for basket in baskets.get(first.day, []))) * first.marks
        for session in self.journal.sessions:
            after, fills = session.shares * session.marks, baskets.get(session.day, [])
            gross = after - before - sum(basket.sizes * basket.prices for basket in fills)
            borrow = self.journal.other_borrow.get(session.day, 0.0) - np.minimum(before, 0) * session.borrow_rates
            yield DailyProfit(
                session.day, before, after, gross, sum((basket.fees for basket in fills), nothing), borrow
            )
            before = after

    @cached_property
    def profit_by_stock(self) -> pd.DataFrame:
        """In money, for each stock ever held, best first. With interest on cash, `net` sums to the gain in equity."""
        gross, fees, borrow = totals = np.zeros((3, len(self.tickers)))
        for profit in self.daily_profits():
            totals += profit.gross, profit.fees, profit.borrow
        held = np.zeros(len(self.tickers), bool)
        for basket in self.journal.fills:
            held |= basket.sizes != 0
        columns = {"gross": gross, "fees": fees, "borrow": borrow, "net": gross - fees - borrow}
        table = pd.DataFrame(columns, self.tickers.rename("ticker"))
        return table[held].sort_values("net", ascending=False, kind="stable")

    def effects(self, days: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """What single stocks added to single days' returns, before costs; NaN where not held or traded."""
        sessions = self.journal.sessions
        baskets: dict[int, list[int]] = {}
        for position, basket in enumerate(self.journal.fills):
            baskets.setdefault(basket.day, []).append(position)
        effects = np.full(len(days), np.nan)
        for item, (row, column) in enumerate(zip(self.days.searchsorted(days), columns, strict=True)):
            if 0 < row < len(sessions):
                before, after = sessions[row - 1], sessions[row]
                if before.shares[column] or after.shares[column]:
                    fills = [self.journal.fills[position] for position in baskets.get(after.day, [])]
                    paid = sum(basket.sizes[column] * basket.prices[column] for basket in fills)
                    gain = after.shares[column] * after.marks[column] - before.shares[column] * before.marks[column]
                    effects[item] = (gain - paid) / before.equity
        return effects
