"""Market states over a whole sample: the tables of the `states` command."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from clustertrader.clustering.states import markov
from clustertrader.clustering.states.model import MarketStates
from clustertrader.market import Market


@dataclass(repr=False)
class StateStudyResult:
    market: Market
    model: MarketStates
    dates: pd.DatetimeIndex
    """The last day of each epoch."""
    axis: pd.Index
    """What the rows of a state's matrix are: sectors, or tickers in sector order."""
    search: pd.DataFrame | None
    notes: list[str]

    def __repr__(self) -> str:
        return "\n".join(self.findings)

    @property
    def title(self) -> str:
        return self.market.label("Market states")

    @property
    def _numbers(self) -> pd.Index:
        return pd.RangeIndex(1, self.model.k + 1, name="state")

    @property
    def states(self) -> pd.Series:
        """By date, numbered from 1 by rising mean correlation."""
        return pd.Series(self.model.labels_ + 1, self.dates, name="state")

    @property
    def transitions(self) -> pd.DataFrame:
        """The probability of going from the row's state to the column's in one session."""
        matrix = markov.transition_matrix(self.model.labels_, self.model.k)
        return pd.DataFrame(matrix, self._numbers, self._numbers.rename(None))

    @property
    def summary(self) -> pd.DataFrame:
        counts = np.bincount(self.model.labels_)
        columns = {"mean_correlation": self.model.levels_, "epochs": counts, "observed_share": counts / counts.sum()}
        stationary = markov.stationary_distribution(self.transitions.to_numpy())
        return pd.DataFrame(columns | {"stationary_share": stationary}, self._numbers)

    @cached_property
    def markov_test(self) -> markov.MarkovTest:
        return markov.markov_test(self.model.labels_[:: self.model.epoch_days], self.model.k, self.model.seed)

    def matrix(self, state: int) -> pd.DataFrame:
        """A state's mean correlation matrix."""
        return pd.DataFrame(self.model.state_matrix(state - 1), self.axis, self.axis)

    @property
    def findings(self) -> list[str]:
        states, test = self.states, self.markov_test
        levels = ", ".join(f"{level:.2f}" for level in self.model.levels_)
        nearby = (states.diff().dropna().abs() <= 1).mean()
        outcome = "is rejected: the past matters beyond the last state" if test.p_value < 0.05 else "is not rejected"
        return [
            f"{len(states):,} epochs of {self.model.epoch_days} sessions fall into {self.model.k} states, with mean "
            f"correlations of {levels}. On {self.dates[-1]:%Y-%m-%d} the market was in state {states.iloc[-1]}.",
            f"{nearby:.1%} of transitions are to the same or a neighbouring state; "
            "epochs overlap, which explains much of that.",
            f"On {test.epochs} epochs that do not overlap, the Markov property {outcome} (p = {test.p_value:.3f}).",
        ]
