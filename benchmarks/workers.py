"""Our `Workers` against `joblib.Parallel`, on clustering jobs of three sizes, each in a new process."""

import subprocess
import sys
import time

import psutil
from joblib import Parallel, delayed, parallel_config

import clustertrader as ct
from clustertrader.clustering.fitting import map_windows
from clustertrader.parallel import Workers, all_cores

DATES = (8, 100, 300)
REPEATS = 2


class JoblibWorkers(Workers):
    def as_finished(self, task, items):
        with parallel_config("loky", inner_max_num_threads=1):
            yield from enumerate(Parallel(self.jobs, return_as="generator")(map(delayed(task), items)))


POOLS = {"ours": Workers(), "joblib": JoblibWorkers(all_cores()), "one core": Workers(1)}


def measure(pool, dates):
    """Seconds on the clock, and of CPU in all the processes."""
    market, year = ct.synthetic_market(stocks=400, years=4, seed=1), ct.Lookback(days=252)
    engine, me = ct.clustering.Spectral(), psutil.Process()
    started, used = time.perf_counter(), time.process_time()
    map_windows(lambda window: engine.fit(window.returns).labels_, market, range(300, 300 + dates), year, year, pool)
    workers = sum(sum(child.cpu_times()[:2]) for child in me.children(recursive=True))
    return time.perf_counter() - started, time.process_time() - used + workers


def in_new_process(name, dates):
    output = subprocess.run([sys.executable, __file__, name, str(dates)], capture_output=True, check=True).stdout
    return tuple(map(float, output.split()))


if __name__ == "__main__":
    if sys.argv[1:]:
        print(*measure(POOLS[sys.argv[1]], int(sys.argv[2])))
    else:
        print(f"{all_cores()} cores. Seconds, CPU seconds, and seconds over ours")
        for dates in DATES:
            best = {name: min(in_new_process(name, dates) for _ in range(REPEATS)) for name in POOLS}
            for name, (seconds, cpu) in best.items():
                print(f"{dates:4} dates  {name:9}{seconds:7.2f}{cpu:7.2f}{seconds / best['ours'][0]:7.2f}", flush=True)
