"""report.html for the `clusters` command."""

import numpy as np
import pandas as pd

from clustertrader.clustering.correlation import eigenvalues, marchenko_pastur_band
from clustertrader.clustering.scores import HORIZON
from clustertrader.reports import charts, stock_maps
from clustertrader.reports.cluster_timeline import add_timeline
from clustertrader.reports.page import Page
from clustertrader.reports.tables import formatted
from clustertrader.results.cluster_study import ClusterStudyResult

SHOWN_COMPONENTS = 30
SHOWN_CLUSTERS = 60


def _scores_table(study: ClusterStudyResult) -> pd.DataFrame:
    """The ranking as text, each figure with its 95% interval."""
    intervals = study.intervals.set_index(["measure", "engine"])
    names = study.scores["engine"]
    inputs = {each.name: f"{each.lookback}, {each.residuals}" for each in study.series}
    table = pd.DataFrame({"Engine": names})
    for measure, style in {"next_correlation": "z.3f", "lead_over_sectors": "+z.3f", "stability": "z.2f"}.items():
        if measure in intervals.index:
            cells = {
                name: f"{mean:{style}}" + (f" ± {high - mean:{style[-3:]}}" if np.isfinite(high) else "")
                for name, (mean, _, high) in intervals.loc[measure].dropna(subset="estimate").iterrows()
            }
            table[measure.replace("_", " ").capitalize()] = names.map(cells)
    return formatted(table.assign(clusters=study.scores["clusters"], fitted_on=names.map(inputs)), digits=1)


def clusters_overview(study: ClusterStudyResult) -> Page:
    main = study.main
    returns = "raw returns" if main.residuals == "raw" else f"{main.residuals} residuals"
    dates = " to ".join(main.dates[[0, -1]].unique().strftime("%Y-%m-%d"))
    page = Page(
        study.title, f"{main.engine} on {returns}, {dates}; look-back: {main.lookback}", study.findings, study.notes
    )
    if study.scoreboard.scored_dates:
        page.section(
            "Do the clusters last?",
            "Higher is better, and ± gives the 95% interval. Next correlation tends to rise with the number of "
            "clusters, up to a point, so read the two together. Stability is agreement with the month before.",
        )
        page.table(_scores_table(study), sortable=False)
    return page


def clusters_page(study: ClusterStudyResult) -> Page:
    page = clusters_overview(study)
    if study.scoreboard.scored_dates > 1:
        scores = study.scores_by_date.pivot(index="date", columns="engine", values="next_correlation")
        title = f"Next correlation, over the {HORIZON} sessions after each date"
        page.charts(charts.lines(title, scores[study.scores["engine"]].dropna(how="all"), "Date", "Correlation"))
    _add_members(page, study)
    _add_maps(page, study)
    _add_clusters(page, study)
    if len(study.cross_sector):
        _add_cross_sector(page, study)
    if len(study.main.snapshots) > 1:
        add_timeline(page, study)
    _add_spectrum(page, study)
    return page


def _add_members(page: Page, study: ClusterStudyResult) -> None:
    page.section(
        f"Members on {study.main.dates[-1]:%Y-%m-%d}",
        f"By {study.main.name}. A cluster keeps its number from month to month, and is named after its sectors and the "
        "members that correlate most with their mates, the market taken out.",
    )
    order = ["ticker", "name", "cluster", "cluster_name", "sector", "mate_correlation", "since"]
    members = study.members.filter(order).rename(columns={"name": "company", "since": "in it since"})
    page.table(formatted(members.loc[:, members.ne("").any()], digits=2))


def _add_maps(page: Page, study: ClusterStudyResult) -> None:
    maps = {
        "network": stock_maps.network(study),
        "matrix": stock_maps.correlation_map(study),
        "tree": stock_maps.dendrogram(study),
    }
    names, clusters = study.market.names, study.members.set_index("ticker")["cluster"].to_dict()
    stocks = [
        {"ticker": ticker, "label": charts.plain(ticker), "name": "" if names is None else names[ticker]}
        | {"cluster": clusters.get(ticker)}
        | {key: each.places.get(ticker) for key, each in maps.items()}
        for ticker in [*clusters, *(ticker for ticker in study.co_clustering.index if ticker not in clusters)]
    ]
    page.section("Who clusters with whom", "Search, or click a dot, to light a stock and its mates. Zoom for tickers.")
    page.widget(
        "stock_search.html",
        {
            "stocks": stocks,
            "names": study.clusters.query("stocks > 0").set_index("cluster")["name"].to_dict(),
            "titles": {key: each.chart.title for key, each in maps.items()},
            "date": f"{study.main.dates[-1]:%Y-%m-%d}",
            "legible": stock_maps.LEGIBLE_TICKERS,
        },
    )
    shown = len(maps["matrix"].places)
    sample = f" It shows an even sample of {shown:,} stocks." if shown < len(clusters) else ""
    explanations = (
        f"Each stock is joined to the {stock_maps.NEIGHBOURS} that most often share its cluster, over all dates.",
        f"On the last date. Each box on the diagonal is a cluster.{sample}",
        "Ward's tree of the last date's stocks. Its branches need not be the engine's clusters.",
    )
    for each, explanation in zip(maps.values(), explanations, strict=True):
        page.charts(each.chart)
        page.text(explanation)


def _add_clusters(page: Page, study: ClusterStudyResult) -> None:
    members = study.members.sort_values(["cluster", "silhouette"], ascending=[True, False])
    page.section("The clusters", "A silhouette near 1 sits well inside its cluster; one below 0 is nearer another.")
    table = study.clusters.query("stocks > 0").set_index("cluster").drop(columns="last_date")
    table = table.join(members.groupby("cluster")[["mate_correlation", "silhouette"]].mean())
    page.table(formatted(table.reset_index(), digits=2))
    captions = members["ticker"] + ", cluster " + members["cluster"].astype(str)
    marker = {"color": stock_maps.cluster_colours(members["cluster"]), "line": {"width": 0}}
    bars = charts.trace("", np.arange(len(members)), members["silhouette"], captions, type="bar", marker=marker)
    sizes = charts.bars("Cluster sizes", table[["stocks"]], "Cluster", "Stocks")
    sizes.traces[0] |= {"hovertext": charts.plain(table["name"])}
    sizes.traces[0] |= {"marker": {"color": stock_maps.cluster_colours(table.index.to_series())}}
    page.charts(charts.chart("Silhouettes", [bars], "Stocks, by cluster", "Silhouette", bargap=0), sizes)
    if (confusion := study.confusion) is not None:
        largest = confusion.loc[confusion.sum(axis=1).nlargest(SHOWN_CLUSTERS).index].sort_index()
        title = "Clusters against sectors" + (f": the {len(largest)} largest" if len(largest) < len(confusion) else "")
        page.charts(charts.heatmap(title, largest, "Sector", "Cluster", signed=False, height=260 + 14 * len(largest)))


def _add_cross_sector(page: Page, study: ClusterStudyResult) -> None:
    table = study.cross_sector.sort_values(["share_by_date", "dates"], ascending=False).query("share_by_date > 0")
    heading = "Stocks that keep other sectors' company"
    if not len(table):
        page.section(heading, "No stock ever shared a cluster with one from another sector.")
        return
    page.section(
        heading,
        "The share of a stock's mates that are from other sectors, each date counting once. The DynMSA paper pools "
        "the mates of all dates instead, so a few months of giant clusters can decide its figure.",
    )
    names = {"share_by_date": "share, by date", "cross_sector_share": "share, pooled (paper)", "name": "company"}
    order = ["ticker", *names, "sector", "usual_other_sector", "dates_with_other_sectors", "dates"]
    table = table[order].rename(columns=names)
    page.table(formatted(table.loc[:, table.ne("").any()], percent=names.values()))


def _add_spectrum(page: Page, study: ClusterStudyResult) -> None:
    scores = study.detail.scores
    page.section("Signal and noise", "On the last date. Eigenvalues above the band are more than noise.")
    values = eigenvalues(scores)
    values = values[values > 1e-9]
    low, high = marchenko_pastur_band(*scores.shape)
    ranks = np.arange(1, len(values) + 1)
    band = [
        charts.trace(f"Marchenko-Pastur {name}", [1, len(values)], [edge, edge], line={"dash": "dash"})
        for name, edge in (("upper edge", high), ("lower edge", low))
    ]
    spectrum = [charts.trace("Eigenvalue", ranks, values, mode="markers"), *band]
    scree = pd.DataFrame({"Variance": values / values.sum()}, ranks)[:SHOWN_COMPONENTS]
    page.charts(
        charts.chart("Eigenvalues against noise", spectrum, "Rank", "Eigenvalue (log scale)", yaxis={"type": "log"}),
        charts.bars("Scree plot", scree, "Principal component", "Share of variance", "%"),
    )
