"""Timing and data that the benchmarks share."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd

import clustertrader as ct

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
STATARB_FACTORS = DATA / "statarb/F-F_Research_Data_Factors_daily.CSV"


def real_market(name, **tables):
    folder = DATA / name
    if not folder.is_dir():
        sys.exit(f"Skipped: this needs the reference data in {DATA}, which may not be redistributed.")
    opens = folder / "open.parquet"
    return ct.load_market(folder / "close.parquet", opens if opens.exists() else None, folder / "sectors.csv", **tables)


def complete_prices(stocks=500, years=4):
    """Synthetic closes without gaps, which every peer can take."""
    return ct.synthetic_market(round(stocks * 1.3), years, seed=11).close.dropna(axis=1).iloc[:, :stocks]


def timed(task, repeats=1):
    """The least seconds that `task` took, and its output."""
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        output = task()
        seconds.append(time.perf_counter() - started)
    return min(seconds), output


def command(*arguments, memory=False):
    """Seconds for a whole clustertrader process in a scratch folder; with `memory`, also its tree's peak in GB."""
    import psutil

    with tempfile.TemporaryDirectory() as folder:
        started, peak = time.perf_counter(), 0
        line = [sys.executable, "-m", "clustertrader", *map(str, arguments)]
        process = psutil.Popen(line, cwd=folder, stdout=subprocess.DEVNULL)
        while memory and process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))
            time.sleep(0.05)
        if process.wait():
            sys.exit(f"Failed: {' '.join(line)}")
        seconds = time.perf_counter() - started
    return (seconds, peak / 1e9) if memory else seconds


def show(title, rows):
    """`rows` maps a name to seconds. The first is the one that the others are divided by."""
    seconds = pd.Series(rows)
    table = pd.DataFrame({"seconds": seconds.map("{:.4g}".format), "ratio": (seconds / seconds.iloc[0]).round(1)})
    print(f"\n{title}\n{table.to_string()}", flush=True)
