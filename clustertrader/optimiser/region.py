"""The weights that the constraints allow, and what to do where there are none."""

from dataclasses import dataclass, replace

import numpy as np

from clustertrader.optimiser.problem import Problem

TOTALS = ("net exposure", "beta", "gross exposure", "turnover")
NET, BETA, GROSS, TURNOVER = range(4)
NAMES, PARTICIPATION = "weight per name", "participation"
PRIORITY = (3.0, 1.0, 10.0, 30.0)
"""What a miss of each total counts where they cannot all be met: beta gives way first."""
NEGLIGIBLE = 1e-9


@dataclass(frozen=True)
class Region:
    """Bounds on each stock's weight, and on the four `TOTALS`."""

    holdings: np.ndarray
    betas: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    least: np.ndarray
    most: np.ndarray
    out_of_reach: bool
    """Whether the participation limit keeps a stock outside its own bounds."""

    @classmethod
    def of(cls, problem: Problem, without: frozenset[str] = frozenset()) -> "Region":
        """A stock that cannot be traded to within its bounds is traded as far as it can be."""
        limits, held = problem.constraints, problem.along_stocks(problem.holdings)
        lower, upper = (-np.inf, np.inf) if NAMES in without else (limits.lower, limits.upper)
        reach = np.inf if PARTICIPATION in without else limits.max_trade
        floor, ceiling = held - reach, held + reach
        totals = np.array([limits.net, limits.beta, (-np.inf, limits.gross), (-np.inf, limits.turnover)], dtype=float)
        totals[[name in without for name in TOTALS]] = -np.inf, np.inf
        return cls(
            held,
            problem.along_stocks(limits.betas),
            np.minimum(np.maximum(lower, floor), ceiling),
            np.minimum(np.maximum(upper, floor), ceiling),
            totals[:, 0],
            totals[:, 1],
            out_of_reach=bool(((lower > ceiling + NEGLIGIBLE) | (upper < floor - NEGLIGIBLE)).any()),
        )

    def totals(self, weights: np.ndarray) -> np.ndarray:
        terms = np.array([weights, weights * self.betas, np.abs(weights), np.abs(weights - self.holdings)])
        return terms.sum(axis=1)

    def missed(self, weights: np.ndarray) -> list[str]:
        """The names of the limits that weights within the stocks' bounds do not meet."""
        totals = self.totals(weights)
        misses = np.maximum(self.least - totals, totals - self.most)
        return [NAMES] * self.out_of_reach + [TOTALS[each] for each in np.flatnonzero(misses > NEGLIGIBLE)]

    def widened(self) -> "Region":
        """The region with its totals' bounds moved just far enough to hold some weights."""
        totals = self.totals(self.nearest())
        return replace(self, least=np.minimum(self.least, totals), most=np.maximum(self.most, totals))

    def nearest(self) -> np.ndarray:
        """Weights within the stocks' bounds that miss the totals by least, from a linear programme."""
        from scipy.optimize import linprog

        # A weight moves from `start` along four segments, on each of which all the totals are linear.
        start = np.clip(self.holdings, self.lower, self.upper)
        zero = np.clip(0.0, self.lower, self.upper)
        below, above = np.minimum(start, zero), np.maximum(start, zero)
        lengths = np.concatenate([above - start, self.upper - above, start - below, below - self.lower])
        stocks = len(start)
        direction, outward = np.repeat([[1.0, 1, -1, -1], [-1, 1, -1, 1]], stocks, axis=1)
        effects = np.array([direction, direction * np.tile(self.betas, 4), outward, np.ones(4 * stocks)])
        totals = self.totals(start)
        room = np.concatenate([self.most - totals, totals - self.least])
        rows = np.block([[effects, -np.eye(4)], [-effects, -np.eye(4)]])
        found = linprog(
            np.concatenate([np.zeros(4 * stocks), PRIORITY]),
            rows[np.isfinite(room)],
            room[np.isfinite(room)],
            bounds=np.column_stack([np.zeros(4 * stocks + 4), np.append(lengths, [np.inf] * 4)]),
            options={"primal_feasibility_tolerance": NEGLIGIBLE / 10},
        )
        moves = (direction * found.x[:-4]).reshape(4, stocks).sum(axis=0)
        return np.clip(start + moves, self.lower, self.upper)


def conflict(problem: Problem) -> list[str]:
    """Limits that cannot be met together, none of which could be left out of the list."""
    without: frozenset[str] = frozenset()
    names = (PARTICIPATION, *TOTALS[::-1], NAMES)
    for name in names:
        region = Region.of(problem, without | {name})
        if region.missed(region.nearest()):
            without |= {name}
    return [name for name in names[::-1] if name not in without]
