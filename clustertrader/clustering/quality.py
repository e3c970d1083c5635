"""How well a partition separates stocks, and how far two partitions agree."""

import numpy as np
import pandas as pd

from clustertrader.clustering.scores import cluster_sums


def block_means(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Mean correlation between each two clusters, self-correlations left out; NaN within a singleton.

    `scores` are standardised returns and `labels` run from 0 without holes. Summing the scores by
    cluster first avoids the stocks x stocks matrix.
    """
    sizes, totals = np.bincount(labels), cluster_sums(scores, labels)
    sums = totals.T @ totals - np.diag(np.bincount(labels, np.einsum("ij,ij->j", scores, scores)))
    pairs = np.outer(sizes, sizes) - np.diag(sizes)
    return sums / np.where(pairs > 0, pairs, np.nan)


def intra_inter(scores: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """Mean correlation within and between clusters, each cluster or pair counting once (DynMSA eq. 2, 3).

    Singletons count between but not within. NaN where there is nothing to average.
    """
    means = block_means(scores, np.unique(labels, return_inverse=True)[1])
    within = np.diag(means)[~np.isnan(np.diag(means))]
    between = means[np.triu_indices(len(means), 1)]
    return float(within.mean()) if len(within) else np.nan, float(between.mean()) if len(between) else np.nan


def pair_intra_inter(scores: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """Mean correlation within and between clusters, each pair of stocks counting once. NaN where there is none.

    Unlike `intra_inter`, it is not raised by cutting a few close pairs out of one giant cluster.
    """
    _, numbers, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    pairs = np.outer(sizes, sizes) - np.diag(sizes)
    sums = np.nan_to_num(block_means(scores, numbers)) * pairs
    within, between = np.trace(pairs), pairs.sum() - np.trace(pairs)
    return float(np.trace(sums) / (within or np.nan)), float((sums.sum() - np.trace(sums)) / (between or np.nan))


def separation(scores: np.ndarray, labels: np.ndarray) -> float:
    """Intra minus inter. One cluster, or nothing but singletons, cannot win."""
    intra, inter = intra_inter(scores, labels)
    return -np.inf if np.isnan(intra - inter) else intra - inter


def mean_peer_correlation(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each stock's mean correlation with the others in its cluster; zero for a singleton."""
    totals = cluster_sums(scores, labels)
    peers = np.bincount(labels)[labels] - 1
    return np.where(peers, np.einsum("ij,ij->j", scores, totals[:, labels] - scores) / np.maximum(peers, 1), 0)


def purity(labels: np.ndarray, classes: np.ndarray) -> float:
    """The share of stocks that are in their cluster's commonest class."""
    (rows, clusters), (columns, kinds) = (pd.factorize(np.asarray(each)) for each in (labels, classes))
    counts = np.zeros((len(clusters), len(kinds) + 1))  # the last column takes those without a class
    np.add.at(counts, (rows, columns), 1)
    return float(counts[:, :-1].max(axis=1, initial=0).sum() / (len(rows) or np.nan))
