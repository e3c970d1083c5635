"""The tear sheet's tables, as text."""

import numpy as np
import pandas as pd

from clustertrader.reports.tables import EQUAL_WEIGHT, NET
from clustertrader.results.metrics import drawdowns, sharpe

SHOWN_DRAWDOWNS = 10
TRAILING_MONTHS = {"3M": 3, "6M": 6, "1Y": 12, "3Y (ann.)": 36, "5Y (ann.)": 60, "10Y (ann.)": 120}


def with_opening_day(returns: pd.Series) -> pd.Series:
    """quantstats finds a drawdown only if it has seen the peak before it, so the starting capital needs a row."""
    return returns.reindex(returns.index.insert(0, returns.index[0] - pd.Timedelta(days=1)), fill_value=0.0)


def _drawdown_periods(returns: pd.Series) -> pd.DataFrame:
    """Deepest first. One that still lasts has no end."""
    import quantstats

    returns = with_opening_day(returns)
    depth = pd.Series(drawdowns(returns.to_numpy()), returns.index)
    periods = quantstats.stats.drawdown_details(depth)
    if depth.iloc[-1] < 0:
        periods.loc[periods.index[-1], "end"] = "not yet"
    return periods.sort_values("max drawdown")


def _corrections(returns: pd.Series, benchmark: pd.Series, figures: dict[str, float], periods: int) -> dict[str, str]:
    """One column's cells that quantstats gets wrong, leaves blank or rounds away."""
    # It takes the risk-free rate as a constant, and leaves it out of alpha.
    cells = {
        "Sharpe": f"{figures['sharpe']:.2f}",
        "Sortino": f"{figures['sortino']:.2f}",
        "Sortino/√2": f"{figures['sortino'] / 2**0.5:.2f}",
        "Max Drawdown": f"{figures['max_drawdown']:.2%}",
    }
    if returns.name == EQUAL_WEIGHT:
        cells |= {"R^2": "-", "Information Ratio": "-"}
    else:
        information = sharpe((returns - benchmark[returns.index]).to_numpy(), periods)
        cells |= {"Alpha": f"{figures['alpha']:.2%}", "Information Ratio": f"{information:.2f}"}
    falls = _drawdown_periods(returns)
    if len(falls):
        cells |= {
            "Max DD Date": falls["valley"].iloc[0],
            "Max DD Period Start": falls["start"].iloc[0],
            "Max DD Period End": falls["end"].iloc[0],
            "Longest DD Days": f"{falls['days'].max()}",
            "Avg. Drawdown": f"{falls['max drawdown'].mean():.2f}%",
            "Avg. Drawdown Days": f"{falls['days'].mean():.0f}",
        }
    # It shows a ten-year return for any run, however short, and its three years are 35 months.
    for label, months in TRAILING_MONTHS.items():
        since = returns.index[-1] - pd.DateOffset(months=months)
        recent = returns[returns.index > since]
        growth = (1 + recent).prod() ** (periods / len(recent) if months > 12 else 1)
        cells[label] = f"{growth - 1:.2%}" if returns.index[0] <= since + pd.Timedelta(days=5) else "-"
    return cells


def _quantstats_rows(returns: pd.Series, benchmark: pd.Series, risk_free: float, periods: int) -> pd.DataFrame:
    import quantstats

    table = quantstats.reports.metrics(
        returns,
        benchmark[returns.index],
        rf=risk_free,
        display=False,
        mode="full",
        sep=True,
        internal="True",  # text, with percent signs
        periods_per_year=periods,
        prepare_returns=False,
        match_dates=False,  # it would drop leading zero returns, and change the Sharpe ratio
        strategy_title=NET,
        benchmark_title=EQUAL_WEIGHT,
    )
    return table.drop(["Start Period", "End Period"]).astype(str)


def metric_rows(
    returns: pd.DataFrame, figures: dict[str, dict[str, float]], risk_free: float, periods: int
) -> pd.DataFrame:
    """quantstats' metrics, a column for each of `returns`. A row without a label separates two groups."""
    benchmark = returns[EQUAL_WEIGHT]
    pairs = [_quantstats_rows(returns[name].dropna(), benchmark, risk_free, periods) for name in returns.columns[1:]]
    table = pairs[0].set_axis([EQUAL_WEIGHT, NET], axis="columns")
    for name, pair in zip(returns.columns[2:], pairs[1:], strict=True):
        table[name] = pair[NET][pair.index != ""].reindex(table.index, fill_value="")
    for name, column in returns.items():
        for label, cell in _corrections(column.dropna(), benchmark, figures[str(name)], periods).items():
            table.loc[table.index == label, name] = cell
    table = table[(table.index == "") | ~table.isin(["-", "", "%"]).all(axis=1)]
    return table.rename({"CAGR\ufe6a": "CAGR", "Information Ratio": "Information Ratio (ann.)"})


def year_rows(returns: pd.DataFrame) -> pd.DataFrame:
    years = (1 + returns).groupby(returns.index.year).prod(min_count=1) - 1
    return (
        years.map("{:.2%}".format, na_action="ignore")
        .fillna("-")
        .assign(Won=np.where(years[NET] > years[EQUAL_WEIGHT], "+", "-"))
    )


def drawdown_rows(returns: pd.Series) -> pd.DataFrame:
    worst = _drawdown_periods(returns)[:SHOWN_DRAWDOWNS].set_index("start")
    depth = worst["max drawdown"].map("{:.2f}%".format)
    return pd.DataFrame({"Ended": worst["end"], "Drawdown": depth, "Days": worst["days"]})
