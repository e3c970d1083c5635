"""The numbers of `clusters`, against plain recalculations."""

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import DBSCAN, KMeans
from sklearn.metrics import adjusted_rand_score as ari

import clustertrader as ct
from clustertrader.clustering.correlation import standardise
from clustertrader.clustering.quality import intra_inter, pair_intra_inter
from clustertrader.results.cluster_mates import co_clustering, cross_sector_by_date, pooled_cross_sector
from clustertrader.results.inference import mean_interval
from tests.toys import planted


def planted_market(days=620, noise_only=False):
    """Four true clusters, and sectors that have nothing to do with them."""
    returns, truth = planted((12, 10, 8, 6), days, market=1)
    if noise_only:
        returns = np.random.default_rng(0).normal(0, 0.01, returns.shape)
    tickers = [f"T{number:02}" for number in range(len(truth))]
    close = pd.DataFrame(100 * (1 + returns).cumprod(axis=0), pd.bdate_range("2020-01-01", periods=days), tickers)
    return ct.Market(close, sectors=pd.Series(list("ABC") * 12, tickers))


@pytest.fixture(scope="module")
def study():
    return ct.clusters(["pca-ward:k=2", "peers:k=4"], planted_market(), jobs=1)


def plain_next_correlation(close, date, labels):
    returns = close[date:][:64].pct_change()[1:]
    market = returns.mean(axis=1)
    residuals = returns.apply(lambda stock: stock - np.polyval(np.polyfit(market, stock, 1), market))
    residuals /= residuals.std()
    mates = {ticker: labels.index[labels == label].drop(ticker) for ticker, label in labels.items()}
    return np.mean([residuals[ticker].corr(residuals[others].sum(axis=1)) for ticker, others in mates.items()])


def test_scores_are_those_of_the_next_63_sessions(study):
    labels = study.labels.pivot(index="date", columns="ticker", values="cluster")
    scores, close = study.scores_by_date.set_index(["engine", "date"]), study.market.close
    before, date = labels.index[4:6]

    for name, partition in (("pca-ward:k=2", labels.loc[date]), ("sectors", study.market.sectors)):
        assert scores.at[(name, date), "next_correlation"] == pytest.approx(
            plain_next_correlation(close, date, partition)
        )
    assert scores.at[("pca-ward:k=2", date), "stability"] == pytest.approx(ari(labels.loc[before], labels.loc[date]))
    scored = scores.loc["sectors", "next_correlation"].notna()
    assert scored.tolist() == [len(close[date:]) > 63 for date in scored.index]


def test_the_true_clusters_rank_first_and_the_headline_says_so(study):
    scores = study.scores.set_index("engine")
    assert list(scores) == ["next_correlation", "stability", "clusters"]
    assert list(scores.index[:2]) == ["peers:k=4", "pca-ward:k=2"]
    assert scores.loc[["peers:k=4", "random", "sectors"], "clusters"].tolist() == [4, 4, 3]
    assert abs(scores.loc["random", "stability"]) < 0.05
    assert f"peers:k=4, the best of 2, scores a next correlation of {scores.iloc[0, 0]:.3f}" in study.findings[0]
    assert "peers:k=4 beats sectors" in study.findings[1]


def test_clusters_of_noise_look_good_in_sample_and_beat_nothing():
    noise = ct.clusters("pca-ward:k=6", planted_market(900, noise_only=True), lookback_months=3, jobs=1)
    assert (noise.history["pair_intra"] > noise.history["sector_pair_intra"]).all()
    assert "cannot be told from sectors" in noise.findings[1]


def test_intervals_cover_the_mean_of_overlapping_scores():
    shocks = np.random.default_rng(0).normal(size=(1000, 62))
    for months in (14, 60):
        series = (shocks[:, 2:] + shocks[:, 1:-1] + shocks[:, :-2])[:, :months]
        assert 0.92 < np.mean([low < 0 < high for _, low, high in map(mean_interval, series)]) < 0.97
    assert np.isnan(mean_interval(shocks[0, :11]).low)


def test_each_engine_gets_its_own_look_back_and_all_are_scored_on_the_same_dates():
    market, seen = planted_market(), []

    class Watched(ct.clustering.Peers):
        def cluster(self, sample, seed):
            seen.append(len(sample.returns))
            return super().cluster(sample, seed)

    study = ct.clusters([Watched(), "sponge", "dynmsa:lookback_months=6,residuals=capm"], market, jobs=1)

    assert seen == [min(market.dates.get_loc(date), 504) for date in study.main.dates]
    assert 252 <= seen[0] < 275
    assert [(each.lookback, each.residuals) for each in study.series[1:]] == [
        ("60 sessions", "capm"),
        ("6 months", "capm"),
    ]
    assert set(study.scores_by_date.groupby("engine").size()) == {len(seen)}


def test_a_cluster_has_one_number_and_name_in_every_table(small):
    study = ct.clusters("peers:size=5", small, lookback_months=3, jobs=1)
    labels = study.labels.pivot(index="date", columns="ticker", values="cluster")
    members, clusters = study.members.set_index("ticker"), study.clusters.set_index("cluster")

    assert members["cluster"].to_dict() == labels.iloc[-1].dropna().to_dict()
    assert study.confusion.sum(axis=1).to_dict() == clusters["stocks"][clusters["stocks"] > 0].to_dict()
    assert (labels.diff() == 0).sum().sum() > 0.6 * labels[1:].count().sum()
    for ticker, row in members.iterrows():
        assert set(labels.loc[row["since"] :, ticker]) == {row["cluster"]}
        assert labels[ticker].shift()[row["since"]] != row["cluster"]
    for ticker, row in members.drop_duplicates("cluster").iterrows():
        assert clusters.at[row["cluster"], "name"].partition(": ")[2].startswith(ticker)


def test_a_few_close_pairs_do_not_raise_the_figure_over_pairs():
    returns = np.random.default_rng(0).normal(size=(200, 40))
    returns[:, 1] = returns[:, 0]
    labels, matrix = np.array([7, 7] + [3] * 38), np.corrcoef(returns.T)
    together = labels[:, None] == labels

    expected = matrix[together & ~np.eye(40, dtype=bool)].mean(), matrix[~together].mean()
    assert pair_intra_inter(standardise(returns), labels) == pytest.approx(expected)
    assert expected[0] < 0.05 < 0.45 < intra_inter(standardise(returns), labels)[0]


def test_one_month_of_a_giant_cluster_counts_as_one_month():
    sectors = pd.Series(["Media"] * 2 + ["Oil"] * 18)
    grid = np.array([[0, 0] + [1] * 18] * 3 + [[0] * 20, [-1] + [0] * 19])

    by_date = cross_sector_by_date(grid, sectors).iloc[0]
    pooled = pooled_cross_sector(co_clustering(grid, sectors.index), sectors).iloc[0]

    assert by_date.tolist() == [pytest.approx(18 / 19 / 4), "Oil", 1, 4]
    assert pooled["cross_sector_share"] == pytest.approx(18 / 22)
    assert cross_sector_by_date(grid, sectors.replace("Oil", "Unknown"))["share_by_date"].max() == 0


def test_a_range_without_a_month_end_is_clustered_on_its_last_date(small):
    study = ct.clusters("dynmsa", small, lookback_months=6, start="2000-11-06", end="2000-11-17")
    assert set(study.labels["date"]) == {pd.Timestamp("2000-11-17")}
    assert "no out-of-sample score" in study.findings[0]
    with pytest.raises(ct.InputError, match="no prices from"):
        ct.clusters("dynmsa", small, start="2030-01-01")


def test_any_clusterer_can_be_studied_and_namesakes_stay_apart(small):
    engines = [KMeans(3), KMeans(3), "random", "sectors", DBSCAN(eps=0.01)]
    study = ct.clusters(engines, small, lookback_months=9, jobs=1)
    expected = ["KMeans:n_clusters=3", "KMeans:n_clusters=3 (2)", "random", "random (same sizes)", "sectors"]
    assert sorted(study.scores["engine"]) == ["DBSCAN:eps=0.01", *expected]
    assert study.scores.set_index("engine").at["DBSCAN:eps=0.01", "next_correlation"] == 0
    with pytest.raises(ct.InputError, match="without any cluster"):
        ct.clusters(engines[-1], small)


def test_the_command_ranks_several_engines(cli, files):
    printed = cli("clusters", "sponge:k=4", "pca-ward:k=4", *files, "--lookback-months", "6", "--no-report")
    scores = pd.read_csv("results/scores.csv")

    assert list(scores) == ["engine", "next_correlation", "stability", "clusters"]
    assert set(scores["engine"]) == {"sponge:k=4", "pca-ward:k=4", "sectors", "random"}
    assert scores["next_correlation"].is_monotonic_decreasing
    assert "any lead here may be luck" in printed
    assert pd.read_csv("results/labels_pca_ward_k_4_6_months.csv")["date"].nunique() == 7
