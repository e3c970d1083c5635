"""How often the 95% interval of a Sharpe difference holds the true difference, on simulated returns.

Usage: python benchmarks/intervals.py [TRIALS]. The aim is 94% to 96%.
"""

import sys
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from clustertrader.results.inference import sharpe_difference

SESSIONS = (120, 252, 756, 2520)
BURN_IN, BATCH = 100, 1000


class Noise(NamedTuple):
    """Two series of returns with unit variance."""

    freedom: float | None = 4  # of Student's t; None is normal
    correlation: float = 0.0
    autocorrelation: float = 0.0
    garch: tuple[float, float] | None = None  # the weights of the last shock and the last variance
    skewed: bool = False
    sharpes: tuple[float, float] = (0.0, 0.0)  # yearly

    def draw(self, random, sessions, trials):
        """Sessions by 2 by trials."""
        shape = (sessions + BURN_IN, 2, trials)
        if self.freedom is None:
            shocks = random.standard_normal(shape)
        else:
            shocks = random.standard_t(self.freedom, shape) * np.sqrt(1 - 2 / self.freedom)
        if self.skewed:  # a fall of five deviations about twice a year
            falls = 5 * (0.01 - (random.random(shape) < 0.01))
            shocks = (shocks + falls) / np.sqrt(1 + 25 * 0.01 * 0.99)
        shocks[:, 1] = self.correlation * shocks[:, 0] + np.sqrt(1 - self.correlation**2) * shocks[:, 1]
        if self.garch:
            (shock, memory), variance = self.garch, np.ones(shape[1:])
            for day in shocks:
                day *= np.sqrt(variance)
                variance = 1 - shock - memory + shock * day**2 + memory * variance
        shocks = lfilter([np.sqrt(1 - self.autocorrelation**2)], [1, -self.autocorrelation], shocks, axis=0)
        return shocks[BURN_IN:] + np.divide(self.sharpes, np.sqrt(252))[:, None]


CASES = {
    "normal": Noise(None),
    "t(4)": Noise(),
    "t(3)": Noise(3),
    "t(5), volatility clusters": Noise(5, garch=(0.08, 0.89)),
    "t(4), autocorrelation 0.2": Noise(autocorrelation=0.2),
    "t(4), autocorrelation -0.2": Noise(autocorrelation=-0.2),
    "t(4), correlation 0.9": Noise(correlation=0.9),
    "t(4), Sharpe 2 and 0.5": Noise(sharpes=(2, 0.5)),
    "t(4), skewed, Sharpe 1 and 0.5": Noise(skewed=True, sharpes=(1, 0.5)),
    "t(4), short clusters, Sharpe 1 and 1": Noise(4, 0.8, garch=(0.1, 0.8), sharpes=(1, 1)),
    "t(6), long clusters, Sharpe 1 and 0": Noise(6, 0.5, garch=(0.05, 0.94), sharpes=(1, 0)),
    "all at once": Noise(5, 0.7, 0.1, garch=(0.08, 0.89), skewed=True, sharpes=(1.5, 0.5)),
}


def coverage(noise, sessions, trials, seed=0):
    random, truth = np.random.default_rng([seed, sessions]), np.subtract(*noise.sharpes) / np.sqrt(252)
    held = 0
    for done in range(0, trials, BATCH):
        for pair in 0.01 * noise.draw(random, sessions, min(BATCH, trials - done)).T.copy():
            interval = sharpe_difference(*pair)
            held += interval.low <= truth <= interval.high
    return held / trials


if __name__ == "__main__":
    trials = int(sys.argv[1]) if len(sys.argv) > 1 else 5000
    rows = {
        name: [coverage(noise, sessions, trials, seed) for sessions in SESSIONS]
        for seed, (name, noise) in enumerate(CASES.items())
    }
    table = pd.DataFrame.from_dict(rows, orient="index", columns=pd.Index(SESSIONS, name="sessions"))
    print(table.map("{:.1%}".format).to_string())
    print(f"{trials:,} trials each, so a standard error of {np.sqrt(0.95 * 0.05 / trials):.2%}")
