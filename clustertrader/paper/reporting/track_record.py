"""A paper account's record in numbers: its returns, and how far its fills and its equity are from the backtest's."""

from dataclasses import dataclass
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from clustertrader.errors import some
from clustertrader.execution.journal import Journal
from clustertrader.market.calendar import to_dates, to_day, to_text
from clustertrader.paper.account_setup import Setup
from clustertrader.paper.reporting.status import describe_account, opening_cash
from clustertrader.paper.store.account_file import AccountFile
from clustertrader.paper.store.events import Change, Restatement
from clustertrader.paper.store.schema import BENCHMARK, STRATEGY
from clustertrader.paper.venues import LOCAL, REMOTE_VENUES
from clustertrader.paper.venues.venue import Venue
from clustertrader.results.metrics import is_long
from clustertrader.results.notes import provenance_notes
from clustertrader.results.performance import Performance
from clustertrader.results.statement import Statement


def fill_gaps(file: AccountFile, venue: str) -> pd.DataFrame:
    """Each fill beside the price at which a backtest fills the same decision. A positive `gap_bps` is a loss."""
    fills = file.fill_table()
    if venue == LOCAL:  # it fills by the backtest's rules
        expected = fills["price"].where(fills["plan"].isin([to_text(day) for day in file.decision_days()])).to_numpy()
    else:
        by_plan, pairs = file.backtest_prices(), zip(fills["plan"].tolist(), fills["ticker"].tolist(), strict=True)
        expected = np.array([by_plan.get(plan, {}).get(ticker) for plan, ticker in pairs], float)
        decided = fills["plan"].map({plan: to_day(plan) for plan in by_plan})
        for ticker, day, ratio in file.splits():
            expected[(fills["ticker"] == ticker) & (decided < day) & (day <= fills["day"])] /= ratio
    fills.insert(0, "date", to_dates(fills.pop("day")))
    gaps = np.sign(fills["shares"]) * (fills["price"] / expected - 1) * 1e4 + 0.0
    kinds = fills.pop("kind")
    return fills.rename(columns={"plan": "decision"}).assign(backtest_price=expected, gap_bps=gaps, kind=kinds)


def performance_of(file: AccountFile, setup: Setup, cash: float) -> Performance:
    own, benchmark = (Statement(Journal(cash, file.sessions(book)), pd.Index([])) for book in (STRATEGY, BENCHMARK))
    return Performance(
        name=setup.name,
        statement=own,
        benchmark_statement=benchmark,
        settings=setup.settings,
        is_long=is_long([np.array(list(file.last_decision().values()))]),
        sessions_per_year=setup.sessions_per_year,
        synthetic=setup.synthetic,
    )


@dataclass(repr=False)
class TrackRecord:
    result: Performance
    status: dict[str, Any]
    """As `PaperAccount.status` gives it, when the last run ended."""
    fills: pd.DataFrame
    changes: pd.DataFrame
    """`date` and `change`, each made after that day's close. `marked` ones are the user's own."""
    notes: list[str]
    backtest: Performance | None = None

    @classmethod
    def of(cls, file: AccountFile, setup: Setup) -> Self:
        notes = provenance_notes(setup.synthetic, setup.sessions_per_year)
        if setup.venue != LOCAL:
            notes.append(cast(Venue, REMOTE_VENUES.find(setup.venue)).caveat)
        elif setup.settings["fill"] == "same-close":
            notes.append("Fills are same-close, which is unattainable: they trade at the price that made the decision.")
        fills, events = fill_gaps(file, setup.venue), file.events()
        if unordered := int((fills["kind"] == "delisting").sum()):
            notes.append(f"{unordered} holdings left without an order, and were booked at their last known price.")
        if earlier := [e.before.name for _, e in events if isinstance(e, Change) and e.enters_afresh]:
            notes.append(f"The record includes the time when the account traded {some(earlier)}.")
        changes = pd.DataFrame(
            {
                "date": to_dates([day for day, _ in events]),
                "change": [str(event) for _, event in events],
                "marked": np.array([not isinstance(event, Restatement) for _, event in events], bool),
            }
        )
        result = performance_of(file, setup, opening_cash(file, setup))
        return cls(result, describe_account(file, setup, []), fills, changes, notes)

    @property
    def venue(self) -> str:
        return str(self.status["venue"])

    @property
    def returns(self) -> pd.DataFrame:
        """Daily `net`, `gross` and `benchmark`, and the net returns of the `backtest` where there is one."""
        returns = self.result.returns
        return returns if self.backtest is None else returns.assign(backtest=self.backtest.returns["net"])

    def mean_gap_bps(self) -> float | None:
        """Weighted by the value at the backtest's price."""
        fills = self.fills.dropna()
        values = fills["shares"].abs() * fills["backtest_price"]
        return float(fills["gap_bps"] @ values / values.sum()) if len(fills) else None

    @property
    def findings(self) -> list[str]:
        totals, status = (1 + self.returns).prod() - 1, self.status
        paid_in = backtest = ""
        if status["deposits"]:
            paid_in = f" Net deposits of {status['deposits']:,.2f} are not counted as returns."
        if self.backtest is not None:
            followed = ", with the same changes," if self.changes["marked"].any() else ""
            backtest = f" A backtest of the same days{followed} returned {totals['backtest']:.2%}."
        findings = [
            f"Equity is {status['equity']:,.2f}, of which cash {status['cash']:,.2f}, in "
            f"{len(status['positions'])} holdings at the close of {status['date']}.{paid_in}",
            f"Over {len(self.result.returns)} sessions the account returned {totals['net']:.2%}, and the equal-weight "
            f"benchmark {totals['benchmark']:.2%}.{backtest}",
        ]
        gap, matched = self.mean_gap_bps(), self.fills.dropna()
        if gap is None:
            return [*findings, "No fill can be set against a backtest's price yet."]
        fees = matched["fee"].sum() / (matched["shares"].abs() @ matched["price"]) * 1e4
        against = (
            "" if self.backtest is None else f", against the backtest's {1e4 * self.backtest.statement.cost_rate:.1f}"
        )
        findings.append(
            f"The gap to the backtest's prices is {gap:+.1f} bp of traded value over {len(matched)} fills, where "
            f"positive is worse. Costs were {fees:.1f} bp{against}."
        )
        if self.venue == LOCAL:
            findings[-1] += " The local venue fills by the backtest's rules, so its gap says nothing of a real market."
        return findings
