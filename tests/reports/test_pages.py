"""The pages, in a real browser."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import clustertrader as ct
from clustertrader.reports import charts
from clustertrader.reports.page import Page
from tests.reports.browsing import MARKUP, PHONE, open_page, visit
from tests.toys import frame


@pytest.fixture(scope="module")
def result(market):
    found = ct.backtest(
        "dynmsa-bottom:size=20,lookback_months=3", market, risk_free=0.1, max_gross=0.9, benchmark=MARKUP
    )
    found.name += MARKUP
    return found


@pytest.fixture(scope="module")
def folder(result, tmp_path_factory):
    result.save(folder := tmp_path_factory.mktemp("backtest"))
    return folder


@pytest.fixture(scope="module")
def report(browser, folder):
    return visit(browser, folder / "report.html", charts=10)[1]


def test_users_text_stays_text_on_the_backtest_page_and_tear_sheet(browser, report, folder):
    assert f"Acme {MARKUP}" in report.locator("body").inner_text()
    assert f"Oil {MARKUP}" in report.locator(".legendtext").all_text_contents()
    sheet = visit(browser, folder / report.locator("p a").get_attribute("href"), charts=0, width=PHONE)[1]
    assert MARKUP in sheet.title()
    assert MARKUP in sheet.locator("svg text").all_text_contents()


def test_the_search_gives_what_explain_does(report, result):
    labels = result.labels.loc["2000-08-31"]
    found = result.explain(labels[labels.duplicated()].index.max(), "2000-08-31")
    report.fill("#explain-stock", found.ticker.lower())
    report.select_option("#explain-date", "2000-08-31")
    rows = dict(row.split("\t") for row in report.locator("#explanation tr").all_inner_texts())

    assert rows["Cluster"] == f"#{found.cluster} {found.cluster_name}"
    assert rows[f"Mates ({len(found.mates)})"] == ", ".join(found.mates)
    assert f"{found.rank} of {found.scored}, and {found.rank_in_cluster} of" in rows["Rank"]
    assert float(rows["Score"].split()[0]) == pytest.approx(found.score, rel=1e-3)
    for step, weight in found.weights.items():
        assert float(rows[f"Weight after {step}"].split("%")[0]) == pytest.approx(100 * weight, rel=1e-3)


def test_holdings_sort_as_numbers_and_filter(report, result):
    table = report.locator(".table", has_text="Shares")
    table.get_by_text("Shares", exact=True).click()
    tickers = table.locator("tbody tr:visible td:first-child")
    assert tickers.all_inner_texts() == result.holdings.sort_values("shares", ascending=False).index.tolist()
    table.locator("input").fill(wanted := result.holdings.index.max())
    assert tickers.all_inner_texts() == [wanted]


def test_a_series_keeps_its_colour_and_its_legend_entry_takes_a_click(report, result):
    colours = {}
    for chart in result.page().all_charts:
        for trace in (trace for trace in chart.traces if trace["type"] == "scatter"):
            assert colours.setdefault(trace["name"], trace["line"]["color"]) == trace["line"]["color"]
    chart = report.locator(".chart").first
    chart.locator(".legendtoggle").last.click()
    report.wait_for_function("() => document.querySelector('.chart').data.at(-1).visible === 'legendonly'")


def test_on_a_phone_a_swipe_scrolls_and_matrices_keep_their_size(browser, tmp_path):
    names = [f"A sector with a rather long name, {number}" for number in range(11)]
    page = Page("Matrix", "", [])
    page.charts(charts.heatmap("Matrix", pd.DataFrame(np.eye(11), names, names), "Sector", "Sector"))
    (tmp_path / "page.html").write_text(page.html(), "utf-8")
    shown = open_page(browser, tmp_path / "page.html", PHONE)
    assert shown.locator(".nsewdrag").bounding_box()["width"] > 250
    assert shown.evaluate("document.querySelector('.chart').layout.dragmode") is False


def test_a_forecasts_page_and_files(market, tmp_path):
    class Reversal(ct.signals.Forecast):
        lookback = ct.Lookback(days=5)

        def scores(self, window):
            return -window.returns.sum()

    result = ct.backtest(Reversal(), market)
    result.save(tmp_path, report=False)
    assert {"Rank IC", "IC by horizon", "Returns by quantile"} <= {chart.title for chart in result.page().all_charts}
    saved = pd.read_csv(tmp_path / "ic_by_horizon.csv")
    np.testing.assert_allclose(result.plot("horizon").data[0].y, saved["raw"], atol=1e-5)


def test_compare_page_opens_with_the_verdict(browser, market, tmp_path):
    comparison = ct.compare(["statarb"], market, seeds=2)
    comparison.save(tmp_path)
    assert comparison.verdicts[0] in visit(browser, tmp_path / "report.html", charts=9)[0][:1000]


def test_sweep_page(browser, market, tmp_path):
    ct.sweep("contrarian", market, {"band": [0, 0.01, 5]}).save(tmp_path)
    assert "Failed runs" in visit(browser, tmp_path / "report.html", charts=2)[0]


@pytest.mark.parametrize(("days", "weight"), [(2, 1), (7, 1), (7, 0.5), (30, 0)])
def test_very_short_and_empty_runs_still_get_their_pages(days, weight, tmp_path):
    close = frame(A=100 + np.sin(np.arange(days)), B=50 + np.arange(days))
    ct.backtest(ct.signals.FixedWeights(close[:1] * 0 + weight / 2), ct.Market(close)).save(tmp_path)
    assert "FixedWeights" in (tmp_path / "tearsheet.html").read_text("utf-8")
    assert "After costs" in (tmp_path / "report.html").read_text("utf-8")


def test_demo_is_labelled_synthetic_and_can_be_repeated(cli):
    printed = " ".join(cli("demo").split())
    assert "synthetic market" in printed and "An edge was planted" in printed
    planted, none = printed.split("cluster-neutral makes money after costs")[1].split("dynmsa-bottom", 1)
    assert planted.count("is better than") == 2 and "is better than" not in none
    pages = sorted(Path("demo-results").glob("*.html"))
    assert [page.name for page in pages] == ["report.html", "tearsheet-2.html", "tearsheet.html"]
    assert all("(synthetic market)" in page.read_text("utf-8") for page in pages)

    cli("backtest", "statarb", "--config", "demo-results/run.toml", "--no-report", "--out", "demo-results/again")
    assert json.loads(Path("demo-results/again/metrics.json").read_text())["synthetic"]
