"""The pages, in a real browser."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import clustertrader as ct
from clustertrader.reports.tearsheet import Sheet
from tests.toys import frame

MARKUP = "<img src=x onerror=window.hacked=1></script><b>{{metrics}}"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("Chromium is not on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture(scope="module")
def market():
    """A ticker, a company and a sector carry markup. The ticker's jump gets it named in the notes."""
    plain = ct.synthetic_market(24, 1.2)
    close = plain.close.rename(columns={"SYN0000": MARKUP})
    close.loc["2000-11-01":, MARKUP] *= 2
    sectors = pd.DataFrame({"ticker": close.columns, "name": f"Acme {MARKUP}", "sector": plain.sectors.to_numpy()})
    return ct.Market(close, sectors=sectors.replace({"sector": {"Energy": f"Oil {MARKUP}"}}), synthetic=True)


def visit(browser, path, charts):
    """Open a page, check that it is whole, offline and harmless, and return its text."""
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.route(re.compile("^https?:"), lambda route: (faults.append(route.request.url), route.abort()))
    page.goto(path.as_uri())
    page.wait_for_function("() => [...document.querySelectorAll('.chart')].every(c => c.querySelector('.xtitle'))")

    assert faults == []
    assert page.evaluate("window.hacked") is None
    assert page.locator("img[src=x], td b, p b, h1 b").count() == 0
    assert page.locator(".chart").count() == page.locator(".chart .ytitle").count() == charts
    assert page.locator(".chart .trace, .chart .hm").count() >= charts
    assert path.stat().st_size < 15e6
    text = page.locator("body").inner_text()
    assert "synthetic" in text[:400]
    assert not re.search(r"\bnan\b", text) or "tearsheet" in path.name
    return text, page


def test_backtest_page_and_tear_sheet(browser, market, tmp_path):
    result = ct.backtest("dynmsa-bottom:size=20,lookback_months=3", market, risk_free=0.1)
    result.name += MARKUP
    result.save(tmp_path)

    text, page = visit(browser, tmp_path / "report.html", charts=7)
    assert f"Acme {MARKUP}" in text
    assert f"Oil {MARKUP}" in page.locator(".legendtext").all_text_contents()
    assert (tmp_path / page.locator("p a").get_attribute("href")).exists()
    assert visit(browser, tmp_path / "tearsheet.html", charts=0)[0].count(MARKUP) == 2


def test_compare_page_opens_with_the_verdict(browser, market, tmp_path):
    comparison = ct.compare(["statarb"], market, seeds=2)
    comparison.save(tmp_path)
    assert comparison.verdicts[0] in visit(browser, tmp_path / "report.html", charts=10)[0][:1000]


def test_sweep_page(browser, market, tmp_path):
    ct.sweep("contrarian", market, {"band": [0, 0.01, 5]}).save(tmp_path)
    assert "Failed runs" in visit(browser, tmp_path / "report.html", charts=2)[0]


@pytest.mark.parametrize(
    ("engine", "options", "charts"),
    [("dynmsa", {"lookback_months": [6, 3]}, 14), ("pca-ward:k=4", {"whole_period": True}, 8), ("single", {}, 12)],
)
def test_clusters_page(engine, options, charts, browser, market, tmp_path):
    ct.clusters(engine, market, **{"lookback_months": 9} | options).save(tmp_path)
    assert f"Acme {MARKUP}" in visit(browser, tmp_path / "report.html", charts)[0]


@pytest.mark.parametrize(("options", "charts"), [({"k": 3}, 7), ({"k": 2, "variant": "pearson"}, 6)])
def test_states_page(options, charts, browser, market, tmp_path):
    ct.states(market, **options).save(tmp_path)
    assert "Markov property" in visit(browser, tmp_path / "report.html", charts)[0]


def test_the_tear_sheet_agrees_with_the_table_despite_leading_zeros_and_a_risk_free_rate(small):
    weights = ct.backtest("contrarian", small).weights + 0.02
    weights[:40] = 0
    for risk_free in (0, 0.2):
        result = ct.backtest(ct.signals.FixedWeights(weights), small, risk_free=risk_free)
        rows = re.findall(r"<tr><td>([^<]+)</td><td>([^<]+)</td><td>([^<]+)</td></tr>", Sheet.of(result, []).html())
        shown = {label: (benchmark, net) for label, benchmark, net in rows}
        labels = {"Cumulative Return": "total_return", "CAGR\ufe6a": "cagr", "Sharpe": "sharpe", "Sortino": "sortino"}
        labels |= {"Max Drawdown": "max_drawdown", "Volatility (ann.)": "volatility", "Beta": "beta", "Alpha": "alpha"}
        for label, key in labels.items():
            for cell, side in zip(shown[label], ("benchmark", "net"), strict=True):
                if cell != "-":
                    expected = result.metrics[side][key] * (100 if "%" in cell else 1)
                    assert float(cell.strip("%")) == pytest.approx(expected, abs=0.0051), (label, side)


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
