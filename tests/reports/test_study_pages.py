"""The pages of `clusters` and `states`, in a real browser and in a notebook."""

import base64

import numpy as np
import pytest

import clustertrader as ct
from tests.reports.browsing import DESKTOP, MARKUP, PHONE, visit

NETWORK, MATRIX, TREE = "Co-clustering network, by sector", "Correlations, ordered by cluster", "Dendrogram"


@pytest.fixture(scope="module")
def study(market):
    return ct.clusters(["pca-ward:k=4", "dynmsa:spectral_step=false"], market, lookback_months=6, jobs=1)


def read(page, title, expression):
    return page.evaluate(f"async title => {{ const chart = (await charts).get(title); return {expression} }}", title)


def search(page, text, answer):
    page.fill("#stock-search input", text)
    page.locator("#stock-search output", has_text=answer).wait_for()


@pytest.mark.parametrize("width", [DESKTOP, PHONE])
def test_a_search_lights_a_stock_and_its_mates_in_three_charts(width, study, browser, tmp_path):
    study.save(tmp_path)
    text, page = visit(browser, tmp_path / "report.html", 15, width)
    assert text.index("Do the clusters last?") < text.index(f"Acme {MARKUP}") < text.index(NETWORK)
    assert "it changed nothing on any of the 7 dates" in text
    members = study.members.reset_index(drop=True).set_index("ticker", drop=False)
    places = np.flatnonzero(members["cluster"] == members.at["SYN0007", "cluster"])

    search(page, "syn0007", "SYN0007 Acme")

    on_top = "[...chart.querySelectorAll('.scatterlayer .trace')].slice(-2)"
    for title in (NETWORK, TREE):
        drawn = read(page, title, f"{on_top}.map(dots => [dots.querySelectorAll('.point').length, dots.textContent])")
        assert drawn == [[len(places) - 1, ""], [1, "SYN0007"]]
    frame = read(page, MATRIX, "chart.layout.shapes[1]")
    assert (frame["x0"], frame["x1"]) == (places[0] - 0.5, places[-1] + 0.5)
    search(page, "<IMG", f"{MARKUP} Acme")
    assert read(page, MATRIX, "chart.querySelector('.annotation').textContent") == MARKUP
    assert page.evaluate("window.hacked") is None
    search(page, "nobody", "No stock matches")
    assert read(page, MATRIX, "chart.layout.shapes.length") == 1


def test_zooming_shows_the_tickers(browser, tmp_path):
    study = ct.clusters("peers", ct.synthetic_market(200, 0.5), whole_period=True)
    study.save(tmp_path)
    page = visit(browser, tmp_path / "report.html", 8)[1]
    ticks = "[...chart.querySelectorAll('.xtick')].map(tick => tick.textContent).filter(Boolean)"
    assert read(page, NETWORK, "chart.querySelectorAll('.textpoint').length") == 0

    for title in (MATRIX, TREE):
        read(page, title, "void await Plotly.relayout(chart, {'xaxis.range': [9.5, 19.5]})")
    read(
        page, NETWORK, "void await Plotly.relayout(chart, {'xaxis.range': [0, 2].map(n => chart.data[1].x[0] + n - 1)})"
    )

    assert set(read(page, MATRIX, ticks)) == set(study.members["ticker"][10:20])
    assert len(set(read(page, TREE, ticks)) & set(study.members["ticker"])) == 10
    assert read(page, NETWORK, "chart.querySelector('.textpoint').textContent").startswith("SYN")


def test_one_cluster_and_no_sectors_still_make_a_page(market, browser, tmp_path):
    ct.clusters("single", ct.Market(market.close, synthetic=True), lookback_months=9, jobs=1).save(tmp_path)
    assert "into 1 cluster." in visit(browser, tmp_path / "report.html", 12)[0]


@pytest.mark.parametrize(("options", "width"), [({"k": 3}, PHONE), ({"k": 2, "variant": "pearson"}, DESKTOP)])
def test_states_page(options, width, browser, market, tmp_path):
    ct.states(market, **options).save(tmp_path)
    assert "Markov property" in visit(browser, tmp_path / "report.html", 4 + options["k"], width)[0]


def test_a_notebook_shows_the_summary_and_draws_every_chart(study, market):
    for shown, header in ((study, "Next correlation"), (ct.states(market, k=2), "Stationary share")):
        assert header in shown._repr_html_()
        assert shown.findings[0] in repr(shown)
        assert [shown.plot(name).layout.title.text for name in shown.chart_names] == shown.chart_names


def test_the_heat_map_holds_the_correlations_and_a_border_for_each_cluster(study):
    figure = study.plot("correlations, ordered")
    returns = study.market.window(study.main.dates[-1], ct.Lookback(months=6)).returns[study.members["ticker"]]

    cells = np.frombuffer(base64.b64decode(figure.data[0].z["bdata"]), "int8")

    np.testing.assert_allclose(cells, 100 * returns.corr().to_numpy().ravel(), atol=0.5001)
    assert figure.layout.shapes[0].path.count("Z") == 4
