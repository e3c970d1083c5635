"""How any result shows itself in a notebook: from the same `Page` as its report.html."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from clustertrader.errors import InputError
from clustertrader.reports.charts import Chart
from clustertrader.reports.page import Page

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


class Displayed(ABC):
    """A result with a page. A notebook shows the page's opening, and `plot` draws any of its charts."""

    @abstractmethod
    def overview(self) -> Page:
        """The findings, the notes and at most a table or two. It is quick, and has no charts."""

    @abstractmethod
    def page(self) -> Page:
        """All of report.html."""

    def _repr_html_(self) -> str:
        return self.overview()._repr_html_()

    def quick_page(self) -> Page:
        """The page without what is slow to work out, so that `plot` need not wait for it."""
        return self.page()

    def extra_charts(self) -> dict[str, Callable[[], Chart]]:
        """By title, the slow charts, which `plot` draws only when asked for."""
        return {}

    @cached_property
    def _page_charts(self) -> dict[str, Chart]:
        return {chart.title: chart for chart in self.quick_page().all_charts}

    @property
    def chart_names(self) -> list[str]:
        """What `plot` can draw: the titles of the charts on the page, with the slow ones last."""
        return [*(self._page_charts | self.extra_charts())]

    def plot(self, name: str | None = None) -> "Figure":
        """One chart of the page, as a plotly figure.

        Parameters
        ----------
        name
            One of `chart_names`, or a part of it, in any case. Of several matches, the first is drawn.
            By default, the page's first chart.

        Examples
        --------
        >>> import clustertrader as ct
        >>> ct.backtest("contrarian", ct.synthetic_market(20, 1)).plot("drawdown").layout.title.text
        'Drawdown'
        """
        wanted = _simple("" if name is None else name)
        matches = [title for title in self.chart_names if wanted in _simple(title)]
        if not matches:
            raise InputError(f"There is no chart called {name!r}. The charts are: {'; '.join(self.chart_names)}.")
        title = min(matches, key=lambda title: _simple(title) != wanted)
        return (self._page_charts.get(title) or self.extra_charts()[title]()).figure()


def _simple(name: str) -> str:
    return str(name).replace("_", " ").casefold()
