"""quantstats' tear sheet, made offline, escaped, and in agreement with our own table."""

import logging
import re
import tempfile
import warnings
from contextlib import suppress
from html import escape
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from clustertrader.results.performance import Performance

MIN_SESSIONS = 5
_TITLE_SLOT = "CLUSTERTRADER-TITLE"


class Sheet(NamedTuple):
    """What a tear sheet needs of a result, which is little enough to send to a worker."""

    title: str
    returns: pd.DataFrame
    notes: list[str]
    alpha: float
    risk_free: float
    periods: int

    @classmethod
    def of(cls, result: Performance, notes: list[str]) -> "Sheet":
        return cls(result.title, result.returns, notes, result.figures["net"]["alpha"], *result.rates)

    def html(self) -> str:
        obstacle = self._obstacle()
        if obstacle:
            page = f'<!doctype html><meta charset="utf-8"><body><h1>{_TITLE_SLOT}</h1><h4>{obstacle}</h4></body>'
        else:
            page = re.sub(r'<link rel="shortcut icon"[^>]*>', '<link rel="icon" href="data:,">', self._quantstats())
            page = page.replace(' onload="save()"', "")  # a function that the page does not define
            # quantstats leaves the risk-free rate out of alpha.
            page = re.sub(r"(<td>Alpha</td><td>-</td><td>)[^<]*", rf"\g<1>{self.alpha:.2f}", page)
        notes = "".join(f"<p>{escape(note)}</p>" for note in self.notes)
        # Users' text goes in last: quantstats neither escapes it nor guards its own placeholders from it.
        return page.replace(_TITLE_SLOT, escape(self.title)).replace("</h4>", f"</h4>{notes}", 1)

    def _obstacle(self) -> str:
        if len(self.returns) < MIN_SESSIONS:
            return f"A tear sheet needs at least {MIN_SESSIONS} sessions."
        monthly = (1 + self.returns[["net", "benchmark"]]).resample("ME").prod().to_numpy()
        if monthly.max() - monthly.min() < 1e-9:  # its histogram fails on a single value
            return "There is too little variation in monthly returns to draw a tear sheet."
        for name in ("net", "benchmark"):
            returns = self.returns[name]
            if returns.std() < 1e-12:
                return f"The {name} returns never vary, so there is no tear sheet to draw."
            if returns.min() <= -1 or (returns.min() >= 0 and returns.max() > 1):  # the latter would pass for prices
                return f"quantstats cannot describe {name} returns of 100% or more in a day."
        return ""

    def _quantstats(self) -> str:
        import matplotlib

        logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)  # a line per label where Arial is absent
        backend = matplotlib.get_backend(auto_select=False)
        if backend:  # importing backtrader.plot selects Tk, which needs a screen
            matplotlib.use("svg")
        try:
            with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(), matplotlib.rc_context():
                warnings.simplefilter("ignore")
                import quantstats

                # Text as text, in the browser's font: smaller and quicker.
                matplotlib.rcParams["svg.fonttype"] = "none"
                path = Path(folder, "tearsheet.html")
                quantstats.reports.html(
                    self.returns["net"].rename("Net"),
                    self.returns["benchmark"].rename("Equal weight"),
                    rf=self.risk_free,
                    title=_TITLE_SLOT,
                    output=str(path),
                    periods_per_year=self.periods,
                    match_dates=False,  # it would drop leading zero returns, and change the Sharpe ratio
                    strategy_title="Net",
                )
                return path.read_text("utf-8")
        finally:
            if backend:
                with suppress(ImportError):
                    matplotlib.use(backend)
