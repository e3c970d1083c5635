"""The tear sheet's figures and labels, against our own table and hand calculations."""

import html
import os
import re

import matplotlib
import numpy as np
import pandas as pd
import pytest

import clustertrader as ct
from clustertrader.reports.sheet_worker import sheet_worker, start_drawing
from clustertrader.reports.tearsheet.figures import draw_charts, quantstats_style


def cells(page):
    rows = (re.findall("<td>([^<]*)</td>", row) for row in re.findall("<tr>.*?</tr>", page))
    return {row[0]: row[1:] for row in rows if row}


def chart_names(page):
    return re.findall(r'<div id="(\w+)"><svg', page)


def test_it_agrees_with_the_table_despite_leading_zeros_and_a_risk_free_rate(small):
    weights = ct.backtest("contrarian", small).weights + 0.02
    weights[:40] = 0
    result, settings = ct.backtest(ct.signals.FixedWeights(weights), small, risk_free=0.2), dict(matplotlib.rcParams)
    page = result.tearsheet().html()

    shown = cells(page)
    labels = {"Cumulative Return": "total_return", "CAGR": "cagr", "Sharpe": "sharpe", "Sortino": "sortino"}
    labels |= {"Max Drawdown": "max_drawdown", "Volatility (ann.)": "volatility", "Beta": "beta", "Alpha": "alpha"}
    for label, key in labels.items():
        for cell, side in zip(shown[label], ("benchmark", "net"), strict=True):
            if (cell, side) != ("-", "benchmark"):
                expected = result.metrics[side][key] * (100 if "%" in cell else 1)
                assert float(cell.strip("%")) == pytest.approx(expected, abs=0.0051), (label, side)
    assert shown["Alpha"][1].endswith("%")
    assert "3Y (ann.)" not in shown  # the run is shorter
    assert "Risk-free rate: 20.00%" in page
    assert "<title>FixedWeights (synthetic market)" in page
    assert len(chart_names(page)) == 12
    assert matplotlib.rcParams["font.size"] == settings["font.size"]


def test_a_short_run_that_never_regains_its_start():
    dates = pd.bdate_range("2021-03-01", periods=8)
    close = pd.DataFrame({"A": [100, 90, 95, 80, 85, 88, 86, 87], "B": [50, 51, 53, 52, 54, 55, 53, 56]}, dates)
    signal = ct.signals.FixedWeights(pd.DataFrame({"A": [1.0]}, dates[:1]))
    sheet = ct.backtest(signal, ct.Market(close), fill="same-close", cost_bps=0).tearsheet()

    inline = html.unescape(re.fullmatch('<iframe sandbox srcdoc="([^"]*)".*', sheet._repr_html_())[1])
    shown = cells(inline)
    assert shown["Max Drawdown"][1] == "-20.00%"
    assert [shown[f"Max DD {part}"][1] for part in ("Date", "Period End")] == ["2021-03-04", "not yet"]
    assert shown["2021-03-02"] == ["not yet", "-20.00%", "9"]
    assert not [name for name in chart_names(inline) if "rolling" in name or "dist" in name]


@pytest.mark.parametrize("years", [4, 12])
def test_each_yearly_bar_stands_over_its_own_year(years, monkeypatch):
    monkeypatch.setattr("clustertrader.reports.tearsheet.figures._svg", lambda figure: figure)
    dates = pd.date_range("2010-01-01", periods=6 * years, freq="2MS")
    noise = np.random.default_rng(0).normal(0, 0.05, (len(dates), 2))
    returns = pd.DataFrame(noise, dates, ["Equal weight", "Net"])
    with quantstats_style():
        axes = draw_charts(returns, 0 * returns["Net"], 252)["eoy_returns"].axes[0]

    labels = {tick.get_position()[0]: int(tick.get_text()) for tick in axes.get_xticklabels()}
    assert len(labels) == len(axes.containers[1]) == years
    for bar in axes.containers[1]:
        year = labels[min(labels, key=lambda position: abs(position - bar.get_center()[0]))]
        assert bar.get_height() == pytest.approx((1 + returns["Net"][str(year)]).prod() - 1)


def test_return_quantiles_count_years_that_end_on_a_weekend(monkeypatch):
    monkeypatch.setattr("clustertrader.reports.tearsheet.figures._svg", lambda figure: figure)
    dates = pd.to_datetime(["2021-03-01", "2021-12-31", "2022-06-01", "2022-12-30", "2023-06-01", "2023-12-29"])
    returns = pd.DataFrame({"Equal weight": np.arange(6) / 100, "Net": [0.1, 0.1, 0.0, -0.1, 0.05, 0.0]}, dates)
    with quantstats_style():
        yearly = draw_charts(returns, 0 * returns["Net"], 252)["returns_dist"].axes[0].patches[-1]

    # The years made 21%, -10% and 5%, so the box runs from -2.5% to 13%.
    assert yearly.get_path().get_extents().intervaly == pytest.approx([-0.025, 0.13])


def test_a_commands_worker_draws_the_same_sheet(small):
    sheet = ct.backtest("contrarian", small).tearsheet()
    with sheet_worker(report=True, jobs=2):
        assert start_drawing(os.getpid)() != os.getpid()
        theirs, ours = start_drawing(sheet.html)(), sheet.html()
    assert re.findall(">([^<]+)<", theirs) == re.findall(">([^<]+)<", ours)
