"""Several strategies beside the benchmark and their controls, with a verdict on each."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from clustertrader.results import metrics
from clustertrader.results.inference import Interval, sharpe_difference
from clustertrader.results.instrument import instrument_label
from clustertrader.results.ranking import BENCHMARK, hurdle, ranks
from clustertrader.results.result import RunResult
from clustertrader.results.run_summary import RunSummary, summary_row

COSTS_BPS = (0, 1, 2, 3, 5, 7.5, 10, 15, 20, 30)
MIN_SESSIONS = 60  # fewer give intervals that are too narrow


@dataclass
class Entry:
    """One strategy, with the runs that put it to the test."""

    result: RunResult
    controls: dict[str, RunSummary] = field(default_factory=dict)
    seeds: dict[int, RunSummary] = field(default_factory=dict)
    benchmark_name: str = BENCHMARK
    """The row of the summary that it is judged against."""

    @cached_property
    def differences(self) -> dict[str, Interval]:
        """In yearly net Sharpe ratio, from the benchmark, the instrument and the best control."""
        if len(self.result.returns) < MIN_SESSIONS:
            return {}
        rivals = {self.benchmark_name: self.result.returns["benchmark"]}
        if (instrument := self.result.instrument) is not None and instrument.count() >= MIN_SESSIONS:
            rivals[instrument_label(instrument)] = instrument
        if self.controls:
            best = max(self.controls, key=lambda name: self.controls[name].row["net_sharpe"])
            rivals[best] = self.controls[best].returns
        return {name: lead_over(self.result, returns) for name, returns in rivals.items()}

    @property
    def verdict(self) -> str:
        result, net = self.result, self.result.figures["net"]
        sentences = [
            f"{result.name} {_outcome(result)} after costs: {net['cagr']:.1%} a year, Sharpe {net['sharpe']:.2f}."
        ]
        if not self.differences:
            sentences.append(f"With under {MIN_SESSIONS} sessions it is not distinguishable from anything else.")
        for name, gap in self.differences.items():
            sentences.append(f"It is {standing(gap)} {self._describe_rival(name)} ({_describe(gap)}).")
        if result.uses_risk_model and result.is_long and "single" in self.controls:
            single, plain = self.controls["single"].row["net_volatility"], result.figures["benchmark"]["volatility"]
            sentences.append(
                f"Its volatility is {net['volatility']:.1%}, against {single:.1%} without clusters and {plain:.1%} for "
                "equal weight."
            )
        if self.seeds:
            ratios = [outcome.row["net_sharpe"] for outcome in self.seeds.values()]
            sentences.append(
                f"Over {len(ratios)} seeds its net Sharpe runs from {min(ratios):.2f} to {max(ratios):.2f}."
            )
        if result.capacity_limits is not None:
            sentences.append(result.capacity_limits.sentence)
        return " ".join(sentences)

    def _describe_rival(self, name: str) -> str:
        if name == self.benchmark_name:
            return "the equal-weight benchmark" + ("" if name == BENCHMARK else " on its own terms")
        return f"its best control, {name}" if name in self.controls else name


def _outcome(result: RunResult) -> str:
    growth = result.figures["net"]["cagr"]
    if result.statement.journal.bankrupt:
        return "goes bankrupt"
    return "loses money" if growth < 0 else "earns less than cash" if growth < result.risk_free else "makes money"


def lead_over(result: RunResult, rival: pd.Series, rivals_cash: pd.Series | None = None) -> Interval:
    """The result's yearly net Sharpe ratio less that of the daily returns `rival`, over the sessions of both."""
    own = result.returns["net"]
    rival = rival.reindex(own.index, fill_value=0.0).dropna()
    theirs = result.excess(rival) if rivals_cash is None else rival - rivals_cash.reindex(rival.index, fill_value=0.0)
    gap = sharpe_difference(result.excess(own[rival.index]).to_numpy(), theirs.to_numpy())
    return Interval(*np.multiply(gap, result.sessions_per_year**0.5).tolist())


def _describe(gap: Interval) -> str:
    return f"Sharpe difference {gap.estimate:+.2f}, 95% interval {gap.low:+.2f} to {gap.high:+.2f}"


def standing(gap: Interval) -> str:
    return "better than" if gap.low > 1e-9 else "worse than" if gap.high < -1e-9 else "not distinguishable from"


def _share_benchmark(first: RunResult, second: RunResult) -> bool:
    return first.benchmark_statement.daily.equals(second.benchmark_statement.daily)


@dataclass(repr=False)
class ComparisonResult:
    entries: list[Entry]
    run_file: dict[str, Any]
    """What run.toml says besides the data."""

    def __post_init__(self) -> None:
        # A SPEC with costs or fills of its own has a benchmark of its own, which must be the one shown.
        self._benchmarks: dict[str, RunResult] = {}
        for entry in self.entries:
            same = (name for name, other in self._benchmarks.items() if _share_benchmark(entry.result, other))
            entry.benchmark_name = next(same, f"{BENCHMARK} [{entry.result.name}]" if self._benchmarks else BENCHMARK)
            self._benchmarks.setdefault(entry.benchmark_name, entry.result)

    def __repr__(self) -> str:
        return "\n".join(self.findings)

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
    def best(self) -> RunResult:
        """The strategy with the highest net Sharpe ratio. A bankrupt one comes last."""
        return self._ranked_results[0]

    @property
    def _ranked_results(self) -> list[RunResult]:
        by_name = {result.name: result for result in self.results}
        return [by_name[name] for name in self.ranking.query("role == 'strategy'")["strategy"]]

    @property
    def findings(self) -> list[str]:
        """Which strategy is best, if there are several, and then the `verdicts`."""
        if len(self.entries) == 1:
            return self.verdicts
        best, second, *_ = self._ranked_results
        net, benchmark = best.figures["net"], best.figures["benchmark"]
        sentence = f"The best of the {len(self.entries)} by net Sharpe ratio is {best.name}, at {net['sharpe']:.2f}"
        if net["cagr"] < max(best.risk_free, 0):
            sentence += f", though it {_outcome(best)}"
        elif net["sharpe"] < benchmark["sharpe"] - 1e-9:
            sentence += f", though equal weight has {benchmark['sharpe']:.2f}"
        if len(best.returns) >= MIN_SESSIONS and not second.statement.journal.bankrupt:
            gap = lead_over(best, second.returns["net"], second.cash_returns)
            sentence += f". It is {standing(gap)} the next, {second.name} ({_describe(gap)})"
        return [f"{sentence}.", *self.verdicts]

    @property
    def notes(self) -> list[str]:
        """Those that hold for all strategies once, the others under their strategies' names."""
        holders: dict[str, list[str]] = {}
        for result in self.results:
            for note in result.notes:
                holders.setdefault(note, []).append(result.name)
        common = [note for note, names in holders.items() if len(names) >= len(self.results)]
        own = [f"{' and '.join(names)}: {note}" for note, names in holders.items() if note not in common]
        if any(entry.result.uses_risk_model and "single" in entry.controls for entry in self.entries):
            own.append("For a strategy on the risk model, the control 'single' is the same model without clusters.")
        if self.results[0].market.sectors is None and any(entry.controls for entry in self.entries):
            own.append("There is no sector table, so the sectors control was not run.")
        return common + own

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each strategy, each control, each benchmark and the instrument; `role` says which.

        `rank` is by net Sharpe ratio. `breakeven_against` is what `breakeven_bps` is measured over.
        """
        runs = [(RunSummary.of(result), "strategy") for result in self.results]
        runs += [(control, "control") for entry in self.entries for control in entry.controls.values()]
        rows = [run.row | {"role": role, "breakeven_against": hurdle(run.is_long)} for run, role in runs]
        for name, result in self._benchmarks.items():
            daily = result.benchmark_statement.daily
            net, gross = result.measure(daily["net"]), result.measure(daily["gross"])
            rows.append(summary_row(name, net, gross, daily["traded"].mean()) | {"role": BENCHMARK})
        if (instrument := self._longest.instrument) is not None:
            held = self._longest.measure(instrument.dropna())
            rows.append(summary_row(instrument_label(instrument), held, held, 0.0) | {"role": "instrument"})
        table = pd.DataFrame(rows)
        return table.assign(rank=ranks(table["net_sharpe"], table["bankrupt"]))

    @property
    def ranking(self) -> pd.DataFrame:
        """`summary`, best first."""
        return self.summary.sort_values("rank")

    @cached_property
    def returns(self) -> pd.DataFrame:
        """Daily net returns, a column for each row of `summary`. They are zero after a bankruptcy."""
        columns = [result.returns["net"].rename(result.name) for result in self.results]
        columns += [control.returns for entry in self.entries for control in entry.controls.values()]
        columns += [result.benchmark_statement.daily["net"].rename(name) for name, result in self._benchmarks.items()]
        table, instrument = pd.concat(columns, axis=1, sort=True).fillna(0.0), self._longest.instrument
        return table if instrument is None else table.join(instrument.rename(instrument_label(instrument)))

    @property
    def _longest(self) -> RunResult:
        return max(self.results, key=lambda result: len(result.returns))

    @property
    def by_year(self) -> pd.DataFrame:
        """Net return in each calendar year, or the part of it that the run covers."""
        return ((1 + self.returns).groupby(self.returns.index.year).prod(min_count=1) - 1).rename_axis("year")

    @property
    def by_cost(self) -> pd.DataFrame:
        """Net Sharpe ratio if the same trades had cost more or less."""
        accounts = [(result.name, result.statement, result) for result in self.results]
        accounts += [(name, result.benchmark_statement, result) for name, result in self._benchmarks.items()]
        table = {}
        for name, account, result in accounts:
            daily, year = account.daily, result.sessions_per_year
            free, traded = result.excess(daily["gross"] - daily["borrow"]).to_numpy(), daily["traded"].to_numpy()
            table[name] = [metrics.sharpe(free - bps / 1e4 * traded, year) for bps in COSTS_BPS]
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
