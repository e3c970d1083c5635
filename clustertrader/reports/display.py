"""How any result shows itself in a notebook: from the same `Page` as its report.html."""

from abc import ABC, abstractmethod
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

    @cached_property
    def _charts(self) -> list[Chart]:
        return self.page().all_charts

    @property
    def chart_names(self) -> list[str]:
        """What `plot` can draw: the titles of the charts on the page, in order."""
        return [chart.title for chart in self._charts]

    def plot(self, name: str | None = None) -> "Figure":
        """One chart of the page, as a plotly figure.

        Parameters
        ----------
        name
            One of `chart_names`, or a part of it, in any case. Of several matches, the first is drawn.
            By default, the page's first chart.

        Examples
        --------
        >>> result.plot("drawdown").show()
        """
        wanted = "" if name is None else str(name).replace("_", " ").casefold()
        matches = [chart for chart in self._charts if wanted in chart.title.replace("_", " ").casefold()]
        if not matches:
            raise InputError(f"There is no chart called {name!r}. The charts are: {'; '.join(self.chart_names)}.")
        return next((chart for chart in matches if len(chart.title) == len(wanted)), matches[0]).figure()
