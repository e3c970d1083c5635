"""Splits, dividends and delistings that a vendor gives in columns beside the plain close."""

import numpy as np
import pandas as pd

from clustertrader.market.reading.grids import Grids
from clustertrader.market.reading.options import log

# For each kind of factor: whether it stands only on the day of an event, and its power in the adjusted close.
_USUAL_READING = {"price_factor": (False, 1), "price_divisor": (False, -1), "split": (True, 1)}
_LARGE_STEP = np.log(1.15)
_RETURN_PRECISION = 1e-5
WORTHLESS = 1e-4
"""The share of its last price at which a total loss is booked, since prices are positive."""


def _latest(values: np.ndarray) -> np.ndarray:
    return pd.DataFrame(values).ffill().to_numpy()


def _previous(values: np.ndarray) -> np.ndarray:
    """The last value before each row."""
    return np.vstack([np.full(values.shape[1], np.nan), _latest(values)[:-1]])


def total_return_close(grids: Grids, plain: np.ndarray) -> np.ndarray:
    """Closes whose moves are what a holder earned, ending at each stock's last plain close.

    All is in logarithms. A day's `gain` is what a holder earned beyond the move of the plain close.
    """
    given = grids.values
    if not given.keys() & {*_USUAL_READING, "return_factor", "dividend", "return"}:
        return plain
    moves = np.log(plain / _previous(plain))
    gains, is_adjusted = np.zeros_like(plain), None
    factor = next((role for role in _USUAL_READING if role in given and (given[role] > 0).any()), None)
    if factor:
        gains, is_adjusted = _best_reading(given[factor], _USUAL_READING[factor], plain, moves)
    # Yahoo lists dividends beside closes that already hold them, so its name for them is no proof.
    paid = given.get("dividend", given.get("yahoo_dividend") if is_adjusted is False else None)
    if "return_factor" in given:
        gains = gains + _steps(given["return_factor"], False, plain)
    elif paid is not None and factor != "price_factor" and not is_adjusted:
        is_rate = np.count_nonzero(paid > 0, axis=0) > np.maximum(np.count_nonzero(plain > 0, axis=0) / 3, 2)
        gains = gains + np.where((paid > 0) & (plain > 0) & ~is_rate, np.log1p(np.abs(paid) / plain), 0)
    if "return" in given:
        returns = np.where(given["return"] > -1, given["return"], np.nan)  # CRSP's codes for a gap are -66 to -99
        stated = np.log1p(returns) - moves
        if _are_daily_returns(returns, moves):
            is_news = (np.abs(stated) > _RETURN_PRECISION) & (np.abs(stated - gains) > _RETURN_PRECISION)
            gains = np.where(is_news, stated, gains)
        else:
            log.warning("%s: its returns do not follow its closes, and were not used.", grids.source)
    if not gains.any():
        return plain
    log.info("%s: the closes were adjusted for %d splits and dividends.", grids.source, np.count_nonzero(gains))
    earned = np.cumsum(gains, axis=0)
    return plain * np.exp(earned - earned[-1])


def _steps(factor: np.ndarray, is_event: bool, plain: np.ndarray) -> np.ndarray:
    """The change in a factor since the stock's last price."""
    logs = np.log(np.where(factor > 0, factor, np.nan))
    level = np.where(plain > 0, np.nancumsum(logs, axis=0) if is_event else _latest(logs), np.nan)
    return np.nan_to_num(level - _previous(level))


def _best_reading(
    factor: np.ndarray, usual: tuple[bool, int], plain: np.ndarray, moves: np.ndarray
) -> tuple[np.ndarray, bool | None]:
    """Vendors use one name for a factor and its inverse, running or not, and beside closes of either kind.

    The right reading cancels the closes' jumps. Also says whether they were adjusted already, if a split shows it.
    """
    steps = {is_event: _steps(factor, is_event, plain) for is_event in (False, True)}
    large = np.maximum(np.abs(steps[False]), np.abs(steps[True])) > _LARGE_STEP
    readings = [usual, *((is_event, power) for is_event in steps for power in (1, -1)), (False, 0)]
    is_event, power = min(readings, key=lambda way: np.nansum(np.abs(moves[large] + way[1] * steps[way[0]][large])))
    gains = power * steps[is_event]
    return gains, True if not power else False if (np.abs(gains) > _LARGE_STEP).any() else None


def _are_daily_returns(returns: np.ndarray, moves: np.ndarray) -> bool:
    """Not percentages, logarithms or the next day's, which go by the same names."""
    known = np.isfinite(returns) & (np.abs(moves) > 0)
    returns, moves = returns[known], moves[known]
    if not known.any():
        return True
    return bool(np.median(np.abs(np.log1p(returns) - moves)) <= min(np.median(np.abs(returns - moves)), 1e-3))


def before_dividends(close: np.ndarray, given: dict[str, np.ndarray]) -> np.ndarray:
    """Undo Yahoo's adjustment, which multiplies all earlier closes by one less each dividend's yield."""
    yields = np.nancumsum(given["yahoo_dividend"] / _previous(close), axis=0)
    return close * (1 + yields[-1] - yields)


def after_delisting(close: np.ndarray, given: dict[str, np.ndarray]) -> np.ndarray:
    """What holders got for a delisted stock becomes its final close, a session after its last one or later."""
    returns = given.get("delisting_return")
    if returns is None and "return" in given:  # CRSP's newer files give it as a last return, without a price
        returns = np.where(np.isnan(close) & (given["return"] != 0), given["return"], np.nan)
    if returns is None:
        return close
    close = close.copy()
    last_rows = len(close) - 1 - np.argmax(close[::-1] > 0, axis=0)
    for row, stock in np.argwhere(returns >= -1):
        last = last_rows[stock]
        if last <= row and last + 1 < len(close):
            close[max(row, last + 1), stock] = close[last, stock] * max(1 + returns[row, stock], WORTHLESS)
    return close
