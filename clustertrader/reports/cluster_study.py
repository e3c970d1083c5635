"""A cluster study's files, and how it shows in a notebook."""

import re
from os import PathLike

import pandas as pd

from clustertrader.reports.clusters_page import clusters_overview, clusters_page
from clustertrader.reports.display import Displayed
from clustertrader.reports.outputs import output_folder
from clustertrader.reports.page import Page
from clustertrader.results.cluster_study import ClusterStudyResult


class ClusterStudy(ClusterStudyResult, Displayed):
    """What `clusters` returns: each date's clusters, and how engines rank on the returns that came next."""

    def overview(self) -> Page:
        return clusters_overview(self)

    def page(self) -> Page:
        return clusters_page(self)

    def save(self, folder: str | PathLike[str], *, report: bool = True) -> None:
        """Write the files that the `clusters` command writes."""
        tables = {
            "scores": self.scores,
            "score_intervals": self.intervals,
            "scores_by_date": self.scores_by_date,
            "clusters": self.clusters,
            "history": self.history,
            "members": self.members,
            **self._label_files(),
        }
        if self.confusion is not None:
            tables |= {"cross_sector": self.cross_sector, "confusion": self.confusion.reset_index()}
        if len(self.spectral_step):
            tables["spectral_step"] = self.spectral_step
        with output_folder(folder, self.market, tables) as stage:
            if report:
                (stage / "report.html").write_text(self.page().html(), "utf-8")

    def _label_files(self) -> dict[str, pd.DataFrame]:
        files = {"labels": self.labels}
        for position, each in enumerate(self.series[1:], 2):
            engine = "" if each.engine == self.main.engine else each.engine[:80]
            name = re.sub(r"[^a-z0-9]+", "_", f"labels {engine} {each.lookback}".lower())
            files[f"{name}_{position}" if name in files else name] = each.labels
        return files
