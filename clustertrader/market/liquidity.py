"""How much of each stock trades in a day, and how far its price moves: what impact and its limit go by."""

from typing import NamedTuple

import numpy as np

from clustertrader.market.gaps import carried

LIQUIDITY_SESSIONS = 63
FEWEST_RETURNS = 5
USUAL_VOLATILITY = 0.02
"""Stands in until a stock has `FEWEST_RETURNS`, so that a new listing does not trade for free."""
_BLOCK = 128  # sessions worked out together, since their windows overlap


class Liquidity(NamedTuple):
    """For each stock, over the `LIQUIDITY_SESSIONS` up to and with one session."""

    traded_value: np.ndarray
    """The daily mean, in money; NaN where it is unknown."""
    volatility: np.ndarray
    """The standard deviation of daily returns."""


class LiquidityHistory:
    def __init__(self, close: np.ndarray, traded_value: np.ndarray) -> None:
        self._close, self._traded_value = close, traded_value
        self._blocks: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def on(self, row: int) -> Liquidity:
        block, offset = divmod(row, _BLOCK)
        if block not in self._blocks:
            self._blocks[block] = self._compute(block * _BLOCK)
        traded_value, volatility = self._blocks[block]
        return Liquidity(traded_value[offset], volatility[offset])

    def _last_known(self, row: int, columns: np.ndarray) -> np.ndarray:
        known = ~np.isnan(self._traded_value[: row + 1, columns])
        return self._traded_value[row - known[::-1].argmax(axis=0), columns]

    def _compute(self, first: int) -> tuple[np.ndarray, np.ndarray]:
        start = max(first - LIQUIDITY_SESSIONS, 0)
        close, values = self._close[start : first + _BLOCK], self._traded_value[start : first + _BLOCK]
        returns = np.concatenate([np.full((1, close.shape[1]), np.nan), close[1:] / close[:-1] - 1])
        ends = np.arange(first - start, len(close)) + 1

        def trailing_sums(table: np.ndarray) -> np.ndarray:
            running = np.zeros((len(table) + 1, table.shape[1]))
            np.cumsum(np.where(np.isnan(table), 0, table), axis=0, out=running[1:])
            return running[ends] - running[np.maximum(ends - LIQUIDITY_SESSIONS, 0)]

        days, count = trailing_sums(~np.isnan(values)), trailing_sums(~np.isnan(returns))
        squares = trailing_sums(returns**2) - trailing_sums(returns) ** 2 / np.maximum(count, 1)
        volatility = np.sqrt(np.maximum(squares, 0) / np.maximum(count - 1, 1))
        mean = trailing_sums(values) / np.where(days > 0, days, np.nan)
        # After a long halt the last known day stands in: that is no time to trade for free.
        lacking = np.flatnonzero(np.isnan(mean).any(axis=0))
        last = carried(values[:, lacking], self._last_known(start, lacking))[ends - 1]
        mean[:, lacking] = np.where(np.isnan(mean[:, lacking]), last, mean[:, lacking])
        return mean, np.where(count >= FEWEST_RETURNS, volatility, USUAL_VOLATILITY)
