"""A cluster study's files."""

from os import PathLike

from clustertrader.reports.clusters_page import clusters_page
from clustertrader.reports.outputs import output_folder
from clustertrader.results.cluster_study import ClusterStudyResult


class ClusterStudy(ClusterStudyResult):
    """What an engine found, date by date."""

    def save(self, folder: str | PathLike[str], *, report: bool = True) -> None:
        """Write the files that the `clusters` command writes."""
        tables = {"labels": self.labels, "history": self.history, "members": self.members}
        for lookback, snapshots in list(self.snapshots.items())[1:]:
            tables[f"labels_{lookback.replace(' ', '_')}"] = self._labels(snapshots)
        if self.confusion is not None:
            tables |= {"cross_sector": self.cross_sector, "confusion": self.confusion.reset_index()}
        if len(self.spectral_step):
            tables["spectral_step"] = self.spectral_step
        with output_folder(folder, self.market, tables) as stage:
            if report:
                (stage / "report.html").write_text(clusters_page(self), "utf-8")
