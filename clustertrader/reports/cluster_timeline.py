"""The part of a cluster study's page that runs over time."""

import numpy as np
import pandas as pd

from clustertrader.reports import charts
from clustertrader.reports.page import Page
from clustertrader.reports.tables import formatted
from clustertrader.results.cluster_series import BREAK_Z
from clustertrader.results.cluster_study import ClusterStudyResult

SHOWN_CLUSTERS = 40
CORRELATIONS = {
    "pair_intra": "Within clusters",
    "pair_inter": "Across clusters",
    "sector_pair_intra": "Within sectors",
    "sector_pair_inter": "Across sectors",
}
MEANS = {
    "stocks": "Stocks",
    "clusters": "Clusters",
    **CORRELATIONS,
    "intra": "Within clusters (paper)",
    "inter": "Across clusters (paper)",
    "sector_intra": "Within sectors (paper)",
    "sector_inter": "Across sectors (paper)",
    "sector_ari": "Adjusted Rand index with sectors",
    "sector_purity": "Purity against sectors",
    "threshold": "Threshold",
}


def add_timeline(page: Page, study: ClusterStudyResult) -> None:
    figures = {each.name: each.figures.set_index("date") for each in study.series}

    def by_engine(column: str) -> pd.DataFrame:
        return pd.DataFrame({name: table[column] for name, table in figures.items() if column in table})

    page.section(
        "Over time",
        f"The adjusted Rand index (ARI) is 1 where nothing changed. A z-score below {BREAK_Z:g} is a regime break.",
    )
    page.charts(_lives(study))
    agreement = charts.lines("Agreement with the month before", by_engine("ari"), "Date", "ARI")
    breaks = study.history[study.history["regime_break"]]
    if len(breaks):
        cross = {"symbol": "x", "size": 9, "color": "#b2182b"}
        agreement.traces.append(
            charts.trace("Regime break", breaks["date"], breaks["ari"], mode="markers", marker=cross)
        )
    page.charts(agreement, charts.lines("Number of clusters", by_engine("clusters"), "Date", "Clusters"))
    if "threshold" in study.history:
        page.charts(charts.lines("Chosen threshold", by_engine("threshold"), "Date", "Correlation needed for an edge"))

    page.section(
        "In sample",
        "Mean correlations over pairs of stocks, on the returns that the clusters were fitted to, so some lead over "
        "sectors is expected. The DynMSA paper's figures count each group once, which flatters many tiny clusters.",
    )
    page.charts(
        *(
            charts.lines(f"In sample: {name}", table.filter(CORRELATIONS).rename(columns=MEANS), "Date", "Correlation")
            for name, table in figures.items()
        )
    )
    means = pd.DataFrame({name: table.reindex(columns=list(MEANS)).mean() for name, table in figures.items()})
    text = means.dropna(how="all").map("{:z.3f}".format, na_action="ignore")
    text.iloc[:2] = means.iloc[:2].map("{:,.1f}".format)
    text = text.rename(index=MEANS).rename_axis("Mean over dates").reset_index()
    page.table(text.fillna("").astype(str), sortable=False)
    if len(study.spectral_step):
        _add_spectral_step(page, study.spectral_step)


def _lives(study: ClusterStudyResult) -> charts.Chart:
    """The size of the longest-lived clusters on each date."""
    clusters = study.clusters.nlargest(SHOWN_CLUSTERS, "dates").sort_values("cluster")
    sizes = np.array([(study.main.grid == number - 1).sum(axis=1) for number in clusters["cluster"]])
    names = clusters["cluster"].astype(str) + ". " + clusters["name"]
    style = {"colorscale": [[0, "#deebf7"], [1, "#08306b"]], "colorbar": {"thickness": 12}, "ygap": 2}
    style |= {"hovertemplate": "%{y}<br>%{x|%Y-%m-%d}: %{z} stocks<extra></extra>", "hoverongaps": False}
    cells = charts.trace("", study.main.dates, names, type="heatmap", z=charts.plain(np.where(sizes, sizes, np.nan)))
    title = "Stocks in each cluster"
    if len(clusters) < len(study.clusters):
        title += f": the {len(clusters)} longest-lived"
    rows = {"type": "category", "autorange": "reversed", "dtick": 1, "tickfont": {"size": 10}, "showgrid": False}
    chart = charts.chart(title, [cells | style], "Date", "Cluster", height=150 + 16 * len(clusters), yaxis=rows)
    return chart._replace(least_width=400 + 5 * int(names.str.len().max()))


def _add_spectral_step(page: Page, table: pd.DataFrame) -> None:
    heading, changed = "What DynMSA's spectral step added", table["improved"] > 0
    if changed.any():
        page.section(
            heading,
            "The gap is the paper's intra minus inter. The step is kept only where it widens the gap, and neighbouring "
            "windows overlap, so these t-tests overstate its significance.",
        )
        page.table(formatted(table[changed], digits=4))
    else:
        page.section(heading)
    for idle in table[~changed].drop_duplicates(["engine", "lookback"]).itertuples():
        page.text(f"For {idle.engine} over {idle.lookback}, it changed nothing on any of the {idle.dates} dates.")
