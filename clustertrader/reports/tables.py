"""Results as tables of text, for the terminal and the pages alike."""

from collections.abc import Iterable

import pandas as pd

from clustertrader.results.performance import Performance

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


def metrics_table(result: Performance) -> pd.DataFrame:
    figures = result.figures
    rows = [
        [label, *(style.format(figures[column][key]) for column in ("net", "gross", "benchmark"))]
        for key, (label, style) in LABELS.items()
    ]
    turnover = f"{figures['turnover_per_day']:.3f}"
    rows.append(["Turnover per day", turnover, turnover, f"{figures['benchmark_turnover_per_day']:.3f}"])
    rows.append(["Break-even cost", f"{figures['breakeven_bps']:.1f} bp", "", ""])
    return pd.DataFrame(rows, columns=["", "Net", "Gross", "Equal-weight benchmark"])


def describe_terms(result: Performance) -> str:
    settings, dates = result.settings, result.returns.index
    costs = "the venue's costs" if settings["cost_bps"] is None else f"{settings['cost_bps']:.3g} bp a trade"
    return (
        f"{dates[0]:%Y-%m-%d} to {dates[-1]:%Y-%m-%d}, {settings['fill']} fills, {costs}, "
        f"{settings['borrow_bps']:g} bp a year on shorts"
    )


def summary_table(summary: pd.DataFrame) -> pd.DataFrame:
    """The columns of summary.csv that fit a screen."""
    columns = {
        "net_cagr": ("Annual net", "{:.1%}"),
        "net_volatility": ("Vol.", "{:.1%}"),
        "net_max_drawdown": ("Max draw.", "{:.1%}"),
        "net_sharpe": ("Sharpe net", "{:.2f}"),
        "gross_sharpe": ("Sharpe gross", "{:.2f}"),
        "turnover_per_day": ("Turnover", "{:.3f}"),
        "breakeven_bps": ("Break-even bp", "{:.1f}"),
    }
    shown = {label: summary[key].map(style.format, na_action="ignore") for key, (label, style) in columns.items()}
    return pd.DataFrame({"Strategy": summary["strategy"], **shown}).fillna("")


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
