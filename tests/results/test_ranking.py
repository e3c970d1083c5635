"""The order of a comparison's and a sweep's runs, and what each is judged against."""

import pandas as pd
import pytest

import clustertrader as ct
from clustertrader.reports.tables import summary_table
from clustertrader.results.ranking import ranks


def test_bankrupt_runs_come_last_and_ties_keep_their_order():
    assert ranks(pd.Series([0.5, 9, 0.5, 1]), pd.Series([False, True, False, False])).tolist() == [2, 4, 3, 1]


def test_each_spec_is_shown_beside_the_benchmark_that_it_is_judged_against(small):
    specs = ["contrarian:cost_bps=200", "contrarian:cost_bps=0", "equal-weight:cost_bps=0,max_gross=0.5"]
    comparison = ct.compare(specs, small)
    sharpe = comparison.summary.set_index("strategy")["net_sharpe"]

    assert sharpe.index[3:].tolist() == ["benchmark", f"benchmark [{specs[1]}]"]
    assert sharpe.iloc[3] < sharpe.iloc[4]
    assert list(comparison.returns) == list(comparison.by_cost) == sharpe.index.tolist()
    for row in comparison.intervals.itertuples():
        assert row.sharpe_difference == pytest.approx(sharpe[row.strategy] - sharpe[row.against])

    assert comparison.best.name == sharpe[specs].idxmax() != specs[0]
    assert f"net Sharpe ratio is {comparison.best.name}," in comparison.findings[0]
    table = summary_table(comparison.ranking)
    assert table["Sharpe net"].astype(float).is_monotonic_decreasing
    labelled = table.set_index("Strategy").loc[specs, ["Break-even vs equal weight", "Break-even vs cash"]] != ""
    assert labelled.to_numpy().tolist() == [[False, True], [False, True], [True, False]]


def test_a_book_that_lives_on_interest_is_not_said_to_make_money(small):
    comparison = ct.compare(["equal-weight:max_gross=0.01,cost_bps=2000"], small, risk_free=0.05)
    assert 0 < comparison.best.figures["net"]["cagr"] < 0.05
    assert "earns less than cash" in comparison.verdicts[0]
    assert "less than cash's 5.0%" in str(comparison.best.summary())


def test_a_long_sweeps_headline_and_table_name_the_same_run(small):
    found = ct.sweep("equal-weight", small, {"max_gross": [0.3, 0.6, 0.9], "cost_bps": [0, 50]})
    benchmarks = {name: pd.Series(run.benchmark, run.returns.index) for name, run in found.outcomes.items()}
    leads = found.returns - pd.DataFrame(benchmarks)
    expected = leads.mean() / leads.std() * 252**0.5
    assert expected.idxmax() != found.summary.set_index("strategy")["net_sharpe"].idxmax()

    first = summary_table(found.ranking).iloc[0]
    assert first["Strategy"] == found.statistics["best"] == expected.idxmax()
    assert first["Sharpe over benchmark"] == f"{expected.max():.2f}"
    assert f"{expected.max():.2f}" in found.verdicts[0]
