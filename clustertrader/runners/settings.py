"""Everything about a backtest but the signal and the data. The command line reads it, so it imports nothing heavy."""

from dataclasses import dataclass
from typing import Any, Literal

from clustertrader.errors import InputError
from clustertrader.execution.terms import Terms
from clustertrader.parameters import Count, defaults_of, setting
from clustertrader.portfolio.options import TargetOptions

SHARED_SETTINGS = ("start", "end", "benchmark", "jobs")
"""Runs that are compared have these in common. Any other setting may also be a key in a SPEC."""


@dataclass(frozen=True, kw_only=True)
class Settings(TargetOptions, Terms):
    """Each is a keyword in Python, an option on the command line and a key in run.toml. See docs/backtesting.md.

    Examples
    --------
    >>> Settings(cost_bps=2, schedule="weekly").cash
    1000000.0
    """

    start: Any | None = setting(None, "The first decision date. Earlier rows are history.", "DATE")
    end: Any | None = setting(None, "The last date.", "DATE")
    benchmark: Any | None = setting(None, "Prices of one instrument, or a ticker, to show beside equal weight.", "PATH")
    broker: Literal["panel", "backtrader"] = setting("panel", "backtrader's own is slower, and an independent check.")
    jobs: Count | None = setting(None, "Worker processes. By default all cores, for long work.")

    def __post_init__(self) -> None:
        from clustertrader.market.calendar import to_day, to_text

        if self.jobs == -1:  # scikit-learn's way to ask for all cores
            object.__setattr__(self, "jobs", None)
        super().__post_init__()
        for name in ("start", "end"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, to_text(to_day(getattr(self, name))))
        if self.start is not None and self.end is not None and self.start > self.end:
            raise InputError(f"The start, {self.start}, is after the end, {self.end}.")

    @property
    def terms(self) -> Terms:
        return Terms(**{name: getattr(self, name) for name in defaults_of(Terms)})
