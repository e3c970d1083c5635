"""report.html for the `clusters` command."""

import numpy as np
import pandas as pd

from clustertrader.clustering.correlation import eigenvalues, marchenko_pastur_band
from clustertrader.clustering.graphs import graph_of, seeded_igraph
from clustertrader.reports import charts
from clustertrader.reports.page import Page
from clustertrader.reports.tables import formatted
from clustertrader.results.cluster_study import BREAK_Z, ClusterStudyResult

NEIGHBOURS = 4
SHOWN_COMPONENTS = 30


def clusters_page(study: ClusterStudyResult) -> str:
    returns = "raw returns" if study.residuals == "raw" else f"{study.residuals} residuals"
    page = Page(study.title, f"On {returns}; look-back: {', '.join(study.snapshots)}", study.findings, study.notes)
    if len(study.main) > 1:
        _add_history(page, study)
    _add_network(page, study)
    _add_structure(page, study)
    _add_members(page, study)
    return page.html()


def _add_history(page: Page, study: ClusterStudyResult) -> None:
    history = study.history

    def by_lookback(column: str) -> pd.DataFrame:
        return history.pivot(index="date", columns="lookback", values=column)[list(study.snapshots)]

    names = {"intra": "Within clusters", "inter": "Between clusters"}
    names |= {"sector_intra": "Within sectors", "sector_inter": "Between sectors"}
    page.section("Over time", "Mean correlation within and between groups, each group or pair of groups counting once.")
    page.charts(
        *(
            charts.lines(
                f"Look-back of {lookback}",
                table.set_index("date").filter(names).rename(columns=names),
                "Date",
                "Correlation",
            )
            for lookback, table in history.groupby("lookback", sort=False)
        )
    )
    counts = [charts.lines("Number of clusters", by_lookback("clusters"), "Date", "Clusters")]
    if "threshold" in history:
        counts.append(
            charts.lines("Chosen threshold", by_lookback("threshold"), "Date", "Correlation needed for an edge")
        )
    page.charts(*counts)

    page.section(
        "Stability", f"Agreement with the month before. A z-score below {BREAK_Z:g} is flagged as a regime break."
    )
    scores, breaks = (
        charts.lines("Its z-score", by_lookback("ari_z"), "Date", "Standard deviations"),
        history[history["regime_break"]],
    )
    cross = {"symbol": "x", "size": 9, "color": "#b2182b"}
    scores.traces.append(charts.trace("Regime break", breaks["date"], breaks["ari_z"], mode="markers", marker=cross))
    page.charts(charts.lines("Month-to-month adjusted Rand index", by_lookback("ari"), "Date", "ARI"), scores)
    means = history.drop(columns=["date", "ari_z", "regime_break"]).groupby("lookback", sort=False).mean()
    page.table(formatted(means.loc[:, ~means.columns.str.startswith("leiden_")].reset_index()))
    if len(study.spectral_step):
        page.section(
            "What the spectral step added",
            "The gap is intra minus inter. The step is kept only where it widens the gap, and neighbouring windows "
            "overlap, so these t-tests overstate its significance.",
        )
        page.table(formatted(study.spectral_step, digits=4))


def _add_network(page: Page, study: ClusterStudyResult) -> None:
    shares, tickers = study.co_clustering.to_numpy(), study.co_clustering.index
    # Among equals, as within one date's cluster, a seeded draw picks the neighbours.
    nearest = np.argsort(np.random.default_rng(0).random(len(shares), "float32") * 1e-4 - shares, axis=1)[
        :, :NEIGHBOURS
    ]
    first, second = np.repeat(np.arange(len(shares)), nearest.shape[1]), nearest.ravel()
    linked = shares[first, second] > 0
    first, second = first[linked], second[linked]
    with seeded_igraph(0):
        layout = graph_of(len(shares), first, second).layout_fruchterman_reingold(
            weights=shares[first, second].tolist()
        )
    points = np.array(layout.coords)
    ends = (
        np.stack([points[first], points[second], np.full_like(points[first], np.nan)], axis=1).reshape(-1, 2).round(2)
    )
    traces = [charts.trace("", *ends.T, line={"width": 0.5, "color": "#c3cad3"}, showlegend=False, hoverinfo="skip")]
    market = study.market
    sectors = pd.Series("All stocks", tickers) if market.sectors is None else market.sectors[tickers]
    names = tickers if market.names is None else tickers + " " + market.names[tickers].to_numpy(object)
    for colour, (sector, rows) in enumerate(sectors.groupby(sectors).indices.items()):
        marker = {"size": 8, "color": charts.COLOURS[colour % len(charts.COLOURS)]}
        traces.append(
            charts.trace(sector, points[rows, 0], points[rows, 1], names[rows], mode="markers", marker=marker)
        )
    page.section(
        "Who clusters with whom", f"Each stock is joined to the {NEIGHBOURS} that most often share its cluster."
    )
    bare = {"showticklabels": False, "showgrid": False, "zeroline": False}
    axes = "Layout position (no unit)", "Layout position (no unit)"
    page.charts(charts.chart("Co-clustering network, by sector", traces, *axes, height=640, xaxis=bare, yaxis=bare))
    if len(study.cross_sector):
        page.section(
            "Stocks that keep other sectors' company",
            "The share of a stock's cluster mates that are from another sector.",
        )
        page.table(formatted(study.cross_sector.head(15), percent=["cross_sector_share", "most_connected_share"]))


def _add_structure(page: Page, study: ClusterStudyResult) -> None:
    scores, members = study.detail.scores, study.members
    page.section(
        f"Structure on {study.labels['date'].iloc[-1]:%Y-%m-%d}", "Eigenvalues above the band are more than noise."
    )
    ordered = scores[:, members.index]
    matrix = pd.DataFrame(ordered.T @ ordered, members["ticker"], members["ticker"])
    page.charts(charts.heatmap("Correlations, ordered by cluster", matrix, "Stock", "Stock", height=680))

    values = eigenvalues(scores)
    values = values[values > 1e-9]
    low, high = marchenko_pastur_band(*scores.shape)
    ranks = np.arange(1, len(values) + 1)
    band = [
        charts.trace(f"Marchenko-Pastur {name}", ranks[[0, -1]], [edge, edge], line={"dash": "dash"})
        for name, edge in (("upper edge", high), ("lower edge", low))
    ]
    spectrum = [charts.trace("Eigenvalue", ranks, values, mode="markers"), *band]
    scree = pd.DataFrame({"Variance": values / values.sum()}, ranks)[:SHOWN_COMPONENTS]
    page.charts(
        charts.chart("Eigenvalues against noise", spectrum, "Rank", "Eigenvalue (log scale)", yaxis={"type": "log"}),
        charts.bars("Scree plot", scree, "Principal component", "Share of variance", ".0%"),
    )
    page.charts(_dendrogram(study))


def _dendrogram(study: ClusterStudyResult) -> charts.Chart:
    from scipy.cluster.hierarchy import dendrogram, linkage

    tree = dendrogram(linkage(study.distances, "ward"), no_plot=True, distance_sort=True)
    x, y = (np.pad(tree[key], ((0, 0), (0, 1)), constant_values=np.nan).ravel() for key in ("icoord", "dcoord"))
    leaves = study.members.loc[tree["leaves"]]
    colours = [charts.COLOURS[(cluster - 1) % len(charts.COLOURS)] for cluster in leaves["cluster"]]
    text = leaves["ticker"] + ", cluster " + leaves["cluster"].astype(str)
    traces = [
        charts.trace("", x, y, line={"width": 0.8, "color": "#566573"}, hoverinfo="skip"),
        charts.trace(
            "", 5 + 10 * np.arange(len(leaves)), np.zeros(len(leaves)), text, mode="markers", marker={"color": colours}
        ),
    ]
    axes = "Stocks, coloured by cluster", "Ward distance"
    return charts.chart("Dendrogram", traces, *axes, height=420, showlegend=False, xaxis={"showticklabels": False})


def _add_members(page: Page, study: ClusterStudyResult) -> None:
    members = study.members
    page.section("The clusters", "A silhouette near 1 sits well inside its cluster; one below 0 is nearer another.")
    colours = [charts.COLOURS[(cluster - 1) % len(charts.COLOURS)] for cluster in members["cluster"]]
    bars = charts.trace(
        "", np.arange(len(members)), members["silhouette"], members["ticker"], type="bar", marker={"color": colours}
    )
    clusters = members.groupby("cluster")
    page.charts(
        charts.chart("Silhouettes", [bars], "Stocks, by cluster", "Silhouette", bargap=0),
        charts.bars("Cluster sizes", clusters.size().to_frame("Stocks"), "Cluster", "Stocks"),
    )
    if study.confusion is not None:
        page.charts(
            charts.heatmap("Clusters against sectors", study.confusion, "Sector", "Cluster", signed=False, height=560)
        )
    called = members["ticker"]
    if "name" in members:
        called = called.where(members["name"] == "", members["name"] + " (" + called + ")")
    table = {"Stocks": clusters.size(), "Silhouette": clusters["silhouette"].mean()}
    table["Members"] = called.groupby(members["cluster"]).agg(", ".join)
    page.table(formatted(pd.DataFrame(table).rename_axis("Cluster").reset_index(), digits=2))
