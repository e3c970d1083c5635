"""`statarb` on the reference panel as a whole process, beside the plain recipe timed on a sample of days."""

import warnings

import numpy as np
import pandas as pd
import scipy.sparse as sparse
from common import DATA, STATARB_FACTORS, command, real_market, show, timed
from replay import plain_backtrader
from scipy.sparse.linalg import lobpcg
from sklearn.cluster import KMeans
from sklearn.linear_model import LinearRegression

SAMPLE_EVERY, TRADED_DAYS = 20, 126


def plain_day(excess, market):
    """pandas residuals and correlation, sparse LOBPCG, scikit-learn's KMeans."""
    betas = LinearRegression().fit(market.to_frame(), excess).coef_[:, 0]
    residuals = pd.DataFrame(index=excess.index, columns=excess.columns, dtype=float)
    for ticker, beta in zip(excess, betas, strict=True):
        residuals[ticker] = excess[ticker] - beta * market
    correlations = residuals.corr().to_numpy()
    size = len(correlations)
    k = max(2, (np.linalg.eigvalsh(correlations) > (1 + np.sqrt(size / 60)) ** 2).sum())
    pencil = []
    for part in (correlations.clip(min=0), (-correlations).clip(min=0)):
        scale = sparse.diags(part.sum(axis=1) ** -0.5)
        pencil.append(2 * sparse.eye(size) - scale @ sparse.csc_matrix(part) @ scale)
    start = np.random.default_rng(0).normal(size=(size, k - 1))
    values, vectors = lobpcg(pencil[0], start, pencil[1], maxiter=size, largest=False)
    labels = KMeans(k, random_state=0).fit(vectors / values).labels_
    side = -np.sign(excess.mean() - excess.mean().groupby(labels).transform("mean"))
    return side / side.groupby([labels, side]).transform("size") / k


def main():
    warnings.simplefilter("ignore")
    market = real_market("statarb", factors=STATARB_FACTORS)
    arguments = ["backtest", "statarb", "--prices", DATA / "statarb/close.parquet", "--factors", STATARB_FACTORS]
    arguments += ["--start", "2019-01-02", "--no-report"]
    ours = min(command(*arguments) for _ in range(3))

    close, factors = market.close, market.factors.reindex(market.dates)
    excess, dates = close.pct_change().sub(factors["RF"], axis=0), close["2019-01-02":].index
    sample = dates[::SAMPLE_EVERY]
    deciding, rows = timed(lambda: [plain_day(excess[:day][-60:], factors["Mkt-RF"][:day][-60:]) for day in sample])
    weights = pd.DataFrame([rows[day % len(rows)] for day in range(TRADED_DAYS)])
    trading = timed(lambda: plain_backtrader(close[-TRADED_DAYS:], weights))[0]
    deciding, trading = deciding * len(dates) / len(sample), trading * len(dates) / TRADED_DAYS

    show("statarb, 472 stocks x 1,008 days", {"ours, whole process": ours, "plain, scaled up": deciding + trading})
    print(f"Plain: {deciding:.0f} s deciding and {trading:.0f} s trading.")
    print(f"Ours: {command(*arguments, memory=True)[1]:.2f} GB at most, workers included.")


if __name__ == "__main__":
    main()
