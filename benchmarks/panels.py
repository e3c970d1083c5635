"""The five reference panels on which our own methods are judged."""

import numpy as np
from common import DATA, real_market

PANELS = ("sp500", "delisted", "nikkei225", "us-wide", "india")
TOP = {"us-wide": 1000, "india": 400}


def panel(name):
    """With index membership or its most traded stocks, and with traded value where that is known."""
    membership, traded = DATA / name / "membership.csv", DATA / name / "traded_value.parquet"
    return real_market(
        name,
        membership=membership if membership.exists() else None,
        fields={"traded_value": traded} if traded.exists() else None,
        top=TOP.get(name),
    )


def month_ends(market):
    """The rows of each whole month's last full session."""
    rows = market.full_rows
    return rows[:-1][np.diff(market.dates[rows].month) != 0]


def spread(items, most):
    """At most `most` of `items`, evenly spaced."""
    return [items[int(at)] for at in np.linspace(0, len(items) - 1, min(most, len(items))).round()]
