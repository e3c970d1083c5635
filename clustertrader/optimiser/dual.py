"""A semismooth Newton method on the dual problem.

Give each factor exposure and each limit a price, and the problem separates by stock (`response`). The right prices
maximise a concave function, whose gradient is how far the stocks' answers are from agreeing with them. The search
starts from the exposures of the holdings, so that it is short and yet remembers nothing.
"""

from typing import NamedTuple

import numpy as np

from clustertrader.optimiser.factors import Factors
from clustertrader.optimiser.problem import Problem
from clustertrader.optimiser.region import BETA, GROSS, NET, TOTALS, TURNOVER, Region
from clustertrader.optimiser.response import StockResponse

TOLERANCE = 1e-11
"""In shares of equity."""
ACCEPTABLE_ERROR, PATIENCE = 1e-7, 15
"""Rounding keeps a badly scaled problem from the tolerance. This much will do after so many steps without gain."""
FIRST_DAMPING, LEAST_DAMPING = 1e-4, 1e-13
LINE_SEARCH_STEPS = 40


class Iterate(NamedTuple):
    prices: np.ndarray
    """Of the factors, then of the totals: positive at a total's upper bound and negative at its lower."""
    weights: np.ndarray
    slopes: np.ndarray
    exposure_gaps: np.ndarray
    totals: np.ndarray
    misses: np.ndarray
    """Each total less the bound that it is priced at or has crossed."""
    error: float


class DualNewton:
    def __init__(self, problem: Problem, region: Region) -> None:
        # In this unit a price is about as large as the weight that it moves.
        unit = problem.risk_aversion * float(problem.risk.specific.sum()) / len(region.holdings)
        self._region, self._expected = region, problem.expected / unit
        self._respond = StockResponse(problem, region, unit)
        self._factors = Factors(problem.risk, (problem.risk_aversion / unit) ** 0.5)
        self._rows = np.ones((len(TOTALS), len(region.holdings)))
        self._rows[BETA] = region.betas
        self._stiffness = self._rows**2 @ (1 / self._respond.curvature) + TOLERANCE
        self._equalities = region.least == region.most
        self._limits = list(zip(region.least.tolist(), region.most.tolist(), strict=True))

    def solve(self, steps: int, dearest: float = np.inf) -> Iterate:
        """The best iterate of at most `steps`. Where limits conflict, their prices grow past any `dearest`."""
        best = now = self._at(self._first_prices())
        damping, stalled = FIRST_DAMPING, 0
        for _ in range(steps):
            enough = ACCEPTABLE_ERROR if stalled > PATIENCE else TOLERANCE
            if best.error <= enough or np.abs(now.prices).max() > dearest:
                break
            now, length = self._search(now, self._direction(now, damping), best.error)
            damping = max(damping / 1000, LEAST_DAMPING) if length == 1 else min(damping / length, FIRST_DAMPING)
            best, stalled = (now, 0) if now.error < best.error else (best, stalled + 1)
        return best

    def _first_prices(self) -> np.ndarray:
        """The holdings' exposures; and for a fixed net exposure, the price at which the stocks' pulls cancel."""
        held, curvature, of_totals = self._region.holdings, self._respond.curvature, np.zeros(len(TOTALS))
        exposures = self._factors.exposures(held)
        if self._equalities[NET]:
            wanted = (self._expected - self._factors.charges(exposures)) / curvature
            of_totals[NET] = (wanted.sum() - self._region.most[NET]) / self._stiffness[NET]
        return np.concatenate([exposures, of_totals])

    def _at(self, prices: np.ndarray) -> Iterate:
        region, factors = self._region, self._factors
        of_factors, of_totals = prices[: factors.count], prices[factors.count :]
        gain = self._expected - factors.charges(of_factors) - of_totals[:GROSS].dot(self._rows[NET:GROSS])
        weights, slopes = self._respond(gain, of_totals[GROSS], of_totals[TURNOVER])
        gaps, totals = factors.exposures(weights) - of_factors, region.totals(weights)
        misses = totals - self._bounds(of_totals, totals)
        error = float(np.abs(np.concatenate([gaps, misses])).max())
        return Iterate(prices, weights, slopes, gaps, totals, misses, error)

    def _bounds(self, prices: np.ndarray, totals: np.ndarray) -> list[float]:
        return [
            most if price > 0 else least if price < 0 else min(max(total, least), most)
            for price, total, (least, most) in zip(prices.tolist(), totals.tolist(), self._limits, strict=True)
        ]

    def _direction(self, now: Iterate, damping: float) -> np.ndarray:
        """Newton's step. Where few stocks are free to move, only `damping` keeps the limits' prices finite."""
        count = self._factors.count
        self._rows[GROSS], self._rows[TURNOVER] = np.sign(now.weights), np.sign(now.weights - self._region.holdings)
        bound = (now.prices[count:] != 0) | self._equalities
        active = bound | (now.misses != 0)
        while True:
            target = np.concatenate([now.exposure_gaps, now.misses[active]])
            step = self._factors.newton_step(now.slopes, self._rows[active], damping * self._stiffness[active], target)
            of_totals = np.zeros(len(TOTALS))
            of_totals[active] = step[count:]
            wrong_sign = ~bound & (of_totals * now.misses < 0)
            if not np.count_nonzero(wrong_sign):
                return np.concatenate([step[:count], of_totals])
            active &= ~wrong_sign

    def _search(self, now: Iterate, step: np.ndarray, least_error: float) -> tuple[Iterate, float]:
        """A point along `step` where the dual has risen, or the error has halved, and the share of the step taken.

        It goes by the dual's slope, which stays accurate where differences of its value are lost to rounding.
        """
        count = self._factors.count
        prices, change = now.prices[count:], step[count:]
        crossing = ((prices * (prices + change) < 0) & ~self._equalities).nonzero()[0]
        if len(crossing):  # an inequality's price stops at zero
            first = crossing[np.argmax(change[crossing] / -prices[crossing])]
            step = step * (-prices[first] / change[first])
            step[count + first] = -prices[first]

        def rise(point: Iterate) -> float:
            return point.exposure_gaps @ step[:count] + (point.totals - now.totals + now.misses) @ step[count:]

        trial = self._at(now.prices + step)
        if trial.error <= least_error / 2 or rise(trial) >= 0:
            return trial, 1.0
        at_start = rise(now)
        low, high, at_low, at_high = 0.0, 1.0, at_start, rise(trial)
        for attempt in range(LINE_SEARCH_STEPS):
            secant = at_low / (at_low - at_high) if at_low > 0 else 0.5
            length = low + (high - low) * (0.5 if attempt % 2 else 0.99 * secant)
            trial = self._at(now.prices + length * step)
            slope = rise(trial)
            if trial.error <= least_error / 2 or 0 <= slope <= at_start / 2:
                break
            if slope < 0:
                high, at_high = length, slope
            else:
                low, at_low = length, slope
        return trial, length
