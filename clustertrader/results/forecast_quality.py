"""How well a forecast's scores ranked the returns that followed, before any hedge or cost."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from clustertrader.market.calendar import to_dates
from clustertrader.market.data import MarketData
from clustertrader.portfolio.decision_log import DecisionLog
from clustertrader.results.inference import NORMAL

HORIZONS = (1, 2, 5, 10, 21, 63)
NEXT_FILL = 0
"""In place of a horizon: up to the next decision's fill."""
QUANTILES = 5
BLOCK = 100  # decisions; a wide market's whole history would take many times its own memory
MIN_STOCKS = QUANTILES
MIN_PERIODS = 10  # independent ones; an interval from fewer is too narrow


class _Measures(NamedTuple):
    """Of one view. Both have a row for each decision."""

    rank_ic: np.ndarray
    """A column for `NEXT_FILL`, and for each of `HORIZONS`."""
    quantile_returns: np.ndarray


@dataclass(frozen=True, eq=False)
class ForecastQuality:
    """Returns run from the price at which a decision is filled, so a move that no order could catch does not count.

    Each table has the view `raw`, and `within_clusters` if there are clusters: there, scores and returns are both
    taken relative to their cluster's mean. A stock that stops trading keeps its last price.
    """

    scores: pd.DataFrame
    """Decision dates by tickers; NaN where there was no score."""
    labels: np.ndarray | None
    """Shaped like `scores`; -1 for no cluster."""
    prices: np.ndarray
    """Sessions by tickers: the prices that orders fill at, without gaps once a stock is listed."""
    fill_rows: np.ndarray
    """For each decision, the row of `prices` that fills it."""
    sessions_per_year: int

    @cached_property
    def rank_ic(self) -> pd.DataFrame:
        """By decision date, Spearman's correlation of the scores with returns up to the next decision's fill."""
        return self._rank_ic(NEXT_FILL).dropna(how="all")

    @cached_property
    def by_horizon(self) -> pd.DataFrame:
        """By `sessions` held: the mean rank IC of each view, and its 95% interval as `VIEW_low` and `VIEW_high`."""
        spacing = np.diff(self.fill_rows).mean() if len(self.fill_rows) > 1 else 1
        rows: dict[int, dict[str, float]] = {}
        for sessions in HORIZONS:
            for view, series in self._rank_ic(sessions).items():
                if len(values := series.dropna().to_numpy()):
                    mean, margin = values.mean(), _margin(values, overlap=int(np.ceil(sessions / spacing)))
                    figures = {f"{view}": mean, f"{view}_low": mean - margin, f"{view}_high": mean + margin}
                    rows.setdefault(sessions, {}).update(figures)
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("sessions")

    @cached_property
    def by_quantile(self) -> pd.DataFrame:
        """By fifth of the scores, 5 the highest: the yearly return above the mean stock's, without compounding."""
        sessions, table = self._next_fill_rows - self.fill_rows, {}
        for view, measures in self._measures.items():
            means = measures.quantile_returns
            held = sessions @ np.isfinite(means)
            table[view] = np.nansum(means, axis=0) / np.where(held > 0, held, np.nan) * self.sessions_per_year
        return pd.DataFrame(table, pd.RangeIndex(1, QUANTILES + 1, name="quantile"))

    @property
    def _next_fill_rows(self) -> np.ndarray:
        return np.append(self.fill_rows[1:], len(self.prices))

    def _rank_ic(self, horizon: int) -> pd.DataFrame:
        column = (NEXT_FILL, *HORIZONS).index(horizon)
        return pd.DataFrame({view: each.rank_ic[:, column] for view, each in self._measures.items()}, self.scores.index)

    @cached_property
    def _measures(self) -> dict[str, _Measures]:
        found: dict[str, list[_Measures]] = {}
        for first in range(0, len(self.fill_rows), BLOCK):
            block = slice(first, first + BLOCK)
            starts = self._prices_at(self.fill_rows[block])
            end_rows = [self._next_fill_rows[block], *(self.fill_rows[block] + sessions for sessions in HORIZONS)]
            returns = [self._prices_at(rows) / starts - 1 for rows in end_rows]
            scores = np.where(np.isnan(starts), np.nan, self.scores.iloc[block].to_numpy(float))
            found.setdefault("raw", []).append(_measure(scores, returns))
            if self.labels is not None:
                labels = np.where(np.isfinite(scores), self.labels[block], -1)
                relative = _measure(_within(scores, labels), [_within(each, labels) for each in returns])
                found.setdefault("within_clusters", []).append(relative)
        return {view: _Measures(*map(np.concatenate, zip(*blocks, strict=True))) for view, blocks in found.items()}

    def _prices_at(self, rows: np.ndarray) -> np.ndarray:
        """NaN past the last session."""
        return np.where(rows[:, None] < len(self.prices), self.prices[np.minimum(rows, len(self.prices) - 1)], np.nan)


def forecast_quality(market: MarketData, decisions: DecisionLog, fill: str) -> ForecastQuality | None:
    """That of a run with this `fill` setting; None unless its strategy is a `Forecast`."""
    if not (decisions.is_forecast and decisions.days):
        return None
    prices = market.close_values
    if fill == "next-open" and market.open_values is not None:
        prices = np.where(market.open_values > 0, market.open_values, prices)
    scores, labels = np.array(decisions.stages["signal"]), np.array(decisions.labels)
    scores[scores == 0] = np.nan
    return ForecastQuality(
        pd.DataFrame(scores, to_dates(decisions.days), market.tickers, copy=False),
        labels if labels.max() > 0 else None,
        pd.DataFrame(prices[market.full_rows], copy=False).ffill().to_numpy(),
        market.days[market.full_rows].searchsorted(decisions.days) + (fill != "same-close"),
        market.sessions_per_year,
    )


def _measure(scores: np.ndarray, returns: list[np.ndarray]) -> _Measures:
    """`returns` has an array for each horizon. On a date, every stock with a score has one, or none has."""
    known = np.isfinite(scores)
    known &= known.sum(axis=1, keepdims=True) >= MIN_STOCKS
    score_ranks = _ranks(np.where(known, scores, np.nan))
    returns = [np.where(known, each, np.nan) for each in returns]
    rank_ic = _correlations(score_ranks, map(_ranks, returns))
    return _Measures(rank_ic, _quantile_returns(score_ranks, returns[0]))


def _correlations(values: np.ndarray, others: Iterable[np.ndarray]) -> np.ndarray:
    """Rows by `others`: the correlation of each row with the same row of each."""
    values, columns = _centred(values), []
    squares = np.vecdot(values, values)
    for other in map(_centred, others):
        spread = np.sqrt(squares * np.vecdot(other, other))
        columns.append(np.vecdot(values, other) / np.where(spread > 0, spread, np.nan))
    return np.column_stack(columns)


def _quantile_returns(score_ranks: np.ndarray, returns: np.ndarray) -> np.ndarray:
    """Decisions by quantiles: the mean return above the mean stock's."""
    known = np.isfinite(returns)
    fifths = np.floor((score_ranks - 0.5) / np.maximum(known.sum(axis=1, keepdims=True), 1) * QUANTILES)
    members, excess = np.array([known & (fifths == each) for each in range(QUANTILES)]), _centred(returns)
    counts = members.sum(axis=2)
    return (np.vecdot(members, excess) / np.where(counts, counts, np.nan)).T


def _ranks(values: np.ndarray) -> np.ndarray:
    """Along each row, from 1; ties share their mean. pandas and SciPy take three times as long, for a stable sort."""
    missing = np.isnan(values)
    filled = np.where(missing, np.inf, values)  # NumPy's quick sort is for arrays without NaN
    order = filled.argsort(axis=1)
    ordered = np.take_along_axis(filled, order, axis=1)
    starts_tie = np.ones(values.shape, bool)
    starts_tie[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    firsts = np.flatnonzero(starts_tie)
    lengths = np.diff(firsts, append=values.size)
    means = firsts % values.shape[1] + (lengths + 1) / 2
    ranks = np.empty(values.shape)
    np.put_along_axis(ranks, order, np.repeat(means, lengths).reshape(values.shape), axis=1)
    return np.where(missing, np.nan, ranks)


def _centred(values: np.ndarray) -> np.ndarray:
    """Less each row's mean, and 0 where missing."""
    known = np.isfinite(values)
    means = values.sum(axis=1, where=known, keepdims=True) / np.maximum(known.sum(axis=1, keepdims=True), 1)
    return np.where(known, values - means, 0.0)


def _within(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Less the mean of the stock's cluster on that date; NaN where it has no mate."""
    known = np.isfinite(values) & (labels >= 0)
    groups = (np.arange(len(labels))[:, None] * (int(labels.max()) + 1) + labels)[known]
    sizes = np.bincount(groups)[groups]
    relative = np.full(values.shape, np.nan)
    relative[known] = np.where(sizes > 1, values[known] - np.bincount(groups, values[known])[groups] / sizes, np.nan)
    return relative


def _margin(values: np.ndarray, overlap: int) -> float:
    """Half the 95% interval of a mean of values whose returns `overlap`, by Newey and West's estimator."""
    if len(values) < MIN_PERIODS * overlap:
        return np.nan
    lags = 2 * overlap
    running_sums = np.convolve(values - values.mean(), np.ones(lags))
    return float(NORMAL.inv_cdf(0.975) * np.sqrt(running_sums @ running_sums / lags) / len(values))
