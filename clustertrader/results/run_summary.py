"""The little of a result that comparisons and sweeps keep for each of their many runs."""

from typing import Any

import msgspec
import numpy as np
import pandas as pd

from clustertrader.market.calendar import to_dates
from clustertrader.results.result import RunResult


class RunSummary(msgspec.Struct):
    """A sweep stores each as a JSON file."""

    row: dict[str, Any]
    """The run's row of summary.csv."""
    days: list[int]
    net: list[float]
    benchmark: list[float]
    is_long: bool
    cash_rate: list[float] | float
    exit_cost: float
    """The share of equity that selling its typical book would cost."""
    notes: list[str] = []
    format_version: int = 2

    @classmethod
    def of(cls, result: RunResult) -> "RunSummary":
        figures, returns = result.figures, result.returns
        gross_exposure = np.mean([np.abs(weights).sum() for weights in result.decisions.weights])
        return cls(
            summary_row(result.name, figures["net"], figures["gross"], figures["turnover_per_day"])
            | {"breakeven_bps": figures["breakeven_bps"], "bankrupt": bool(result.statement.journal.bankrupt)},
            result.statement.days[1:].tolist(),
            returns["net"].tolist(),
            returns["benchmark"].tolist(),
            result.is_long,
            result.cash_returns[returns.index].tolist(),
            float(gross_exposure * result.statement.cost_rate),
            result.notes,
        )

    @property
    def returns(self) -> pd.Series:
        return pd.Series(self.net, to_dates(self.days), name=self.row["strategy"])

    @property
    def edge(self) -> pd.Series:
        """Returns beyond what needs no skill: the benchmark's for a long book, and cash's for a neutral one."""
        return self.returns - np.array(self.benchmark if self.is_long else self.cash_rate)


def summary_row(name: str, net: dict[str, float], gross: dict[str, float], turnover: float) -> dict[str, Any]:
    first = {"strategy": name, "net_sharpe": net["sharpe"], "gross_sharpe": gross["sharpe"], "breakeven_bps": 0.0}
    rest = {
        f"{side}_{key}": value for side, figures in (("net", net), ("gross", gross)) for key, value in figures.items()
    }
    return first | {"turnover_per_day": turnover} | rest | {"bankrupt": False}
