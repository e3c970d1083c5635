"""report.html for a backtest, and the sections that a comparison shares with it."""

import pandas as pd

from clustertrader.reports import charts
from clustertrader.reports.cost_sections import add_capacity, add_costs
from clustertrader.reports.explanation_section import add_explanations
from clustertrader.reports.findings import describe_capacity, describe_result
from clustertrader.reports.forecast_sections import add_forecast_quality, add_risk
from clustertrader.reports.holdings_sections import add_attribution, add_exposures, add_holdings
from clustertrader.reports.page import Page
from clustertrader.reports.tables import describe_terms, formatted, labelled_returns, metrics_table
from clustertrader.results.factor_exposures import ALPHA
from clustertrader.results.metrics import drawdowns
from clustertrader.results.result import RunResult

SHOWN_SUSPECTS = 200


def _opening(result: RunResult) -> Page:
    return Page(result.title, describe_terms(result), describe_result(result), result.notes)


def backtest_overview(result: RunResult) -> Page:
    page = _opening(result)
    page.table(metrics_table(result), sortable=False)
    return page


def backtest_page(result: RunResult, *, capacity: bool = True) -> Page:
    page = _opening(result)
    page.links.append(("Full tear sheet (quantstats)", "tearsheet.html"))
    add_growth(page, labelled_returns(result))
    add_figures(page, result, "Figures")
    add_costs(page, result)
    if capacity:
        page.findings += describe_capacity(result)
        add_capacity(page, result)
    if result.forecast_quality is not None:
        add_forecast_quality(page, result.forecast_quality)
    if result.uses_risk_model:  # any other run would first have to fit it
        add_risk(page, result.risk_forecast)
    add_exposures(page, result)
    add_attribution(page, result)
    add_explanations(page, result)
    add_holdings(page, result)
    if len(suspects := result.suspect_prices.head(SHOWN_SUSPECTS)):
        page.section("Suspect prices", "Moves that look like data errors, what was done, and the effect on that day.")
        effects = suspects["effect"].map("{:.3%}".format, na_action="ignore")
        page.table(formatted(suspects.assign(effect=effects), percent=["move"]))
    return page


def add_growth(page: Page, returns: pd.DataFrame) -> None:
    page.section("Equity and drawdown")
    falls = returns.apply(lambda daily: drawdowns(daily.fillna(0.0).to_numpy())).where(returns.notna())
    page.charts(charts.growth(returns), charts.lines("Drawdown", falls, "Date", "Fall from the peak", "%"))


def add_figures(page: Page, result: RunResult, heading: str) -> None:
    page.section(
        heading,
        "Gross is net with trading costs and borrow added back. Equal weight pays the same costs, and beta and alpha "
        f"are against it. Ratios are yearly, over a risk-free rate of {result.risk_free:.2%}.",
    )
    page.table(metrics_table(result), sortable=False)
    if (exposures := result.factor_exposures) is not None:
        page.text("Net returns regressed on the factors, with Newey-West errors. A t beyond 2 is unlikely to be luck.")
        table = exposures.map("{:.2f}".format)
        table.loc[ALPHA, ["loading", "standard_error"]] = exposures.loc[ALPHA].map("{:.2%}".format)
        table = table.rename({ALPHA: "Alpha, a year"}).rename(columns={"t": "t statistic"})
        page.table(formatted(table.reset_index()), sortable=False)
