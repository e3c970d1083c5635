"""The parts of a backtest's page that set its forecasts of risk and return against what followed."""

import pandas as pd

from clustertrader.reports import charts
from clustertrader.reports.page import Page
from clustertrader.results.forecast_quality import ForecastQuality
from clustertrader.results.risk_forecast import RiskForecast

RISK_TITLE = "Forecast and realised volatility"
VIEWS = {"raw": "Raw", "within_clusters": "Within clusters"}


def risk_chart(risk: RiskForecast) -> charts.Chart:
    monthly = risk.monthly.rename(columns=str.capitalize)
    return charts.lines(RISK_TITLE, monthly, "Month", "Volatility, a year", "%", yaxis={"rangemode": "tozero"})


def add_risk(page: Page, risk: RiskForecast) -> None:
    if len(risk.monthly):
        figures = risk.figures
        page.section(
            "Was the risk forecast right?",
            f"The cluster risk model forecast a volatility of {figures['forecast']:.1%} a year for these holdings, and "
            f"{figures['realised']:.1%} followed: a ratio of {figures['ratio']:.2f}. Above 1, risk was understated.",
        )
        page.charts(risk_chart(risk))


def add_forecast_quality(page: Page, quality: ForecastQuality) -> None:
    rank_ic = quality.rank_ic.rename(columns=VIEWS)
    if rank_ic.empty:
        return
    means = ", ".join(f"{mean:.3f} {view.lower()}" for view, mean in rank_ic.mean().dropna().items())
    page.section(
        "Did the scores predict returns?",
        f"Rank IC is the rank correlation of the scores with the returns that followed. Its mean is {means}. Returns "
        "run from the prices that orders fill at, before any hedge or cost. Where the run is too short for a horizon, "
        "its bar has no interval.",
    )
    span = max(len(rank_ic) // 10, 1)
    rolling = rank_ic.rolling(span, min_periods=1).mean()[span - 1 :]
    quantiles = quality.by_quantile.rename(columns=VIEWS)
    page.charts(
        charts.lines("Rank IC", rolling, "Date", f"Mean over {span} decisions"),
        _horizon_chart(quality.by_horizon),
        charts.bars(
            "Returns by quantile", quantiles, "Fifth of the scores, 5 highest", "Over the mean stock, a year", "%"
        ),
    )


def _horizon_chart(table: pd.DataFrame) -> charts.Chart:
    views = [view for view in VIEWS if view in table]
    chart = charts.bars("IC by horizon", table[views].rename(columns=VIEWS), "Sessions held", "Rank IC, 95% interval")
    for view, trace in zip(views, chart.traces, strict=True):
        trace["error_y"] = {"array": charts.plain(table[f"{view}_high"] - table[view]), "thickness": 1.5, "width": 0}
    return chart
