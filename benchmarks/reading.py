"""How fast prices load, and how cheaply oversized files are refused. Run: python benchmarks/reading.py"""

import gzip
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import pandas as pd
from common import timed

from clustertrader.errors import InputError
from clustertrader.market import load_market, synthetic_market

REPEATS = 3


def write_long(path: Path, stocks: int, years: int, fields: tuple[str, ...]) -> int:
    close = synthetic_market(stocks, years).close.rename_axis(columns="ticker")
    rows = close.unstack().dropna().clip(lower=0.01).round(4).reset_index(name="close")
    rows = rows.assign(open=rows["close"], high=rows["close"], low=rows["close"], volume=rows.index * 7919 % 1_000_003)
    rows[["date", "ticker", *fields]].to_csv(path, index=False)
    return len(rows)


def bare_pandas(path: Path) -> pd.DataFrame:
    return pd.read_csv(path).pivot(index="date", columns="ticker")


def compare_with_pandas(path: Path) -> None:
    print(f"A long CSV, best of {REPEATS}. The target for 500 stocks x 20 years is at most 2x pandas.")
    print(
        f"{'stocks':>7}{'years':>7}{'fields':>7}{'rows':>11}"
        f"{'pandas s':>10}{'ours s':>8}{'ratio':>7}{'ours us/row':>13}"
    )
    closes, bars = ("close",), ("open", "high", "low", "close", "volume")
    for stocks, years, fields in ((125, 20, closes), (500, 20, closes), (1000, 20, closes), (250, 20, bars)):
        rows = write_long(path, stocks, years, fields)
        assert load_market(path).close.shape == bare_pandas(path)["close"].shape
        # Taking turns exposes both to the same load on the machine.
        turns = [[timed(partial(load, path))[0] for load in (bare_pandas, load_market)] for _ in range(REPEATS)]
        bare, ours = map(min, zip(*turns, strict=True))
        print(f"{stocks:7}{years:7}{len(fields):7}{rows:11,}", end="")
        print(f"{bare:10.2f}{ours:8.2f}{ours / bare:7.2f}{ours / rows * 1e6:13.2f}")


def refuse(path: Path) -> str:
    before, started = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
    try:
        load_market(path)
    except InputError as error:
        grown = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024  # Linux counts in KiB
        cause = str(error).removeprefix(str(path)).strip(", ")
        return f"{time.perf_counter() - started:.2f} s, peak memory +{grown:.0f} MB: {cause}"
    raise AssertionError(f"{path} was not refused")


def time_refusals(path: Path) -> None:
    varied = "".join(f"2024-01-02,T{row % 500},{row * 7919 % 100_003 / 100}\n" for row in range(500_000))
    many_tickers = "".join(f"2024-01-02,T{row // 20},10.5\n" for row in range(500_000))
    cases = {
        "One line, repeated to 10 GB": ("2024-01-02,A,10.5\n" * 500_000, 10e9),
        "Varied lines, 2.2 GB": (varied, 2.2e9),
        "25,000 tickers, 1 GB": (many_tickers, 1e9),
    }
    print("Refusing a gzip file, each in a fresh process.")
    for name, (block, size) in cases.items():
        packed = gzip.compress(block.encode())
        with path.open("wb") as file:
            file.write(gzip.compress(b"date,ticker,close\n"))
            file.writelines([packed] * round(size / len(block)))
        with ProcessPoolExecutor(1, get_context("forkserver")) as process:
            print(f"  {name} ({path.stat().st_size / 1e6:.0f} MB packed): {process.submit(refuse, path).result()}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        time_refusals(Path(scratch) / "oversized.csv.gz")
        compare_with_pandas(Path(scratch) / "long.csv")
