"""Plotly figures as plain data. Plotly reads markup in any text, so every label is escaped here."""

import re
import textwrap
from html import escape
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart, then others.
COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#6b6b6b", "#b8ad00"),
    *("#7b3294", "#8c510a", "#1b1b1b", "#a6d96a", "#f4a582", "#35978f", "#c51b7d", "#80659d", "#9e9e9e"),
)
STANDING_COLOURS = {"Net": COLOURS[0], "Gross": COLOURS[5], "Equal weight": COLOURS[6]}
NAME_WIDTH = 38  # characters of a legend entry that fit a phone


class Chart(NamedTuple):
    title: str
    traces: list[dict[str, Any]]
    layout: dict[str, Any]
    least_width: int = 0
    """In pixels. On a narrower screen the chart scrolls sideways."""

    def figure(self) -> "Figure":
        """The chart on its own, for a notebook."""
        from plotly.graph_objects import Figure

        own = {
            "title": {"text": plain(self.title)},
            "template": "none",
            "height": self.layout["height"] + 90,
            "margin": self.layout["margin"] | {"t": 56},
        }
        return Figure(self.traces, self.layout | own)


def plain(values: Any, digits: int = 5) -> Any:
    """JSON for plotly: text escaped, numbers rounded, gaps as null."""
    if isinstance(values, str):
        return escape(values, quote=False)
    array = np.asarray(values)
    if array.dtype.kind == "M":
        return array.astype("datetime64[D]").astype(str).tolist()
    if array.dtype.kind == "f":
        return np.where(np.isfinite(array), array.astype(float).round(digits), None).tolist()  # type: ignore[call-overload]
    return array.tolist() if array.dtype.kind in "iub" else [plain(str(value)) for value in array]


def wrapped(name: object, width: int = NAME_WIDTH) -> str:
    """A name in lines short enough for a legend or an axis, broken between a SPEC's keys where it can be."""
    rows = [""]
    for word in re.split(r"(?<=[ ,:])", str(name)):
        for piece in textwrap.wrap(word, width, drop_whitespace=False):
            if len(rows[-1] + piece) > width:
                rows.append("")
            rows[-1] += piece
    return "<br>".join(map(plain, rows))


def trace(name: object, x: Any, y: Any, text: Any = None, **style: Any) -> dict[str, Any]:
    hover = {} if text is None else {"hovertext": plain(text), "hoverinfo": "text"}
    return {
        "type": "scatter",
        **({} if "type" in style else {"mode": "lines"}),
        "name": wrapped(name),
        "x": plain(x),
        "y": plain(y),
        **hover,
        **style,
    }


def chart(
    title: str, traces: list[dict[str, Any]], x_title: str, y_title: str, *, height: int = 340, **layout: Any
) -> Chart:
    """`layout` is plotly's; what it says of `xaxis` and `yaxis` is added to the titles."""
    axes = {
        name: {"title": {"text": plain(text), "standoff": 8}, "automargin": True, "gridcolor": "#edf0f4"}
        | layout.pop(name, {})
        for name, text in (("xaxis", x_title), ("yaxis", y_title))
    }
    common = {
        "height": height,
        "colorway": COLOURS,
        "hoverlabel": {"namelength": -1},
        # The toolbar has the top margin to itself, and the legend the bottom.
        "margin": {"t": 28, "r": 16, "b": 40, "l": 50},
        "legend": {
            "orientation": "h",
            "xref": "container",
            "x": 0,
            "yref": "container",
            "y": 0,
            "traceorder": "normal",
        },
    }
    return Chart(title, traces, common | axes | layout)


def _number_axis(style: str) -> dict[str, Any]:
    """Ticks take the digits that they need. Hover has enough to tell a small figure from zero."""
    if style.endswith("%"):
        return {"tickformat": ",.3~%", "hoverformat": ",.2%"}
    return {"tickformat": style, "hoverformat": style or ",.4~f"}


def _index_axis(index: pd.Index) -> dict[str, Any]:
    if not isinstance(index, pd.DatetimeIndex):
        return {}
    # Over a few days, plotly's own ticks would be hours.
    days = {"tickvals": plain(index[::2]), "tickformat": "%Y-%m-%d"} if len(index) < 8 else {}
    return {"hoverformat": "%a %Y-%m-%d", **days}


def lines(title: str, frame: pd.DataFrame, x_title: str, y_title: str, style: str = "", **layout: Any) -> Chart:
    """A line for each column, over the index, with the first on top. `style` is a d3 number format, such as "%"."""
    mode = "lines" if len(frame) > 12 else "lines+markers"
    traces = [trace(name, frame.index, column, mode=mode, line={"width": 1.6}) for name, column in frame.items()]
    if len(traces) > 1:
        traces[0]["zorder"] = 1
    x_axis = _index_axis(frame.index) | layout.pop("xaxis", {})
    y_axis = _number_axis(style) | layout.pop("yaxis", {})
    return chart(title, traces, x_title, y_title, xaxis=x_axis, yaxis=y_axis, hovermode="x unified", **layout)


def growth(returns: pd.DataFrame) -> Chart:
    """Daily returns, compounded. A series that starts late joins the first column where that then stands."""
    started = returns.notna().cummax()
    equity = (1 + returns.where(started, returns.iloc[:, 0], axis="index")).cumprod().where(started)
    return lines("Growth of 1", equity, "Date", "Equity, starting from 1")


def areas(title: str, frame: pd.DataFrame, y_title: str) -> Chart:
    """Shares stacked over time."""
    traces = [trace(name, frame.index, column, stackgroup="all", line={"width": 0}) for name, column in frame.items()]
    x_axis = _index_axis(frame.index)
    return chart(title, traces, "Date", y_title, xaxis=x_axis, yaxis=_number_axis("%"), hovermode="x unified")


def bars(title: str, frame: pd.DataFrame, x_title: str, y_title: str, style: str = "") -> Chart:
    """A group of bars for each row."""
    traces = [trace(name, frame.index, column, type="bar") for name, column in frame.items()]
    return chart(title, traces, x_title, y_title, xaxis={"type": "category"}, yaxis=_number_axis(style))


def ranked_bars(title: str, shares: pd.Series, labels: pd.Index, x_title: str, y_title: str) -> Chart:
    """A bar for each row, from the top down. The axis has the `labels`, and hover the rows' own names."""
    names, text = (
        [wrapped(label, NAME_WIDTH * 2 // 3) for label in labels],
        shares.index + shares.map(": {:.2%}".format),
    )
    colours = np.where(shares < 0, COLOURS[3], COLOURS[0]).tolist()
    drawn = trace(shares.name, shares, [], text, type="bar", orientation="h", marker={"color": colours}) | {"y": names}
    height = 90 + len(names) * (6 + 14 * (1 + max(name.count("<br>") for name in names)))
    y_axis = {"type": "category", "autorange": "reversed", "dtick": 1, "ticksuffix": " "}
    return chart(title, [drawn], x_title, y_title, height=height, xaxis=_number_axis("%"), yaxis=y_axis)


def heatmap(
    title: str,
    frame: pd.DataFrame,
    x_title: str,
    y_title: str,
    *,
    signed: bool = True,
    height: int = 460,
    most: int = 600,
) -> Chart:
    """Correlations from -1 to 1 or, if not `signed`, amounts from zero. Small ones show their numbers.

    Past `most` rows or columns, an even sample of them is drawn.
    """
    frame = frame.iloc[:: -(-len(frame) // most), :: -(-frame.shape[1] // most)]
    diverging = {"zmin": -1, "zmax": 1, "colorscale": [[0, "#2166ac"], [0.5, "#ffffff"], [1, "#b2182b"]]}
    scale = diverging if signed else {"zmin": 0, "colorscale": [[0, "#ffffff"], [1, "#4292c6"]]}
    small = max(frame.shape) <= 20
    cells = trace("", frame.columns, frame.index, type="heatmap", z=plain(frame.to_numpy(), 3 if small else 2), **scale)
    if small:
        cells["texttemplate"] = "%{z:.2f}" if frame.to_numpy().dtype.kind == "f" else "%{z}"
        cells["textfont"] = {"size": 10}
    axis = {"type": "category", "showticklabels": max(frame.shape) <= 60}
    drawn = chart(title, [cells], x_title, y_title, height=height, xaxis=axis, yaxis=axis | {"autorange": "reversed"})
    label_width = 7 * max(len(str(label)) for label in frame.index) if axis["showticklabels"] else 0
    return drawn._replace(least_width=label_width + 130 + min(36 * frame.shape[1], 340))
