"""What a strategy needs of a broker."""

from typing import Protocol

import numpy as np

from clustertrader.execution.holdings import Holdings
from clustertrader.execution.journal import Journal
from clustertrader.execution.terms import Terms
from clustertrader.market.bars import Bar


class Desk(Protocol):
    """Each session calls these in order; `holdings` and `submit` only on a decision."""

    journal: Journal
    terms: Terms

    def begin_session(self, bar: Bar) -> None: ...
    def holdings(self) -> Holdings: ...
    def submit(self, weights: np.ndarray) -> None: ...
    def end_session(self) -> None: ...
