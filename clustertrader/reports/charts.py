"""Plotly figures as plain data. Plotly reads markup in any text, so every label is escaped here."""

from html import escape
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

# Okabe and Ito's colours, which colour-blind readers can tell apart, then others.
COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#6b6b6b", "#b8ad00"),
    *("#7b3294", "#8c510a", "#1b1b1b", "#a6d96a", "#f4a582", "#35978f", "#c51b7d", "#80659d", "#9e9e9e"),
)


class Chart(NamedTuple):
    title: str
    traces: list[dict[str, Any]]
    layout: dict[str, Any]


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


def trace(name: object, x: Any, y: Any, text: Any = None, **style: Any) -> dict[str, Any]:
    hover = {} if text is None else {"hovertext": plain(text), "hoverinfo": "text"}
    return {
        "type": "scatter",
        "mode": "lines",
        "name": plain(str(name)),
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
    legend = {"orientation": "h", "y": 1.01, "yanchor": "bottom"} if len(traces) < 7 else {}
    common = {"height": height, "margin": {"t": 16, "r": 16, "b": 40, "l": 50}, "colorway": COLOURS, "legend": legend}
    return Chart(title, traces, common | axes | layout)


def lines(title: str, frame: pd.DataFrame, x_title: str, y_title: str, style: str = "", **layout: Any) -> Chart:
    """A line for each column, over the index. `style` is a d3 number format, such as ".0%"."""
    mode = "lines" if len(frame) > 12 else "lines+markers"
    traces = [trace(name, frame.index, column, mode=mode, line={"width": 1.6}) for name, column in frame.items()]
    y_axis = {"tickformat": style} | layout.pop("yaxis", {})
    return chart(title, traces, x_title, y_title, yaxis=y_axis, hovermode="x unified", **layout)


def areas(title: str, frame: pd.DataFrame, y_title: str) -> Chart:
    """Shares stacked over time."""
    traces = [trace(name, frame.index, column, stackgroup="all", line={"width": 0}) for name, column in frame.items()]
    return chart(title, traces, "Date", y_title, yaxis={"tickformat": ".0%"})


def bars(title: str, frame: pd.DataFrame, x_title: str, y_title: str, style: str = "") -> Chart:
    """A group of bars for each row."""
    traces = [trace(name, frame.index, column, type="bar") for name, column in frame.items()]
    return chart(title, traces, x_title, y_title, xaxis={"type": "category"}, yaxis={"tickformat": style})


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
    return chart(title, [cells], x_title, y_title, height=height, xaxis=axis, yaxis=axis | {"autorange": "reversed"})
