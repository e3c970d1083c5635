"""Returns with their common factors taken out."""

from typing import Literal

import numpy as np

from clustertrader.clustering.correlation import principal_components, standardise
from clustertrader.errors import InputError
from clustertrader.market import Window

ResidualModel = Literal["capm", "ff3", "ff5", "pca", "raw"]
FACTORS = {"capm": ["Mkt-RF"], "ff3": ["Mkt-RF", "SMB", "HML"], "ff5": ["Mkt-RF", "SMB", "HML", "RMW", "CMA"]}


def residual_returns(window: Window, model: ResidualModel, components: int = 1) -> np.ndarray:
    """Days by unstale stocks: what least squares with an intercept leaves of the excess returns."""
    returns = window.return_values[:, ~window.stale] if window.stale.any() else window.return_values
    if model == "raw":
        return returns
    if model == "pca":
        scores = standardise(returns)
        factors = scores @ principal_components(scores)[1][:, :components]
    else:
        table = window.factor_returns([*FACTORS[model], "RF"])
        factors, returns = table[:, :-1], returns - table[:, -1:]
    if len(factors) < factors.shape[1] + 3:
        raise InputError(f"A window of {len(factors)} days is too short for {factors.shape[1]} factors.")
    centred = factors - factors.mean(axis=0)
    betas = np.linalg.lstsq(centred.T @ centred, centred.T)[0] @ returns
    return returns - factors.dot(betas)
