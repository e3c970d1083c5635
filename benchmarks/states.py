"""Guhr matrices beside a corrcoef loop, and the Pearson variant's time and memory."""

import tempfile
from pathlib import Path

import numpy as np
from common import DATA, command, real_market, show, timed

import clustertrader as ct
from clustertrader.clustering.states.epochs import guhr_matrices


def corrcoef_loop(returns, sectors):
    members = np.eye(sectors.max() + 1)[sectors]
    sizes = members.sum(axis=0)
    pairs, matrices = np.outer(sizes, sizes) - np.diag(sizes), []
    with np.errstate(invalid="ignore"):
        for first in range(len(returns) - 19):
            matrices.append((members.T @ np.corrcoef(returns[first : first + 20].T) @ members - np.diag(sizes)) / pairs)
    return np.array(matrices)


def main():
    whole = real_market("sp500")
    market = ct.Market(whole.close["2006":"2019"].dropna(axis=1), sectors=whole.sectors)
    returns = np.diff(np.log(market.close_values), axis=0)
    seconds, (ours, _) = timed(lambda: guhr_matrices(returns, market.sector_codes), 5)
    plain_seconds, plain = timed(lambda: corrcoef_loop(returns, market.sector_codes), 2)
    show(f"Guhr, {returns.shape[1]} stocks x {len(ours):,} epochs", {"ours": seconds, "corrcoef loop": plain_seconds})
    print(f"Largest difference: {np.nanmax(np.abs(ours - plain)):.1e}")

    with tempfile.TemporaryDirectory() as folder:
        market.close.to_parquet(prices := Path(folder, "close.parquet"))
        tables = ["--prices", prices, "--sectors", DATA / "sp500/sectors.csv", "--out", Path(folder, "out")]
        seconds, peak = command("states", "--variant", "pearson", *tables, memory=True)
        size = Path(folder, "out/report.html").stat().st_size / 1e6
    print(f"Pearson, whole process: {seconds:.1f} s, {peak:.2f} GB, a page of {size:.1f} MB")


if __name__ == "__main__":
    main()
