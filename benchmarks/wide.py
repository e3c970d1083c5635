"""Three strategies on every stock of us-wide, beside release 0.1.0, in CPU seconds on one core.

    python benchmarks/wide.py PATH_OF_0.1.0 [--start 2012-05-01] [--only statarb]

Both read closes, opens and sectors. This checkout also reads traded value, screens the prices and charges impact.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

STRATEGIES = ("statarb", "cluster-risk", "dynmsa-bottom")
HERE = Path(__file__).resolve()


def run(strategy, start, end):
    """In a process of its own: print the seconds taken to start up and load, and then to backtest."""
    from common import DATA, real_market

    import clustertrader as ct

    released = not Path(ct.__file__).is_relative_to(HERE.parents[1])
    fields = {} if released else {"fields": {"traded_value": DATA / "us-wide/traded_value.parquet"}}
    market = real_market("us-wide", **fields)
    loading = time.process_time()
    ct.backtest(strategy, market, start=start, end=end, jobs=1).returns.sum()
    print(loading, time.process_time() - loading)


def seconds(checkout, *arguments):
    line = [sys.executable, "-c", f"import wide; wide.run(*{arguments!r})"]
    paths = os.pathsep.join([str(checkout), str(HERE.parent)])
    environment = os.environ | {"PYTHONPATH": paths, "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    done = subprocess.run(line, cwd=checkout, env=environment, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        sys.exit(done.returncode)
    return [float(word) for word in done.stdout.split()]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("released", type=Path, help="a checkout of release 0.1.0")
    parser.add_argument("--start", default="2016-06-01", help="from 2012-05-01, all dates, it takes six minutes")
    parser.add_argument("--end")
    parser.add_argument("--only", choices=STRATEGIES)
    options = parser.parse_args()
    if not (options.released / "clustertrader").is_dir():
        parser.error(f"{options.released} holds no clustertrader package")

    print(f"us-wide from {options.start}: CPU seconds to load + to backtest")
    for strategy in [options.only] if options.only else STRATEGIES:
        now, then = (
            seconds(checkout, strategy, options.start, options.end)
            for checkout in (HERE.parents[1], options.released.resolve())
        )
        print(
            f"{strategy:14} ours {now[0]:.1f} + {now[1]:.1f}, 0.1.0 {then[0]:.1f} + {then[1]:.1f}: "
            f"{then[1] / now[1]:.2f}x the backtest, {sum(then) / sum(now):.2f}x with loading",
            flush=True,
        )


if __name__ == "__main__":
    main()
