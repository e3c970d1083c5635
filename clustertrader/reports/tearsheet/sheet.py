"""A result's tear sheet, as a page and inside a notebook."""

import warnings
from dataclasses import dataclass
from html import escape
from importlib.metadata import version
from typing import Self

import pandas as pd

from clustertrader.reports.page import render
from clustertrader.reports.tables import EQUAL_WEIGHT, NET, labelled_figures, labelled_returns
from clustertrader.reports.tearsheet.figures import draw_charts, quantstats_style
from clustertrader.reports.tearsheet.rows import drawdown_rows, metric_rows, year_rows
from clustertrader.results.performance import Performance

MIN_SESSIONS = 5


@dataclass(repr=False)
class Sheet:
    """What a tear sheet needs of a result, which is little enough to send to a worker."""

    title: str
    notes: list[str]
    returns: pd.DataFrame
    """Daily: equal weight's, the strategy's net, and those of the benchmark instrument if there is one."""
    figures: dict[str, dict[str, float]]
    """Ours, for each column of `returns`."""
    cash_returns: pd.Series
    risk_free: float
    periods: int

    @classmethod
    def of(cls, result: Performance, notes: list[str]) -> Self:
        returns = labelled_returns(result).drop(columns="Gross")
        returns = returns.loc[:, returns.columns.isin([NET, EQUAL_WEIGHT]) | (returns.count() >= MIN_SESSIONS)]
        returns = returns[[EQUAL_WEIGHT, *returns.columns.drop(EQUAL_WEIGHT)]]
        cash, figures = result.cash_returns[returns.index], labelled_figures(result)
        return cls(result.title, notes, returns, figures, cash, result.risk_free, result.sessions_per_year)

    def html(self) -> str:
        """The whole page."""
        obstacle, parts = self._obstacle(), {}
        if not obstacle:
            with warnings.catch_warnings(), quantstats_style():
                warnings.simplefilter("ignore")
                parts = {
                    "charts": draw_charts(self.returns, self.cash_returns, self.periods),
                    "metrics": metric_rows(self.returns, self.figures, self.risk_free, self.periods),
                    "years": year_rows(self.returns),
                    "drawdowns": drawdown_rows(self.returns[NET]),
                }
        return render("tearsheet.html", sheet=self, obstacle=obstacle, version=version("quantstats"), **parts)

    def __repr__(self) -> str:
        return f"<Tear sheet of {self.title}>"

    def _repr_html_(self) -> str:
        # A frame keeps the sheet's styles out of the notebook.
        return f'<iframe sandbox srcdoc="{escape(self.html())}" style="width:100%;height:900px;border:0"></iframe>'

    def _obstacle(self) -> str:
        if len(self.returns) < MIN_SESSIONS:
            return f"A tear sheet needs at least {MIN_SESSIONS} sessions."
        for name, returns in self.returns.items():
            if returns.std() < 1e-12:
                return f"{name} returns never vary, so there is no tear sheet to draw."
            if returns.min() <= -1 or (returns.min() >= 0 and returns.max() > 1):  # the latter would pass for prices
                return f"{name} returns reach 100% in a day, which quantstats cannot describe."
        return ""
