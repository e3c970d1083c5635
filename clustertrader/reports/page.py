"""One offline HTML page: findings first, then sections of charts and tables."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from clustertrader.reports.charts import Chart


@dataclass
class Page:
    title: str
    subtitle: str
    findings: list[str]
    notes: list[str] = field(default_factory=list)
    links: list[tuple[str, str]] = field(default_factory=list)
    blocks: list[tuple[str, Any]] = field(default_factory=list)

    def section(self, heading: str, explanation: str = "") -> None:
        self.blocks.append(("section", (heading, explanation)))

    def charts(self, *charts: Chart) -> None:
        """Side by side, where the screen allows."""
        self.blocks.append(("charts", charts))

    def table(self, table: pd.DataFrame) -> None:
        """`table` holds text."""
        textual = [not column.str.fullmatch(r"([-+]?[\d.,]+(%| bp)?)?").all() for _, column in table.items()]
        self.blocks.append(("table", {"names": list(table), "rows": table.to_numpy().tolist(), "textual": textual}))

    def html(self) -> str:
        import jinja2
        from plotly.offline import get_plotlyjs

        pages = jinja2.Environment(loader=jinja2.PackageLoader(__package__), autoescape=True, trim_blocks=True)
        pages.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
        return pages.get_template("page.html").render(page=self, plotly=get_plotlyjs())
