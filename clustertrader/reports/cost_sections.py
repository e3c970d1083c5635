"""The parts of a backtest's page that say what trading cost, and how much money it can take."""

import pandas as pd

from clustertrader.reports.page import Page
from clustertrader.results.performance import Performance


def add_costs(page: Page, result: Performance, prefix: str = "") -> None:
    costs = result.statement.costs_by_kind
    if costs.empty:
        return
    costs = pd.concat([costs, costs.sum().to_frame("Total").T])
    table = {
        "Kind": costs.index,
        "Paid": costs["money"].map("{:,.0f}".format),
        "Of traded value": costs["bps_of_traded"].map("{:.2f} bp".format),
        "Of equity, a year": (costs["of_equity"] * result.sessions_per_year).map("{:.2%}".format),
    }
    page.section(f"{prefix}Costs", "What was paid is in the currency of the prices.")
    page.table(pd.DataFrame(table), sortable=False, total=True)
