"""The record of what screening did to a market's prices."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

Outcome = Literal["undone", "stood", "split", "unconfirmed", "stray open"]


class Finding(NamedTuple):
    """A price that was not believed on `day`. `move` is its return from the last close that was."""

    day: int
    ticker: str
    move: float
    outcome: Outcome
    end: int
    """The day that settled it, or else the last on which it was quoted."""
    split: float = 1.0
    """New shares for each old one, from `end` on."""


@dataclass(frozen=True)
class Screening:
    """`quotes` are the closes as they were read, sessions by stocks, or None if all are believed.

    `holidays` are the days that were left out.
    """

    quotes: np.ndarray | None
    findings: Sequence[Finding] = ()
    holidays: Sequence[int] = ()

    @cached_property
    def splits(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.outcome == "split"]

    @cached_property
    def split_days(self) -> set[int]:
        return {split.end for split in self.splits}

    def between(self, days: np.ndarray) -> list[Finding]:
        """The findings of these days, as they stood on the last."""
        first, last = days[[0, -1]].tolist() if len(days) else (0, -1)
        return [
            finding if finding.end <= last else finding._replace(outcome="unconfirmed", end=last, split=1.0)
            for finding in self.findings
            if finding.end >= first and finding.day <= last
        ]
