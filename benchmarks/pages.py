"""What its pages add to a backtest of `statarb` on the reference panel, as a whole process."""

from common import DATA, STATARB_FACTORS, command, real_market

ROUNDS = 3


def main():
    real_market("statarb")  # stops here if the data is missing
    arguments = ["backtest", "statarb", "--prices", DATA / "statarb/close.parquet", "--factors", STATARB_FACTORS]
    arguments += ["--sectors", DATA / "statarb/sectors.csv", "--start", "2019-01-02"]
    rounds = [(command(*arguments, "--no-report"), command(*arguments)) for _ in range(ROUNDS)]
    without, with_pages = map(min, zip(*rounds, strict=True))
    print(f"Without pages {without:.2f} s, with them {with_pages:.2f} s: {with_pages / without:.2f}x.")


if __name__ == "__main__":
    main()
