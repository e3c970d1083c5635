"""A 100-point sweep over one clustering, and a 10-seed spread, beside one backtest; and a sweep on Dask."""

from functools import partial

from common import DATA, STATARB_FACTORS, command, real_market, show, timed

import clustertrader as ct


def main():
    real_market("statarb")
    common = ["statarb", "--prices", DATA / "statarb/close.parquet", "--factors", STATARB_FACTORS]
    common += ["--start", "2019-01-02", "--no-report"]
    grid = ["--grid", "signal_days=5,10,20,40,60", "--grid", "share=0.25,0.5,0.75,1", "--grid", "cost_bps=0,1,2,5,10"]
    rows = {
        "one backtest": min(command("backtest", *common) for _ in range(2)),
        "100-point sweep": command("sweep", *common, *grid),
        "10 seeds": command("compare", *common, "--no-controls", "--seeds", 10),
    }
    show("statarb, 472 stocks x 1,008 days", rows)


def on_dask():
    from distributed import LocalCluster

    market = real_market("statarb")
    grid = {"cost_bps": [1, 2, 3, 5, 8], "borrow_bps": [0, 50, 100, 200], "band": [0, 0.001]}
    rows = {}
    for workers in (2, 1):
        with LocalCluster(n_workers=workers, threads_per_worker=1, dashboard_address=None) as cluster:
            run = partial(ct.sweep, "cluster-neutral", market, start="2022-01-03", scheduler=cluster.scheduler_address)
            run(grid={"seed": [1, 2]}, end="2022-01-31")  # the workers' imports
            rows[f"{workers} Dask workers"] = timed(partial(run, grid=grid))[0]
    show("A 40-point sweep of cluster-neutral, 472 stocks x 1 year", rows)


if __name__ == "__main__":
    main()
    on_dask()
