"""The tear sheet's charts: drawn by quantstats, then given axes that tell the truth."""

import io
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from clustertrader.reports.tables import EQUAL_WEIGHT, NET
from clustertrader.reports.tearsheet.rows import with_opening_day

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MIN_MONTHS = 4  # for a distribution of monthly returns
PERIODS = {"Daily": "D", "Weekly": "W", "Monthly": "M", "Quarterly": "Q", "Yearly": "Y"}
STYLE = {
    "figure.hooks": [f"{__name__}:_skip_layout"],
    "svg.fonttype": "none",  # text as text, in the browser's font: smaller and quicker
    "text.parse_math": False,  # names are users' text
    "font.size": 11,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#dddddd",
    "grid.linewidth": 0.5,
    "xtick.color": "#666666",
    "ytick.color": "#666666",
    "xtick.major.size": 0,
    "ytick.major.size": 0,
}


def _skip_layout(figure: "Figure") -> None:
    """quantstats spends a third of its time on margins for labels that we then replace. `_svg` sets ours."""
    vars(figure).update(tight_layout=lambda **_: None, autofmt_xdate=lambda: None)


@contextmanager
def quantstats_style() -> Iterator[None]:
    """Load quantstats and draw off screen, leaving the user's matplotlib settings as they were."""
    import matplotlib
    import matplotlib.style

    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)  # a line per label where Arial is absent
    backend = matplotlib.get_backend(auto_select=False)
    if backend:  # importing backtrader.plot selects Tk, which needs a screen
        matplotlib.use("svg")
    try:
        with matplotlib.rc_context():
            import quantstats  # noqa: F401  it sets a global theme as it loads

            matplotlib.style.use(["default", STYLE])
            yield
    finally:
        if backend:
            with suppress(ImportError):
                matplotlib.use(backend)


def draw_charts(returns: pd.DataFrame, cash: pd.Series, periods: int) -> dict[str, str]:
    """SVG by quantstats' name for each chart. Those that the run is too short for are left out.

    So are two that are wrong: its log scale is linear up to 200%, and its sum of daily returns is zero at weekends.
    """
    from quantstats import plots

    net, benchmark = returns[NET], returns[EQUAL_WEIGHT]
    own = returns.drop(columns=EQUAL_WEIGHT).squeeze(axis="columns")
    monthly = _compounded(returns[[NET, EQUAL_WEIGHT]], "M")
    half_year, opened = (periods + 1) // 2, with_opening_day(net)
    tall: dict[str, Any] = {"figsize": (8, 4), "ylabel": "", "show": False, "subtitle": False}
    low = tall | {"figsize": (8, 3)}
    rolling = low | {"period": half_year, "periods_per_year": periods}

    figures = {
        "returns": _dated(plots.returns(own, benchmark, **tall)),
        "vol_returns": _dated(plots.returns(net, benchmark, match_volatility=True, **tall)),
        "eoy_returns": _label_years(plots.yearly_returns(own, benchmark, **tall), returns.index.year.unique()),
    }
    if len(monthly) >= MIN_MONTHS and monthly.std().min() > 1e-9:
        figures["monthly_dist"] = plots.histogram(net, benchmark, **tall)
        _in_percent(figures["monthly_dist"], "x")
    if len(returns) > half_year + 20:
        beta = plots.rolling_beta(net, benchmark, window1=half_year, window2=periods, **low)
        figures |= {
            "rolling_beta": _dated(_blank_warm_up(beta, (half_year, periods)), percent=False),
            "rolling_vol": _dated(plots.rolling_volatility(net, benchmark, **rolling)),
            "rolling_sharpe": _dated(plots.rolling_sharpe((net - cash).rename(NET), **rolling), percent=False),
            "rolling_sortino": _dated(plots.rolling_sortino((net - cash).rename(NET), **rolling), percent=False),
        }
    if net.min() < 0:
        figures["dd_periods"] = _dated(plots.drawdowns_periods(opened, title=NET, **tall))
        figures["dd_plot"] = _dated(plots.drawdown(opened, **low))
    heatmap = plots.monthly_heatmap(net, figsize=(8, 4), cbar=False, returns_label=NET, ylabel="", show=False)
    figures["monthly_heatmap"] = _blank_other_months(heatmap, monthly.index)
    if len(monthly) >= MIN_MONTHS:
        figures["returns_dist"] = _in_percent(_return_quantiles(net), "y")
    return {name: _svg(figure) for name, figure in figures.items()}


def _compounded(returns: pd.DataFrame | pd.Series, period: str) -> pd.DataFrame | pd.Series:
    return returns.add(1).groupby(returns.index.to_period(period)).prod() - 1


def _in_percent(figure: "Figure", axis: str) -> "Figure":
    """quantstats cuts its labels to whole percents, so that 2.5% reads 2%, and a quiet run's all read 0%."""
    getattr(figure.axes[0], f"{axis}axis").set_major_formatter(lambda value, _: f"{round(100 * value, 4) + 0:,g}%")
    return figure


def _dated(figure: "Figure", *, percent: bool = True) -> "Figure":
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    locator = AutoDateLocator(minticks=3, maxticks=9)
    figure.axes[0].xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))
    return _in_percent(figure, "y") if percent else figure


def _label_years(figure: "Figure", years: pd.Index) -> "Figure":
    """quantstats assumes that pandas puts its bars at 0, 1, 2... Label them where they are."""
    axes = figure.axes[0]
    centres = np.mean([[bar.get_center()[0] for bar in bars] for bars in axes.containers], axis=0)
    step = -(-len(years) // 13)
    axes.set_xticks(centres[::step], years[::step].astype(str), rotation=0, horizontalalignment="center")
    axes.set_xticks([], minor=True)
    axes.set_xlim(centres[0] - 0.5, centres[-1] + 0.5)
    return _in_percent(figure, "y")


def _blank_warm_up(figure: "Figure", windows: tuple[int, int]) -> "Figure":
    """quantstats draws a beta of zero until a window is full, and counts those zeros in the mean that it marks."""
    short, long, mean, *_ = figure.axes[0].lines
    for line, window in zip((short, long), windows, strict=True):
        betas = np.array(line.get_ydata(), float)
        betas[: window - 1] = np.nan
        line.set_ydata(betas)
    mean.set_ydata([np.nanmean(np.asarray(short.get_ydata()))] * 2)
    return figure


def _blank_other_months(figure: "Figure", months: pd.PeriodIndex) -> "Figure":
    """quantstats shows a return of zero for the months before and after the run."""
    figure.axes[0].grid(False)
    for text in figure.axes[0].texts:
        month, row = map(int, text.get_position())
        text.set_visible(pd.Period(year=months[0].year + row, month=month + 1, freq="M") in months)
    return figure


def _return_quantiles(returns: pd.Series) -> "Figure":
    """In place of quantstats' chart, which loses each period that does not end on a session, and repeats the others."""
    from matplotlib.figure import Figure

    figure = Figure((8, 4))
    figure.suptitle(f"{NET} - Return Quantiles", y=0.94, fontweight="bold", fontsize=14)
    axes = figure.subplots()
    axes.spines[:].set_visible(False)
    samples = [_compounded(returns, period) for period in PERIODS.values()]
    style: dict[str, Any] = {"boxprops": {"facecolor": "#348dc1"}, "medianprops": {"color": "black"}}
    axes.boxplot(samples, tick_labels=list(PERIODS), widths=0.8, patch_artist=True, **style)
    return figure


def _svg(figure: "Figure") -> str:
    height = figure.get_figheight()  # in inches
    figure.subplots_adjust(left=0.1, right=0.98, bottom=0.4 / height, top=1 - 0.55 / height)
    figure.savefig(text := io.StringIO(), format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return "<svg" + text.getvalue().partition("<svg")[2]
