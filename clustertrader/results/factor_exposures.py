"""What known factors explain of a strategy's returns."""

import numpy as np
import pandas as pd

ALPHA = "alpha"
MIN_SESSIONS = 60


def factor_exposures(excess: pd.Series, factors: pd.DataFrame, periods: int) -> pd.DataFrame | None:
    """Regress daily `excess` returns on `factors`, over the dates that both have. None if those are too few.

    The rows are `alpha`, which is yearly, and each factor. The columns are `loading`, `standard_error` and `t`.
    Errors are Newey and West's, with Bartlett weights over 4 (T / 100)^(2/9) lags. `attrs["sessions"]` is T.
    """
    known = factors.reindex(excess.index).dropna()
    known = known.loc[:, known.std() > 0]
    if len(known) < MIN_SESSIONS:
        return None
    design, returns = np.column_stack([np.ones(len(known)), known]), excess[known.index].to_numpy()
    projection = np.linalg.pinv(design)
    loadings = projection @ returns
    influence = projection * (returns - design @ loadings)
    lags = int(4 * (len(known) / 100) ** (2 / 9))
    variances = (influence**2).sum(axis=1)
    for lag in range(1, lags + 1):
        variances += 2 * (1 - lag / (lags + 1)) * (influence[:, lag:] * influence[:, :-lag]).sum(axis=1)
    errors = np.sqrt(variances)
    t = loadings / np.where(errors > 1e-14, errors, np.inf)
    table = pd.DataFrame({"loading": loadings, "standard_error": errors, "t": t}, [ALPHA, *known])
    table.loc[ALPHA, ["loading", "standard_error"]] *= periods
    table.attrs["sessions"] = len(known)
    return table.rename_axis("factor")
