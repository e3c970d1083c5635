"""The step that hedges the market."""

import numpy as np

from clustertrader.execution.holdings import Holdings
from clustertrader.market import Window
from clustertrader.risk import RiskModel


class BetaNeutral:
    """Adds the same weight to every eligible stock, so that the book's forecast beta to equal weight is zero.

    That leaves the signal's bets against one another as they are. A hedge that sells uses only the stocks that can
    be sold short.
    """

    def __init__(self, model: RiskModel) -> None:
        self.model, self.history, self.jobs = model, model.history, model.jobs

    def apply(self, targets: np.ndarray, window: Window, holdings: Holdings) -> np.ndarray:
        columns = np.union1d(window.columns, np.flatnonzero(targets))
        if not len(window.columns) or not targets.any():
            return targets
        eligible = np.isin(columns, window.columns)
        betas = self.model.forecast(window, columns).betas(eligible / eligible.sum())
        beta = targets[columns] @ betas
        hedge = eligible & (holdings.shortable[columns] | (beta < 0))
        if betas[hedge].sum() > 0:
            targets[columns[hedge]] -= beta / betas[hedge].sum()
        # Equal weight hedges away to rounding errors, which a later step must not scale up into a book.
        return np.where(np.abs(targets) > 1e-12, targets, 0)
