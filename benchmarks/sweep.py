"""A 100-point sweep over one clustering, and a 10-seed spread, beside one backtest. Whole processes."""

from common import DATA, STATARB_FACTORS, command, real_market, show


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


if __name__ == "__main__":
    main()
