"""The three charts of a cluster study in which a stock can be found: its network, heat map and dendrogram."""

import base64
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from clustertrader.clustering.graphs import graph_of, seeded_igraph
from clustertrader.reports import charts
from clustertrader.results.cluster_study import ClusterStudyResult

NEIGHBOURS = 4
MATRIX_STOCKS = 1_500
LEGIBLE_TICKERS = 45
TICKER_FONT = {"size": 9}


class StockMap(NamedTuple):
    chart: charts.Chart
    places: dict[str, list[float]]
    """Each ticker's x and y."""


def cluster_colours(numbers: pd.Series) -> list[str]:
    return [charts.COLOURS[(number - 1) % len(charts.COLOURS)] for number in numbers]


def _captions(study: ClusterStudyResult, tickers: pd.Index) -> pd.Series:
    """Hover text by ticker."""
    names = pd.Series("", tickers) if study.market.names is None else study.market.names[tickers]
    clusters = ", cluster " + study.members.set_index("ticker")["cluster"].astype(str)
    return (tickers.to_series() + " " + names).str.strip() + clusters.reindex(tickers, fill_value="")


def network(study: ClusterStudyResult) -> StockMap:
    shares, tickers = study.co_clustering.to_numpy(), study.co_clustering.index
    # Among equals, as within one date's cluster, a seeded draw picks the neighbours.
    ranked = np.argsort(np.random.default_rng(0).random(len(shares), "float32") * 1e-4 - shares, axis=1)
    nearest = ranked[:, :NEIGHBOURS]
    first, second = np.repeat(np.arange(len(shares)), nearest.shape[1]), nearest.ravel()
    linked = shares[first, second] > 0
    first, second = first[linked], second[linked]
    with seeded_igraph(0):
        graph = graph_of(len(shares), first, second)
        points = np.array(graph.layout_fruchterman_reingold(weights=shares[first, second].tolist()).coords).round(2)
    ends = np.stack([points[first], points[second], np.full_like(points[first], np.nan)], axis=1).reshape(-1, 2)
    traces = [charts.trace("", *ends.T, line={"width": 0.5, "color": "#c3cad3"}, showlegend=False, hoverinfo="skip")]
    sectors = pd.Series("All stocks", tickers) if study.market.sectors is None else study.market.sectors[tickers]
    captions, mode = _captions(study, tickers), "markers+text" if len(tickers) <= LEGIBLE_TICKERS else "markers"
    for colour, (sector, rows) in enumerate(sectors.groupby(sectors).indices.items()):
        marker = {"size": 8, "color": charts.COLOURS[colour % len(charts.COLOURS)]}
        dots = charts.trace(sector, points[rows, 0], points[rows, 1], captions.iloc[rows], mode=mode, marker=marker)
        traces.append(
            dots | {"text": charts.plain(tickers[rows]), "textposition": "top center", "textfont": TICKER_FONT}
        )
    bare = {"showticklabels": False, "showgrid": False, "zeroline": False}
    axes = "Layout position (no unit)", "Layout position (no unit)"
    chart = charts.chart("Co-clustering network, by sector", traces, *axes, height=640, xaxis=bare, yaxis=bare)
    return StockMap(chart, dict(zip(tickers, points.tolist(), strict=True)))


def correlation_map(study: ClusterStudyResult) -> StockMap:
    members = study.members[:: -(-len(study.members) // MATRIX_STOCKS)]
    scores, tickers = study.detail.scores[:, members.index], members["ticker"]
    percent = np.rint(100 * scores.T @ scores).astype("int8")  # a byte a cell keeps the page small
    packed = {"dtype": "i1", "bdata": base64.b64encode(percent).decode(), "shape": f"{len(percent)},{len(percent)}"}
    scale = {"zmin": -100, "zmax": 100, "colorscale": [[0, "#2166ac"], [0.5, "#ffffff"], [1, "#b2182b"]]}
    style = {"colorbar": {"ticksuffix": "%", "thickness": 12}, "hovertemplate": "%{y} and %{x}: %{z}%<extra></extra>"}
    cells = charts.trace("", tickers, tickers, type="heatmap", z=packed, **scale, **style)
    edges = np.append(0, members.groupby("cluster").size().cumsum()) - 0.5
    boxes = "".join(f"M{low},{low}L{high},{low}L{high},{high}L{low},{high}Z" for low, high in pairwise(edges))
    borders = [{"type": "path", "path": boxes, "line": {"width": 1, "color": "#1c2733"}}]
    axis = {"type": "category", "tickfont": TICKER_FONT, "showgrid": False}
    chart = charts.chart(
        "Correlations, ordered by cluster",
        [cells],
        "Stock",
        "Stock",
        height=760,
        xaxis=axis | {"tickangle": -90},
        yaxis=axis | {"autorange": "reversed"},
        shapes=borders,
    )
    return StockMap(chart._replace(least_width=720), {ticker: [n, n] for n, ticker in enumerate(tickers)})


def dendrogram(study: ClusterStudyResult) -> StockMap:
    from scipy.cluster import hierarchy

    tree = hierarchy.dendrogram(hierarchy.linkage(study.distances, "ward"), no_plot=True, distance_sort=True)
    x, y = (np.pad(tree[key], ((0, 0), (0, 1)), constant_values=np.nan).ravel() for key in ("icoord", "dcoord"))
    leaves = study.members.loc[tree["leaves"]]
    tickers, places = pd.Index(leaves["ticker"]), np.arange(len(leaves))
    marker = {"color": cluster_colours(leaves["cluster"])}
    traces = [
        charts.trace("", (x - 5) / 10, y, line={"width": 0.8, "color": "#566573"}, hoverinfo="skip"),
        charts.trace("", places, 0 * places, _captions(study, tickers), mode="markers", marker=marker),
    ]
    step = -(-len(places) // LEGIBLE_TICKERS)
    axis = {"tickvals": charts.plain(places[::step]), "ticktext": charts.plain(tickers[::step]), "tickangle": -90}
    axis |= {"tickfont": TICKER_FONT, "showgrid": False, "zeroline": False, "range": [-1, len(places)]}
    axes = "Stocks, coloured by cluster", "Ward distance"
    chart = charts.chart("Dendrogram", traces, *axes, height=460, showlegend=False, xaxis=axis)
    return StockMap(chart._replace(least_width=720), {ticker: [n, 0] for n, ticker in enumerate(tickers)})
