"""Transitions between states, and a test of the Markov property."""

from typing import NamedTuple

import numpy as np


class MarkovTest(NamedTuple):
    statistic: float
    p_value: float
    epochs: int


def transition_counts(states: np.ndarray, k: int, steps: int = 1) -> np.ndarray:
    """From (rows) and to (columns)."""
    return np.bincount(states[:-steps] * k + states[steps:], minlength=k * k).reshape(k, k)


def transition_matrix(states: np.ndarray, k: int) -> np.ndarray:
    """Probabilities. A state that is never left is taken to lead anywhere as often as states occur."""
    counts = transition_counts(states, k).astype(float)
    counts[counts.sum(axis=1) == 0] = np.bincount(states, minlength=k)
    return counts / counts.sum(axis=1, keepdims=True)


def stationary_distribution(matrix: np.ndarray) -> np.ndarray:
    values, vectors = np.linalg.eig(matrix.T)
    shares = np.abs(vectors[:, np.abs(values - 1).argmin()])
    return shares / shares.sum()


def _two_step_misfit(states: np.ndarray, k: int) -> float:
    observed = transition_counts(states, k, steps=2)
    expected = observed.sum(axis=1, keepdims=True) * np.linalg.matrix_power(transition_matrix(states, k), 2)
    return float(((observed - expected) ** 2 / np.maximum(expected, 0.5)).sum())


def markov_test(states: np.ndarray, k: int, seed: int = 0, draws: int = 999) -> MarkovTest:
    """Two-step transitions against the squared matrix, for epochs that do not overlap.

    Counts are too small for the chi-squared law, so the p-value comes from simulating the fitted chain.
    """
    if len(states) < 3:
        return MarkovTest(0.0, 1.0, len(states))
    thresholds = transition_matrix(states, k).cumsum(axis=1)[:, :-1]
    random = np.random.default_rng(seed)
    chains = np.full((len(states), draws), states[0])
    for step in range(1, len(states)):
        chains[step] = (random.random((draws, 1)) > thresholds[chains[step - 1]]).sum(axis=1)
    statistic = _two_step_misfit(states, k)
    as_large = sum(_two_step_misfit(chain, k) >= statistic for chain in chains.T)
    return MarkovTest(statistic, (as_large + 1) / (draws + 1), len(states))
