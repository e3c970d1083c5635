"""Spreading independent tasks over cores.

joblib's processes do the work, but not through `joblib.Parallel`, under which this process would only wait.
benchmarks/workers.py compares the two.
"""

import atexit
import gc
import os
import signal
import sys
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, wait
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from functools import cache
from queue import SimpleQueue
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from clustertrader.collector import import_for_good
from clustertrader.errors import InputError
from clustertrader.progress import with_progress

Item = TypeVar("Item")
Output = TypeVar("Output")

# A worker takes most of a second to start, so shorter jobs finish as soon without one.
WORTH_WORKERS_SECONDS = 1.2
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
WORKER_DIED = (
    "A worker process was killed or crashed. If memory ran out, use fewer workers with `jobs=`; "
    "`jobs=1` runs without any."
)

_early_worker: ContextVar[Future[None] | None] = ContextVar("early_worker", default=None)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def one_thread() -> AbstractContextManager[Any]:
    """Linear algebra on one thread gives the same bits in any process, and is fastest at our sizes."""
    return _thread_pools().limit(limits=1)


class Workers:
    """This machine's cores. This process is one of the `jobs`; None uses all once the work proves long."""

    def __init__(self, jobs: int | None = None) -> None:
        self.jobs = jobs

    def map(self, task: Callable[[Item], Output], items: Sequence[Item], description: str) -> list[Output]:
        """`task` of each item, in order."""
        outputs = dict(with_progress(self.as_finished(task, items), description, len(items)))
        return [outputs[position] for position in range(len(items))]

    def as_finished(self, task: Callable[[Item], Output], items: Sequence[Item]) -> Iterator[tuple[int, Output]]:
        """Each item's position and output, as they come."""
        jobs, waiting = self.jobs, deque(enumerate(items))
        if jobs is None and _early_worker.get() and all_cores() == 2:  # there is no other to start
            jobs = 2
        while waiting and (jobs in (None, 1) or len(waiting) == 1):
            position, item = waiting.popleft()
            started = time.perf_counter()
            output = task(item)
            seconds = time.perf_counter() - started
            yield position, output
            # The first task pays for imports, so it says little about the rest unless it is long.
            if jobs is None and (seconds * len(waiting) if position else seconds) > WORTH_WORKERS_SECONDS:
                jobs = all_cores()
        if waiting:
            with _deaths_explained():
                yield from _with_workers(task, waiting, min(jobs or 1, len(waiting)) - 1)


def all_cores() -> int:
    from joblib import cpu_count

    return int(cpu_count())


def _end_with(parent: int) -> None:
    """A parent that is killed cannot stop its workers, so each watches for being handed to another."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


def _start_worker(import_paths: list[str], parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C the parent stops it
    sys.path[:] = import_paths
    atexit.register(gc.freeze)  # the parent waits for this exit, of which collecting garbage would be most
    if os.name == "posix":
        threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _start_up() -> dict[str, Any]:
    """Workers are kept for a while, but replaced if the paths change: they must find users' modules too."""
    paths = [os.path.abspath(path) for path in sys.path]
    return {"initializer": _start_worker, "initargs": (paths, os.getpid()), "env": ONE_THREAD}


def _pool(workers: int) -> Any:
    from joblib.externals.loky import get_reusable_executor

    if workers > 1 and (importing := _early_worker.get()):
        wait([importing])  # loky warns when a busy pool grows
    # loky replaces a worker that has grown by 300 MB, as a wide market makes it. No task is lost.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs")
    return get_reusable_executor(workers, timeout=10, **_start_up())


def _stop(pool: Any) -> None:
    pool.shutdown(kill_workers=True)  # by psutil, without which loky needs pgrep, and slim images have none
    # This thread frees the pool's semaphores as it ends. If the process exits meanwhile, loky reports a leak.
    for thread in threading.enumerate():
        if thread.name == "QueueFeederThread":
            thread.join(0.02)


@contextmanager
def early_worker(module: str, jobs: int | None) -> Iterator[None]:
    """Have the first worker import `module` while this process does, so that it is ready when the work is.

    For a process that ends with the block, which stops the workers.
    """
    if module in sys.modules or (jobs or all_cores()) < 2:
        yield
        return
    pool = _pool(1)
    token = _early_worker.set(pool.submit(import_for_good, module))
    try:
        yield
    finally:
        _early_worker.reset(token)
        _stop(pool)


@contextmanager
def side_process() -> Iterator[Executor]:
    """One worker apart from the pool, for work to do ahead. It is stopped when the block ends."""
    from joblib.externals.loky import ProcessPoolExecutor

    executor = ProcessPoolExecutor(1, **_start_up())
    try:
        yield executor
    finally:
        _stop(executor)


@contextmanager
def spare_worker(cores: int) -> Iterator[Executor]:
    """A `side_process` or, on two cores, the pool's worker: a third process would only repeat its imports."""
    with side_process() if cores > 2 else nullcontext(_pool(1)) as worker, _deaths_explained():
        yield worker


@contextmanager
def _deaths_explained() -> Iterator[None]:
    from joblib.externals.loky.process_executor import TerminatedWorkerError

    try:
        yield
    except TerminatedWorkerError:
        raise InputError(WORKER_DIED) from None


def _with_workers(
    task: Callable[[Any], Output], waiting: deque[tuple[int, Any]], workers: int
) -> Iterator[tuple[int, Output]]:
    pool = _pool(workers)
    finished: SimpleQueue[tuple[int, Future[Output]]] = SimpleQueue()
    left = len(waiting)

    def hand_out() -> None:
        """Tasks go out as others end, so that none sits in a queue while this process is idle."""
        with suppress(IndexError):
            position, item = waiting.popleft()
            try:
                future = pool.submit(task, item)
            except BrokenExecutor as error:  # raised in a callback, it would be lost and the task awaited for ever
                future = Future()
                future.set_exception(error)
            future.add_done_callback(lambda future: collect(position, future))

    def collect(position: int, future: Future[Output]) -> None:
        finished.put((position, future))
        if not future.cancelled() and future.exception() is None:
            hand_out()

    try:
        # Where tasks are many, a second one waiting at each worker hides the round trip.
        for _ in range(workers * (2 if left > 10 * workers else 1)):
            hand_out()
        while left:
            own = None
            with suppress(IndexError):
                own = waiting.popleft() if finished.empty() else None
            if own is None:
                position, future = finished.get()
                yield position, future.result()
            else:
                yield own[0], task(own[1])
            left -= 1
    finally:
        if left:  # an error or Ctrl-C
            waiting.clear()
            _stop(pool)
