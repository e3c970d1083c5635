"""The pages, in a real browser."""

import json
from pathlib import Path

import numpy as np
import pytest

import clustertrader as ct
from tests.reports.browsing import MARKUP, visit
from tests.toys import frame


def test_backtest_page_and_tear_sheet(browser, market, tmp_path):
    result = ct.backtest("dynmsa-bottom:size=20,lookback_months=3", market, risk_free=0.1)
    result.name += MARKUP
    result.save(tmp_path)

    text, page = visit(browser, tmp_path / "report.html", charts=9)
    assert f"Acme {MARKUP}" in text
    assert f"Oil {MARKUP}" in page.locator(".legendtext").all_text_contents()
    assert (tmp_path / page.locator("p a").get_attribute("href")).exists()
    assert visit(browser, tmp_path / "tearsheet.html", charts=0)[0].count(MARKUP) >= 1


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
    assert "synthetic market" in cli("demo")
    pages = sorted(Path("demo-results").glob("*.html"))
    assert [page.name for page in pages] == ["report.html", "tearsheet-2.html", "tearsheet.html"]
    assert all("(synthetic market)" in page.read_text("utf-8") for page in pages)

    cli("backtest", "statarb", "--config", "demo-results/run.toml", "--no-report", "--out", "demo-results/again")
    assert json.loads(Path("demo-results/again/metrics.json").read_text())["synthetic"]
