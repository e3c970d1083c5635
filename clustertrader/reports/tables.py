"""Results as tables of text, for the terminal and the pages alike."""

from collections.abc import Iterable

import pandas as pd

from clustertrader.results.comparison import BENCHMARK
from clustertrader.results.performance import Performance
from clustertrader.results.ranking import hurdle

NET, GROSS, EQUAL_WEIGHT = "Net", "Gross", "Equal weight"
SERIES = {"net": NET, "gross": GROSS, "benchmark": EQUAL_WEIGHT}
BREAKEVEN_LABELS = {BENCHMARK: "Lead gone at", "cash": "Profit gone at"}
BREAKEVEN_MEANING = (
    "There are two break-even costs a trade: the one at which a long book's lead over equal weight is gone, and the "
    "one at which a neutral book's profit over cash is."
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


def labelled_returns(result: Performance) -> pd.DataFrame:
    """`result.returns` under the names that pages use."""
    return result.returns.rename(columns=SERIES)


def labelled_figures(result: Performance) -> dict[str, dict[str, float]]:
    """The figures of each column of `labelled_returns`."""
    return {label: result.figures[key] for key, label in SERIES.items()}


def metrics_table(result: Performance) -> pd.DataFrame:
    figures = result.figures
    rows = [
        [label, *(style.format(figures[column][key]) for column in ("net", "gross", "benchmark"))]
        for key, (label, style) in LABELS.items()
    ]
    turnover = f"{figures['turnover_per_day']:.2%}"
    rows.append(["Turnover per day", turnover, turnover, f"{figures['benchmark_turnover_per_day']:.2%}"])
    rows.append(
        [
            f"Break-even cost: {BREAKEVEN_LABELS[hurdle(result.is_long)].lower()}",
            f"{figures['breakeven_bps']:.1f} bp",
            "",
            "",
        ]
    )
    return pd.DataFrame(rows, columns=["", "Net", "Gross", "Equal-weight benchmark"])


def describe_terms(result: Performance) -> str:
    settings, dates = result.settings, result.returns.index
    costs = "the venue's costs" if settings["cost_bps"] is None else f"{settings['cost_bps']:.3g} bp a trade"
    return (
        f"{dates[0]:%Y-%m-%d} to {dates[-1]:%Y-%m-%d}, {settings['fill']} fills, {costs}, "
        f"{settings['borrow_bps']:g} bp a year on shorts"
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
    return text.rename(columns=lambda name: str(name).replace("_", " ").capitalize())
