"""Results as tables of text, for the terminal and the pages alike."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import pandas as pd

from clustertrader.results.instrument import instrument_label
from clustertrader.results.performance import Performance
from clustertrader.results.ranking import BENCHMARK

NET, GROSS, EQUAL_WEIGHT = "Net", "Gross", "Equal weight"
SERIES = {"net": NET, "gross": GROSS, "benchmark": EQUAL_WEIGHT}
BREAKEVEN_LABELS = {BENCHMARK: "Break-even vs equal weight", "cash": "Break-even vs cash"}
BREAKEVEN_MEANING = (
    "There are two break-even costs a trade: the one at which a long book's lead over equal weight is gone, and the "
    "one at which a neutral book's profit over cash is. At 0 or less, there was none."
)
LABELS = {
    "total_return": ("Total return", "{:.2%}"),
    "cagr": ("Annual return", "{:.2%}"),
    "volatility": ("Volatility", "{:.2%}"),
    "sharpe": ("Sharpe", "{:.2f}"),
    "sortino": ("Sortino", "{:.2f}"),
    "max_drawdown": ("Max drawdown", "{:.2%}"),
    "downside_volatility": ("Downside volatility", "{:.2%}"),
    "beta": ("Beta", "{:.2f}"),
    "r_squared": ("R squared", "{:.2f}"),
    "alpha": ("Alpha", "{:.2%}"),
}


def _series_labels(result: Performance) -> dict[str, str]:
    instrument = result.instrument
    return SERIES | ({} if instrument is None else {str(instrument.name): instrument_label(instrument)})


def labelled_returns(result: Performance) -> pd.DataFrame:
    """`result.returns` under the names that pages use."""
    return result.returns.rename(columns=_series_labels(result))


def labelled_figures(result: Performance) -> dict[str, dict[str, float]]:
    """The figures of each column of `labelled_returns`."""
    labels = _series_labels(result)
    return {label: result.figures[key if key in SERIES else "instrument"] for key, label in labels.items()}


def metrics_table(result: Performance) -> pd.DataFrame:
    figures, columns = result.figures, labelled_figures(result)
    rows = {label: [style.format(column[key]) for column in columns.values()] for key, (label, style) in LABELS.items()}
    if "instrument" in figures:
        name, net = figures["instrument"]["name"], figures["instrument"]["net"]
        rows |= {f"Beta to {name}": [f"{net['beta']:.2f}"], f"Alpha to {name}": [f"{net['alpha']:.2%}"]}
    rows["Turnover per day"] = [f"{figures[f'{book}turnover_per_day']:.2%}" for book in ("", "", "benchmark_")]
    rows[BREAKEVEN_LABELS[figures["breakeven_against"]]] = [f"{figures['breakeven_bps']:.1f} bp"]
    filled = [[label, *cells, *[""] * (len(columns) - len(cells))] for label, cells in rows.items()]
    return pd.DataFrame(filled, columns=["", *columns])


def describe_terms(result: Performance) -> str:
    return describe_settings(result.settings, result.market_fields, result.returns.index, result.risk_free)


def describe_settings(settings: Mapping[str, Any], fields: Collection[str], dates: pd.Index, risk_free: float) -> str:
    """The period, the fills, the costs in a market with these `fields`, and the rate that Sharpe ratios are over."""
    extras = {
        "half the spread": "spread_bps" in fields,
        "impact of {impact:g}": "traded_value" in fields and settings.get("impact"),
        "{fee_per_share:g} a share": settings.get("fee_per_share"),
        "at least {min_fee:g} an order": settings.get("min_fee"),
        "{sell_tax_bps:g} bp on sales": settings.get("sell_tax_bps"),
        "your own costs": settings.get("costs"),
    }
    flat = "the venue's costs" if settings["cost_bps"] is None else "{cost_bps:.3g} bp a trade"
    costs = " plus ".join([flat, *(text for text, is_on in extras.items() if is_on)]).format_map(settings)
    borrow = "each stock's borrow rate" if "borrow_bps" in fields else f"{settings['borrow_bps']:g} bp a year"
    return (
        f"{dates[0]:%Y-%m-%d} to {dates[-1]:%Y-%m-%d}, {settings['fill']} fills, {costs}, {borrow} on shorts, "
        f"risk-free rate {risk_free:.2%} a year"
    )


def run_label(name: str) -> str:
    """A row of a summary, as pages name it. Beside a benchmark instrument, "benchmark" alone would mislead."""
    return name.replace(BENCHMARK, EQUAL_WEIGHT, 1) if name.partition(" [")[0] == BENCHMARK else name


def summary_table(ranking: pd.DataFrame) -> pd.DataFrame:
    """The columns of summary.csv that fit a screen. The measure that ranks the rows comes first."""

    def cells(key: str, style: str, rows: pd.Series | None = None) -> pd.Series:
        return (ranking if rows is None else ranking[rows])[key].map(style.format, na_action="ignore")

    against = {name: ranking["breakeven_against"] == name for name in BREAKEVEN_LABELS}
    columns = {"Strategy": ranking["strategy"].map(run_label), "Rank": ranking["rank"].astype(str)}
    if "edge_sharpe" in ranking and against[BENCHMARK].any():  # over cash, it is the net Sharpe ratio
        columns[edge_label(ranking)] = cells("edge_sharpe", "{:.2f}")
    columns |= {
        "Sharpe net": cells("net_sharpe", "{:.2f}"),
        "Sharpe gross": cells("gross_sharpe", "{:.2f}"),
        "Annual net": cells("net_cagr", "{:.1%}"),
        "Vol.": cells("net_volatility", "{:.1%}"),
        "Max draw.": cells("net_max_drawdown", "{:.1%}"),
        "Turnover a day": cells("turnover_per_day", "{:.1%}"),
    }
    for name, rows in against.items():
        if rows.any():
            columns[BREAKEVEN_LABELS[name]] = cells("breakeven_bps", "{:.1f} bp", rows)
    return pd.DataFrame(columns, ranking.index).fillna("")


def edge_label(ranking: pd.DataFrame) -> str:
    """The name of the measure that ranks a sweep."""
    return f"Sharpe over {' or '.join(sorted(set(ranking['breakeven_against'])))}"


def formatted(table: pd.DataFrame, percent: Iterable[object] = (), digits: int = 3) -> pd.DataFrame:
    """Numbers and dates as text, blanks for what is missing, and headers as words."""
    percent, shown = set(percent), {}
    for name, column in table.items():
        if column.dtype.kind == "M":
            shown[name] = column.dt.strftime("%Y-%m-%d")
        elif column.dtype.kind == "f":
            style = "{:.1%}" if name in percent else f"{{:,.{digits}f}}"
            shown[name] = column.map(style.format, na_action="ignore")
        else:
            shown[name] = column.astype(object)
    text = pd.DataFrame(shown).astype(object).fillna("").astype(str)
    return text.rename(columns=lambda name: str(name)[:1].upper() + str(name)[1:].replace("_", " "))
