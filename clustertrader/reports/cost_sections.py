"""The parts of a backtest's page that say what trading cost, and how much money it can take."""

import pandas as pd

from clustertrader.reports import charts
from clustertrader.reports.page import Page
from clustertrader.reports.tables import NET, formatted
from clustertrader.results.capacity import Capacity
from clustertrader.results.result import RunResult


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
    if result.capacity_limits is not None:
        _add_capacity(page, result.capacity_limits, prefix)


def _add_capacity(page: Page, capacity: Capacity, prefix: str) -> None:
    page.section(f"{prefix}Capacity", f"{capacity.sentence} Each dot is the same strategy, run with that capital.")
    table = capacity.table.set_index("cash")
    x_title = "Starting capital (log scale)"
    x_axis = {"type": "log", "dtick": 1, "exponentformat": "B", "hoverformat": ",.0f"}
    shown = [("net_return", "net return", "Return, a year", "%"), ("net_sharpe", "net Sharpe", "Sharpe ratio", "")]
    page.charts(
        *(
            charts.lines(f"{prefix}Capacity: {name}", table[key].to_frame(NET), x_title, y_title, style, xaxis=x_axis)
            for key, name, y_title, style in shown
        )
    )
    if len(binding := capacity.binding):
        page.text(
            "The stocks that bind: their share of the trading costs, and of what the participation limit delayed."
        )
        page.table(formatted(binding.reset_index(), percent=binding.columns))
