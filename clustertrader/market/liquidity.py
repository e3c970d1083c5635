"""How much of each stock trades in a day, and how far its price moves: what impact and its limit go by."""

from typing import NamedTuple

import numpy as np

LIQUIDITY_SESSIONS = 63
FEWEST_RETURNS = 5
USUAL_VOLATILITY = 0.02
"""Stands in until a stock has `FEWEST_RETURNS`, so that a new listing does not trade for free."""
_BLOCK = 128  # sessions that share their running sums, since their windows overlap


class Liquidity(NamedTuple):
    """For each stock, over the `LIQUIDITY_SESSIONS` up to and with one session."""

    traded_value: np.ndarray
    """The daily mean, in money; NaN where it is unknown."""
    volatility: np.ndarray
    """The standard deviation of daily returns."""


class LiquidityHistory:
    """Works out a session when it is first asked for."""

    def __init__(self, close: np.ndarray, traded_value: np.ndarray) -> None:
        self._close, self._traded_value = close, traded_value
        self._known: dict[int, Liquidity] = {}
        self._block: _RunningSums | None = None

    def on(self, row: int) -> Liquidity:
        if row not in self._known:
            first, block = row - row % _BLOCK, self._block
            if block is None or block.first != first:
                block = self._block = _RunningSums(self._close, self._traded_value, first)
            self._known[row] = block.on(row)
        return self._known[row]


class _RunningSums:
    """Sums down the rows that the `_BLOCK` sessions from `first` look back on."""

    def __init__(self, close: np.ndarray, traded_value: np.ndarray, first: int) -> None:
        self.first, self._start = first, max(first - LIQUIDITY_SESSIONS, 0)
        close, values = close[self._start : first + _BLOCK], traded_value[self._start : first + _BLOCK]
        returns = np.concatenate([np.full((1, close.shape[1]), np.nan), close[1:] / close[:-1] - 1])
        has_value, has_return = ~np.isnan(values), ~np.isnan(returns)
        returns[~has_return] = 0
        self._sums = np.zeros((len(close) + 1, 5, close.shape[1]))
        np.stack([has_value, np.fmax(values, 0), has_return, returns, returns**2], axis=1, out=self._sums[1:])
        self._latest = values.copy()
        self._latest[0] = _last_known(traded_value[: self._start + 1])
        for row in range(1, len(close)):  # several times as fast as `cumsum` down the columns
            self._sums[row + 1] += self._sums[row]
            np.copyto(self._latest[row], self._latest[row - 1], where=~has_value[row])

    def on(self, row: int) -> Liquidity:
        end = row + 1 - self._start
        days, value, count, returns, squares = self._sums[end] - self._sums[max(end - LIQUIDITY_SESSIONS, 0)]
        variance = np.maximum(squares - returns**2 / np.maximum(count, 1), 0) / np.maximum(count - 1, 1)
        # After a long halt the last known day stands in: that is no time to trade for free.
        mean = np.where(days > 0, value / np.maximum(days, 1), self._latest[end - 1])
        return Liquidity(mean, np.where(count >= FEWEST_RETURNS, np.sqrt(variance), USUAL_VOLATILITY))


def _last_known(values: np.ndarray) -> np.ndarray:
    """Each column's last value that is not NaN, if it has one."""
    last, missing = values[-1].copy(), np.isnan(values)
    stopped = np.flatnonzero(missing[-1] & ~missing.all(axis=0))
    last[stopped] = values[-1 - missing[::-1, stopped].argmin(axis=0), stopped]
    return last
