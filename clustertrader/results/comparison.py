"""Several strategies beside the benchmark and their controls, with a verdict on each."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from clustertrader.results import metrics
from clustertrader.results.inference import Interval, sharpe_difference
from clustertrader.results.result import RunResult
from clustertrader.results.run_summary import RunSummary, summary_row

BENCHMARK = "benchmark"
COSTS_BPS = (0, 1, 2, 3, 5, 7.5, 10, 15, 20, 30)
MIN_SESSIONS = 60  # a bootstrap of fewer gives intervals that are too narrow


@dataclass
class Entry:
    """One strategy, with the runs that put it to the test."""

    result: RunResult
    controls: dict[str, RunSummary] = field(default_factory=dict)
    seeds: dict[int, RunSummary] = field(default_factory=dict)

    @cached_property
    def differences(self) -> dict[str, Interval]:
        """In yearly net Sharpe ratio, from the benchmark and from the best control."""
        returns, (risk_free, periods) = self.result.returns, self.result.rates
        if len(returns) < MIN_SESSIONS:
            return {}
        rivals = {BENCHMARK: returns["benchmark"]}
        if self.controls:
            best = max(self.controls, key=lambda name: self.controls[name].row["net_sharpe"])
            rivals[best] = self.controls[best].returns.reindex(returns.index, fill_value=0.0)
        rate = metrics.daily_rate(risk_free, periods)
        own = returns["net"].to_numpy() - rate
        return {
            name: Interval(*np.multiply(sharpe_difference(own, rival.to_numpy() - rate), periods**0.5).tolist())
            for name, rival in rivals.items()
        }

    @property
    def verdict(self) -> str:
        result, net = self.result, self.result.figures["net"]
        outcome = (
            "goes bankrupt"
            if result.statement.journal.bankrupt
            else "loses money"
            if net["cagr"] < 0
            else "makes money"
        )
        sentences = [f"{result.name} {outcome} after costs: {net['cagr']:.1%} a year, Sharpe {net['sharpe']:.2f}."]
        if not self.differences:
            sentences.append(f"With under {MIN_SESSIONS} sessions it is not distinguishable from anything else.")
        for name, gap in self.differences.items():
            rival = "the equal-weight benchmark" if name == BENCHMARK else f"its best control, {name}"
            sentences.append(
                f"It is {standing(gap)} {rival} (Sharpe difference {gap.estimate:+.2f}, "
                f"95% interval {gap.low:+.2f} to {gap.high:+.2f})."
            )
        if self.seeds:
            ratios = [outcome.row["net_sharpe"] for outcome in self.seeds.values()]
            sentences.append(
                f"Over {len(ratios)} seeds its net Sharpe runs from {min(ratios):.2f} to {max(ratios):.2f}."
            )
        return " ".join(sentences)


def standing(gap: Interval) -> str:
    return "better than" if gap.low > 1e-9 else "worse than" if gap.high < -1e-9 else "not distinguishable from"


@dataclass(repr=False)
class ComparisonResult:
    entries: list[Entry]
    run_file: dict[str, Any]
    """What run.toml says besides the data."""
    jobs: int | None = None

    def __repr__(self) -> str:
        return "\n".join(self.verdicts)

    @property
    def results(self) -> list[RunResult]:
        return [entry.result for entry in self.entries]

    @property
    def title(self) -> str:
        return self.results[0].market.label(f"Comparison of {', '.join(result.name for result in self.results)}")

    @property
    def verdicts(self) -> list[str]:
        return [entry.verdict for entry in self.entries]

    @property
    def notes(self) -> list[str]:
        """Those that hold for all strategies once, the others under their strategy's name."""
        common = [note for note in self.results[0].notes if all(note in result.notes for result in self.results)]
        own = [f"{result.name}: {note}" for result in self.results for note in result.notes if note not in common]
        if self.results[0].market.sectors is None and any(entry.controls for entry in self.entries):
            own.append("There is no sector table, so the sectors control was not run.")
        return common + own

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each strategy, then each control, then the benchmark; `role` says which."""
        rows = [RunSummary.of(result).row | {"role": "strategy"} for result in self.results]
        rows += [control.row | {"role": "control"} for entry in self.entries for control in entry.controls.values()]
        first = max(self.results, key=lambda result: len(result.returns))
        daily = first.benchmark_statement.daily
        net, gross = (
            metrics.performance(daily[side].to_numpy(), daily["net"].to_numpy(), *first.rates)
            for side in ("net", "gross")
        )
        rows.append(summary_row(BENCHMARK, net, gross, daily["traded"].mean()) | {"role": BENCHMARK})
        return pd.DataFrame(rows)

    @cached_property
    def returns(self) -> pd.DataFrame:
        """Daily net returns, a column for each row of `summary`. They are zero after a bankruptcy."""
        columns = [result.returns["net"].rename(result.name) for result in self.results]
        columns += [control.returns for entry in self.entries for control in entry.controls.values()]
        columns.append(self.results[0].benchmark_statement.daily["net"].rename(BENCHMARK))
        return pd.concat(columns, axis=1, sort=True).fillna(0.0)

    @property
    def by_year(self) -> pd.DataFrame:
        """Net return in each calendar year, or the part of it that the run covers."""
        return ((1 + self.returns).groupby(self.returns.index.year).prod() - 1).rename_axis("year")

    @property
    def by_cost(self) -> pd.DataFrame:
        """Net Sharpe ratio if the same trades had cost more or less."""
        first = self.results[0]
        statements = {result.name: result.statement for result in self.results} | {BENCHMARK: first.benchmark_statement}
        table = {}
        for name, account in statements.items():
            gross, borrow, traded = account.daily[["gross", "borrow", "traded"]].to_numpy().T
            table[name] = [metrics.sharpe(gross - borrow - bps / 1e4 * traded, *first.rates) for bps in COSTS_BPS]
        return pd.DataFrame(table, pd.Index(COSTS_BPS, name="cost_bps"))

    @property
    def by_seed(self) -> pd.DataFrame:
        columns = ["strategy", "seed", "net_sharpe", "gross_sharpe", "breakeven_bps"]
        rows = [run.row | {"seed": seed} for entry in self.entries for seed, run in entry.seeds.items()]
        return pd.DataFrame(rows, columns=columns)

    @property
    def intervals(self) -> pd.DataFrame:
        rows = [
            (entry.result.name, rival, *gap, standing(gap).removesuffix(" from").removesuffix(" than"))
            for entry in self.entries
            for rival, gap in entry.differences.items()
        ]
        return pd.DataFrame(rows, columns=["strategy", "against", "sharpe_difference", "low", "high", "verdict"])
