"""The part of a backtest's page in which a reader looks up why a stock was held."""

import numpy as np

from clustertrader.market.calendar import month_of, to_text
from clustertrader.reports.page import Page
from clustertrader.results.result import RunResult

EXPLAINED_CELLS = 40_000  # stocks times decisions, which bounds what the page's search adds to its size


def explained_decisions(days: list[int], stocks: int) -> np.ndarray:
    """Positions of the decisions that fit the page: all, or else the last of evenly spaced months up to the end."""
    most = max(EXPLAINED_CELLS // stocks, 1)
    if len(days) <= min(most, 100):
        return np.arange(len(days))
    month_ends = np.flatnonzero(np.diff(month_of(np.array(days)), append=-(10**6)))
    return month_ends[:: -int(np.ceil(len(month_ends) / most))][::-1]


def add_explanations(page: Page, result: RunResult) -> None:
    explainer, market, days = result.explainer, result.market, result.decisions.days
    positions, decisions, numbers = explained_decisions(days, len(market.tickers)), [], set()
    for position in positions:
        reasons, weights = explainer.reasons(position), explainer.weights(position)
        listed = np.any([reasons["eligible"], *weights.values()], axis=0)
        reasons = {name: column[listed] for name, column in reasons.items()}
        numbers.update(reasons["cluster"][reasons["cluster"] > 0].astype(int).tolist())
        decisions.append(
            {
                "date": to_text(days[position]),
                "stocks": np.flatnonzero(listed).tolist(),
                "weights": [[step, _packed(100 * column[listed])] for step, column in weights.items()],
                **{name: _packed(column) for name, column in reasons.items() if not np.isnan(column).all()},
            }
        )
    text = "Find a stock, and pick a decision."
    if len(positions) < len(days):
        text += f" This page has {len(positions)} of the {len(days):,} decisions."
        text += " In Python, result.explain has them all."
    page.section("Why is it held?", text)
    largest = int(np.abs(result.decisions.weights[-1]).argmax())
    data = {
        "tickers": market.tickers.tolist(),
        "names": [""] * len(market.tickers) if market.names is None else market.names.tolist(),
        "first": market.tickers[largest],
        "scoreName": explainer.score_name,
        "clusters": {number: explainer.clusters.titles[number] for number in numbers if explainer.clusters},
        "decisions": decisions[::-1],
    }
    page.widget("explain.html", data)


def _packed(values: np.ndarray) -> str:
    """Whole numbers, and four digits of the others, between commas; nothing for NaN."""
    formats = np.where(values % 1, "%.4g", "%.9g").tolist()
    return (",".join(formats) % tuple(values.tolist())).replace("nan", "")
