"""A result's labels and explanations, against the prices and the weights."""

import pandas as pd
import pytest

import clustertrader as ct


@pytest.fixture(scope="module")
def result(small):
    return ct.backtest("statarb:engine=sectors,window=20", small, max_weight=0.03)


def test_a_stock_is_explained_by_hand(result, small):
    date = result.weights.index[30]
    ticker = result.weights.loc[date].idxmax()
    sums = small.close.pct_change(fill_method=None).loc[:date][-20:].sum()[result.labels.loc[date].notna()]
    leads = sums - sums.groupby(small.sectors).transform("mean")
    own = leads[small.sectors[leads.index] == small.sectors[ticker]]
    found = result.explain(ticker, date)

    assert found.mates == own.index.drop(ticker).tolist()
    assert found.cluster == result.labels.loc[date, ticker]
    assert found.cluster_name.startswith(small.sectors[ticker])
    assert found.score == pytest.approx(leads[ticker])
    assert (found.rank, found.scored) == ((leads >= leads[ticker]).sum(), len(leads))
    assert found.rank_in_cluster == (own >= own[ticker]).sum()
    unlimited = ct.backtest("statarb:engine=sectors,window=20", small).weights.loc[date, ticker]
    assert found.weights == {"signal": unlimited, "weight limits": result.weights.loc[date, ticker]}
    assert found.weight < unlimited
    assert all(word in str(found) for word in (ticker, found.mates[0], "long", f"{date:%Y-%m-%d}"))


def test_a_date_between_decisions_gets_the_one_before_and_no_later_price_matters(small):
    spec, date = "dynmsa-bottom:size=10,lookback_months=3", "2000-09-16"
    whole, cut = ct.backtest(spec, small), ct.backtest(spec, small, end="2000-09-20")
    found, early = whole.explain("SYN0003", date), cut.explain("SYN0003", date)
    assert found.date == pd.Timestamp("2000-08-31")
    assert (found.cluster, found.mates, found.score) == (early.cluster, early.mates, early.score)


def test_clusters_keep_their_numbers_and_are_saved(result, small, tmp_path):
    assert (result.labels.nunique() <= 1).all()
    assert result.labels.shape == result.weights.shape
    result.save(tmp_path, report=False)
    assert pd.read_parquet(tmp_path / "labels.parquet").equals(result.labels)
    assert pd.read_csv(tmp_path / "cluster_names.csv", index_col=0)["name"].to_dict() == result.cluster_names.to_dict()


def test_a_strategy_without_clusters_and_a_stock_without_prices(small):
    result = ct.backtest("equal-weight", small)
    assert result.labels is None
    found = result.explain(small.close.iloc[-20:].count().idxmin())
    assert (found.eligible, found.cluster, found.score, found.weights) == (False, None, None, {"signal": 0})
    assert "not eligible" in str(found)


@pytest.mark.parametrize(
    ("ticker", "date", "message"),
    [("syn0001", None, "nearest: SYN0001"), ("SYN0001", "1999-01-01", "outside"), ("SYN0001", "2030-01-01", "outside")],
)
def test_bad_questions_are_refused(ticker, date, message, result):
    with pytest.raises(ct.InputError, match=message):
        result.explain(ticker, date)


def test_the_weights_command_explains(cli, files, small, tmp_path):
    printed = cli("weights", "statarb:engine=sectors", *files, "--explain", "SYN0001", "--to", "today.csv")
    mates = small.sectors.index[small.sectors == small.sectors["SYN0001"]]
    assert f"with {mates[1]}" in printed
    assert all(word in printed for word in ("Cluster", "Score"))
    assert list(pd.read_csv(tmp_path / "today.csv")) == ["ticker", "weight"]
