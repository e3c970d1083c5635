"""What runs are judged against, and their order."""

import numpy as np
import pandas as pd

BENCHMARK = "benchmark"


def hurdle(is_long: bool) -> str:
    """What needs no skill: the benchmark for a long book, and cash for a neutral one."""
    return BENCHMARK if is_long else "cash"


def ranks(scores: pd.Series, bankrupt: pd.Series) -> pd.Series:
    """From 1 for the highest score. Bankrupt runs come last, and ties keep their order."""
    order = np.lexsort((-scores.to_numpy(float), bankrupt.to_numpy(bool)))
    return pd.Series(order.argsort() + 1, scores.index)
