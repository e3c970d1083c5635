"""How well a forecast's scores ranked the returns that followed, before any hedge or cost."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from clustertrader.market.calendar import to_dates
from clustertrader.market.data import MarketData
from clustertrader.portfolio.decision_log import DecisionLog
from clustertrader.results.inference import NORMAL

HORIZONS = (1, 2, 5, 10, 21, 63)
QUANTILES = 5
BLOCK = 100  # decisions; a wide market's whole history would take many times its own memory
MIN_STOCKS = QUANTILES
MIN_PERIODS = 10  # independent ones; an interval from fewer is too narrow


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
        return self._rank_ic(self._next_fill_rows).dropna(how="all")

    @cached_property
    def by_horizon(self) -> pd.DataFrame:
        """By `sessions` held: the mean rank IC of each view, and its 95% interval as `VIEW_low` and `VIEW_high`."""
        spacing = np.diff(self.fill_rows).mean() if len(self.fill_rows) > 1 else 1
        rows: dict[int, dict[str, float]] = {}
        for sessions in HORIZONS:
            for view, series in self._rank_ic(self.fill_rows + sessions).items():
                if len(values := series.dropna().to_numpy()):
                    mean, margin = values.mean(), _margin(values, overlap=int(np.ceil(sessions / spacing)))
                    figures = {f"{view}": mean, f"{view}_low": mean - margin, f"{view}_high": mean + margin}
                    rows.setdefault(sessions, {}).update(figures)
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("sessions")

    @cached_property
    def by_quantile(self) -> pd.DataFrame:
        """By fifth of the scores, 5 the highest: the yearly return above the mean stock's, without compounding."""
        sessions, table = self._next_fill_rows - self.fill_rows, {}
        for view, means in self._measured(_quantile_returns, self._next_fill_rows).items():
            held = sessions @ np.isfinite(means)
            table[view] = np.nansum(means, axis=0) / np.where(held > 0, held, np.nan) * self.sessions_per_year
        return pd.DataFrame(table, pd.RangeIndex(1, QUANTILES + 1, name="quantile"))

    @property
    def _next_fill_rows(self) -> np.ndarray:
        return np.append(self.fill_rows[1:], len(self.prices))

    def _rank_ic(self, end_rows: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(self._measured(_rank_correlations, end_rows), self.scores.index)

    def _measured(
        self, measure: Callable[[np.ndarray, np.ndarray], np.ndarray], end_rows: np.ndarray
    ) -> dict[str, np.ndarray]:
        """For each view, `measure` of the scores and the returns up to `end_rows`, a block of decisions at a time."""
        found: dict[str, list[np.ndarray]] = {}
        for first in range(0, len(end_rows), BLOCK):
            block = slice(first, first + BLOCK)
            starts, ends, scores = self.fill_rows[block], end_rows[block], self.scores.iloc[block].to_numpy(float)
            returns, known = np.full(scores.shape, np.nan), ends < len(self.prices)
            returns[known] = self.prices[ends[known]] / self.prices[starts[known]] - 1
            scores, returns = _paired(scores, returns)
            found.setdefault("raw", []).append(measure(scores, returns))
            if self.labels is not None:
                relative = _paired(_within(scores, self.labels[block]), _within(returns, self.labels[block]))
                found.setdefault("within_clusters", []).append(measure(*relative))
        return {view: np.concatenate(blocks) for view, blocks in found.items()}


def forecast_quality(market: MarketData, decisions: DecisionLog, fill: str) -> ForecastQuality | None:
    """That of a run with this `fill` setting; None unless its strategy is a `Forecast`."""
    if not (decisions.is_forecast and decisions.days):
        return None
    prices = market.close_values
    if fill == "next-open" and market.open_values is not None:
        prices = np.where(market.open_values > 0, market.open_values, prices)
    weights, labels = np.array(decisions.stages["signal"]), np.array(decisions.labels)
    return ForecastQuality(
        pd.DataFrame(np.where(weights == 0, np.nan, weights), to_dates(decisions.days), market.tickers),
        labels if labels.max() > 0 else None,
        pd.DataFrame(prices[market.full_rows]).ffill().to_numpy(),
        market.days[market.full_rows].searchsorted(decisions.days) + (fill != "same-close"),
        market.sessions_per_year,
    )


def _rank_correlations(scores: np.ndarray, returns: np.ndarray) -> np.ndarray:
    scores, returns = (np.nan_to_num(_centred(_ranks(values))) for values in (scores, returns))
    spread = np.sqrt((scores**2).sum(axis=1) * (returns**2).sum(axis=1))
    return (scores * returns).sum(axis=1) / np.where(spread > 0, spread, np.nan)


def _quantile_returns(scores: np.ndarray, returns: np.ndarray) -> np.ndarray:
    """Decisions by quantiles: the mean return above the mean stock's."""
    fifths = np.floor((_ranks(scores) - 0.5) / np.isfinite(scores).sum(axis=1, keepdims=True) * QUANTILES)
    excess = pd.DataFrame(_centred(returns))
    return np.column_stack([excess.where(fifths == each).mean(axis=1) for each in range(QUANTILES)])


def _paired(scores: np.ndarray, returns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    known = np.isfinite(scores + returns)
    known &= known.sum(axis=1, keepdims=True) >= MIN_STOCKS
    return np.where(known, scores, np.nan), np.where(known, returns, np.nan)


def _ranks(values: np.ndarray) -> np.ndarray:
    return pd.DataFrame(values).rank(axis=1).to_numpy()


def _centred(values: np.ndarray) -> np.ndarray:
    counts = np.maximum(np.isfinite(values).sum(axis=1, keepdims=True), 1)
    return values - np.nansum(values, axis=1, keepdims=True) / counts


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
