"""One offline HTML page: findings first, then sections of charts and tables."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any

import pandas as pd

from clustertrader.reports.charts import COLOURS, STANDING_COLOURS, Chart

if TYPE_CHECKING:
    import jinja2


@cache
def _templates() -> "jinja2.Environment":
    import jinja2

    templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__), autoescape=True, trim_blocks=True)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return templates


def render(template: str, **values: object) -> str:
    """A file of templates/, with its values escaped."""
    return _templates().get_template(template).render(values)


@dataclass(repr=False)
class Page:
    """As text or in a notebook, it shows its findings, notes and tables. `html` has the charts too."""

    title: str
    subtitle: str
    findings: list[str]
    notes: list[str] = field(default_factory=list)
    links: list[tuple[str, str]] = field(default_factory=list)
    blocks: list[tuple[str, Any]] = field(default_factory=list)
    colours: dict[str, str] = field(default_factory=STANDING_COLOURS.copy)
    """By series name, so that a series has one colour on all of the page's charts."""

    def section(self, heading: str, explanation: str = "") -> None:
        self.blocks.append(("section", (heading, explanation)))

    def text(self, paragraph: str) -> None:
        self.blocks.append(("text", paragraph))

    def charts(self, *charts: Chart) -> None:
        """Side by side, where the screen allows. Series without a colour get their name's."""
        for chart in charts:
            self._colour(chart)
        self.blocks.append(("charts", charts))

    def table(self, table: pd.DataFrame, *, sortable: bool = True, total: bool = False) -> None:
        """`table` holds text. A click on a header sorts it, and a long one gets a filter box.

        With `total`, the last row stays at the foot.
        """
        textual = [not column.str.fullmatch(r"([-+]?[\d.,]+(%| bp)?)?").all() for _, column in table.items()]
        content = {"names": list(table), "rows": table.to_numpy().tolist(), "textual": textual, "sortable": sortable}
        self.blocks.append(("table", content | {"total": total}))

    def widget(self, template: str, data: object) -> None:
        """Markup and a script of the page's own: a file in templates/, which gets `data`.

        The script reads `{{ data | tojson }}`. It may await `charts`, a Map from each title to its plotly element.
        """
        self.blocks.append(("widget", (template, data)))

    @property
    def all_charts(self) -> list[Chart]:
        return [chart for kind, charts in self.blocks if kind == "charts" for chart in charts]

    @property
    def tables(self) -> list[pd.DataFrame]:
        return [pd.DataFrame(table["rows"], columns=table["names"]) for kind, table in self.blocks if kind == "table"]

    def _colour(self, chart: Chart) -> None:
        bare = [
            trace
            for trace in chart.traces
            if trace["type"] in ("scatter", "bar")
            and not any("color" in trace.get(key, {}) for key in ("line", "marker"))
        ]
        for trace in bare:
            if trace["name"] not in self.colours:
                beside = Counter(self.colours.get(other["name"]) for other in bare)
                self.colours[trace["name"]] = min(COLOURS, key=beside.__getitem__)
            for key in ("marker", "line") if trace["type"] == "scatter" else ("marker",):
                trace[key] = trace.get(key, {}) | {"color": self.colours[trace["name"]]}

    def html(self) -> str:
        from plotly.offline import get_plotlyjs

        return render("page.html", page=self, plotly=get_plotlyjs())

    def _repr_html_(self) -> str:
        return render("summary.html", page=self)

    def __repr__(self) -> str:
        tables = (table.to_string(index=False) for table in self.tables)
        notes = (f"Note: {note}" for note in self.notes)
        return "\n".join([self.title, self.subtitle, *self.findings, *tables, *notes])
