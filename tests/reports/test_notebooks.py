"""What a notebook shows."""

import numpy as np
import pytest

import clustertrader as ct
from tests.reports.browsing import MARKUP

MAKERS = {
    "backtest": lambda market: ct.backtest("statarb:engine=sectors", market, risk_free=0.02, benchmark=MARKUP),
    "compare": lambda market: ct.compare(["contrarian", "equal-weight"], market, risk_free=0.02),
    "sweep": lambda market: ct.sweep("contrarian:cost_bps=7", market, {"band": [0, 0.01]}, risk_free=0.02),
}


@pytest.mark.parametrize("kind", MAKERS)
def test_each_has_a_summary_and_every_chart_of_its_page(kind, market):
    found = MAKERS[kind](market)
    summary = found._repr_html_()
    assert all(part in summary for part in ("<table>", "Sharpe", "risk-free rate 2.00%", "synthetic"))
    assert f"next-close fills, {7 if kind == 'sweep' else 5} bp a trade" in summary
    assert "<img" not in summary

    on_page = found.page().all_charts
    assert found.chart_names[: len(on_page)] == [chart.title for chart in on_page]
    for chart in on_page:
        assert [list(trace.y) for trace in found.plot(chart.title).data] == [trace["y"] for trace in chart.traces]


def test_plot_takes_a_part_of_a_name(small):
    result = ct.backtest("equal-weight", small)
    np.testing.assert_allclose(result.plot().data[0].y, result.equity[1:] / 1e6, atol=1e-5)
    assert min(result.plot("DRAW").data[0].y) == pytest.approx(result.metrics["net"]["max_drawdown"], abs=1e-5)
    forecast = result.plot("realised").data[0]  # too slow for the page of a strategy without a risk model
    np.testing.assert_allclose(forecast.y, result.risk_forecast.monthly["forecast"], atol=1e-5)
    assert f"{result.metrics['net']['cagr']:.2%}" in str(result.summary())
    with pytest.raises(ct.InputError, match="Growth of 1; Drawdown"):
        result.plot("pie")
