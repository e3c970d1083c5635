"""The parts of a backtest's page that say what trading cost, and how much money it can take."""

import numpy as np
import pandas as pd

from clustertrader.reports import charts
from clustertrader.reports.page import Page
from clustertrader.reports.tables import NET, formatted
from clustertrader.results.capacity import MULTIPLES, amount
from clustertrader.results.result import RunResult

CAPACITY_CHARTS = {
    "Capacity: net return": ("net_return", "Return, a year", "%"),
    "Capacity: net Sharpe": ("net_sharpe", "Sharpe ratio", ""),
}


def add_costs(page: Page, result: RunResult, prefix: str = "") -> None:
    costs = result.costs
    if costs.empty:
        return
    costs = pd.concat([costs, costs.sum().to_frame("Total").T])
    table = {
        "Kind": costs.index,
        "Paid": costs["money"].map("{:,.0f}".format),
        "Of traded value": costs["bps_of_traded"].map("{:.2f} bp".format),
        "Of equity, a year": costs["of_equity"].map("{:.2%}".format),
    }
    page.section(f"{prefix}Costs", "What was paid is in the currency of the prices.")
    page.table(pd.DataFrame(table), sortable=False, total=True)


def capacity_chart(result: RunResult, title: str) -> charts.Chart:
    """`title` is one of `CAPACITY_CHARTS`."""
    assert result.capacity is not None
    column, y_title, style = CAPACITY_CHARTS[title]
    curve = result.capacity.set_index("cash")[column].to_frame(NET)
    ticks = curve.index[0] * 10.0 ** np.arange(len(MULTIPLES))
    x_axis = {"type": "log", "tickvals": ticks.tolist(), "ticktext": list(map(amount, ticks)), "hoverformat": ",.0f"}
    return charts.lines(title, curve, "Starting capital (log scale)", y_title, style, xaxis=x_axis)


def add_capacity(page: Page, result: RunResult, prefix: str = "") -> None:
    if (capacity := result.capacity_limits) is None:
        return
    page.section(f"{prefix}Capacity", f"{capacity.sentence} Each dot is the same strategy, run with that capital.")
    page.charts(*(capacity_chart(result, title)._replace(title=prefix + title) for title in CAPACITY_CHARTS))
    if len(binding := capacity.binding):
        page.text(
            "The stocks that bind: their share of the trading costs, and of what the participation limit delayed."
        )
        page.table(formatted(binding.reset_index(), percent=binding.columns))
