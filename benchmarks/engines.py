"""DynMSA beside a plain leidenalg loop, dense graphs beside igraph alone, and `spectral` beside scikit-learn.

With the argument `crowded`, it checks DynMSA's shortcut instead, which takes some minutes.
"""

import sys
from functools import partial
from unittest.mock import patch

import igraph
import leidenalg
import numpy as np
import pandas as pd
from common import real_market, show, timed
from sklearn.cluster import SpectralClustering
from sklearn.metrics import adjusted_rand_score

import clustertrader as ct
from clustertrader.clustering import make_engine
from clustertrader.clustering.correlation import standardise
from clustertrader.clustering.dense_leiden import DENSE_EDGES
from clustertrader.clustering.fitting import map_windows
from clustertrader.clustering.job import ClusterJob
from clustertrader.clustering.quality import separation
from clustertrader.parallel import Workers

YEAR = ct.Lookback(months=12)


def plain_month(window, seed):
    values, vectors = np.linalg.eigh(window.returns.corr())
    root = np.sqrt(len(values) / len(window.returns))
    noise = (values >= (1 - root) ** 2) & (values <= (1 + root) ** 2)
    cleaned = vectors * np.where(noise, values[noise].mean(), values) @ vectors.T
    partitions = []
    for threshold in np.arange(20) / 20:
        graph = igraph.Graph(len(values), np.argwhere(np.triu(cleaned > threshold, 1)).tolist())
        start = window.sector_codes.tolist()
        found = leidenalg.find_partition(
            graph, leidenalg.ModularityVertexPartition, initial_membership=start, seed=seed
        )
        partitions.append(np.array(found.membership))
    scores = standardise(window.return_values)
    return max(partitions, key=lambda labels: separation(scores, labels))


def month_ends(market, lookback):
    return [row for row in range(len(market.days)) if market.ends_month(row) and lookback.rows(market, row) is not None]


def dynmsa():
    whole = real_market("sp500")
    market = ct.Market(whole.close["2017-06-30":].dropna(axis=1).drop(columns="AMCR"), sectors=whole.sectors)
    rows = month_ends(market, YEAR)
    windows = [ct.Window(market, row, YEAR) for row in rows[::15]]  # the plain loop takes seconds a month
    cluster_job = ClusterJob(ct.clustering.DynMSA(), YEAR)

    seconds, ours = timed(lambda: [cluster_job(window, [0])[0] for window in windows], 2)
    plain_seconds, plain = timed(lambda: [plain_month(window, 0) for window in windows])

    all_cores = timed(lambda: map_windows(partial(cluster_job, seeds=[0]), market, rows, YEAR, YEAR, Workers()))[0]
    scale = len(rows) / len(windows)

    title = f"DynMSA, {len(rows)} months x 20 thresholds x {len(market.tickers)} stocks"
    scaled = {"ours, one core, scaled up": seconds * scale, "plain leidenalg, scaled up": plain_seconds * scale}
    show(title, {"ours": all_cores} | scaled)
    rivals = {"ours": ours, "plain, another seed": [plain_month(window, 1) for window in windows], "plain": plain}
    for name, partitions in rivals.items():
        gaps = [separation(standardise(w.return_values), labels) for w, labels in zip(windows, partitions, strict=True)]
        agreement = np.mean(list(map(adjusted_rand_score, partitions, plain)))
        print(f"{name}: objective {np.mean(gaps):.4f}, ARI with plain {agreement:.3f}")


def crowded_graphs():
    """How often passing over unpromising crowded graphs changes DynMSA's clusters, on every month of real panels."""
    for name in ("sp500", "delisted", "nikkei225", "india", "us-wide"):
        market = real_market(name)
        for lookback in (ct.Lookback(months=3), YEAR):
            job = ClusterJob(ct.clustering.DynMSA(spectral_step=False), lookback)
            windows = [ct.Window(market, row, lookback) for row in month_ends(market, lookback)]
            ours = [job(window, [0])[0] for window in windows]
            with patch("clustertrader.clustering.dynmsa.CROWDED_EDGES", np.inf):
                changed = sum(
                    (job(window, [0])[0] != labels).any() for window, labels in zip(windows, ours, strict=True)
                )
            print(
                f"{name}, {lookback}: {changed} of {len(windows)} months differ from Leiden on all graphs", flush=True
            )


def dense_route(engine, residuals):
    """The route for dense graphs beside igraph alone: on a wide market, and forced onto real prices."""
    cluster_job = ClusterJob(make_engine(engine), YEAR, residuals)
    wide, real = ct.synthetic_market(2000, 3), real_market("sp500")
    for market, dense_edges, step in ((wide, DENSE_EDGES, 300), (real, 20_000, 500)):
        windows = [ct.Window(market, row, YEAR) for row in range(300, len(market.days), step)]

        def labels(edges, seed, windows=windows):
            with patch(f"clustertrader.clustering.{engine}.DENSE_EDGES", edges):
                return [cluster_job(window, [seed])[seed] for window in windows]

        seconds, ours = timed(partial(labels, dense_edges, 0))
        plain_seconds, plain = timed(partial(labels, np.inf, 0))
        show(f"{engine}, {len(windows)} dates of {market}", {"ours": seconds, "igraph alone": plain_seconds})
        for name, partitions in {"ours": ours, "igraph alone, another seed": labels(np.inf, 1)}.items():
            print(f"{name}: ARI with igraph alone {np.mean(list(map(adjusted_rand_score, partitions, plain))):.3f}")


def spectral(stocks, k=10):
    random = np.random.default_rng(0)
    truth = random.integers(k, size=stocks)
    returns = pd.DataFrame(random.normal(size=(60, k))[:, truth] + random.normal(size=(60, stocks)))
    matrix = returns.corr().abs().to_numpy()
    runs = {
        "ours, from returns": timed(lambda: ct.clustering.Spectral(k=k).fit(returns), 7),
        "ours, 10 starts": timed(lambda: ct.clustering.Spectral(k=k, n_init=10).fit(returns), 7),
        "scikit-learn, from the matrix": timed(lambda: SpectralClustering(k, affinity="precomputed").fit(matrix), 7),
    }
    show(f"spectral, {stocks} stocks", {name: seconds for name, (seconds, _) in runs.items()})
    print("ARI with planted:", [round(adjusted_rand_score(truth, model.labels_), 3) for _, model in runs.values()])


if __name__ == "__main__" and sys.argv[1:] == ["crowded"]:
    crowded_graphs()
elif __name__ == "__main__":
    spectral(500)
    spectral(2000)
    dynmsa()
    dense_route("dynmsa", "raw")
    dense_route("leiden", "capm")
