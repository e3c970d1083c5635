"""Spreading independent tasks over cores, with a progress bar on terminals."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Output = TypeVar("Output")

# Workers take most of a second to start, so shorter jobs finish sooner without them.
WORTH_WORKERS_SECONDS = 1.5


def with_progress(items: Iterable[Item], description: str, total: int) -> Iterator[Item]:
    """Iterate, drawing a bar on standard error where that is a terminal."""
    from rich.console import Console
    from rich.progress import track

    console = Console(stderr=True)
    if not console.is_terminal:
        return iter(items)
    return iter(track(items, description, total=total, console=console, transient=True))


def worker_count(jobs: int | None) -> int:
    from joblib import cpu_count

    return jobs or cpu_count()


def parallel_map(
    task: Callable[[Item], Output], items: Sequence[Item], jobs: int | None, description: str
) -> Iterator[Output]:
    """`task` of each item, in order. With ``jobs=None`` all cores are used once the work proves long."""
    return with_progress(_outputs(task, items, jobs), description, len(items))


def _outputs(task: Callable[[Item], Output], items: Sequence[Item], jobs: int | None) -> Iterator[Output]:
    from joblib import Parallel, delayed

    workers = worker_count(jobs)
    for done, item in enumerate(items):
        left = len(items) - done
        if workers > 1 and left > 1 and jobs is not None:
            break
        started = time.perf_counter()
        output = task(item)
        seconds = time.perf_counter() - started
        yield output
        # The first task pays for imports, so it says little about the rest unless it is long.
        foreseen = seconds * (left - 1) if done or seconds > WORTH_WORKERS_SECONDS else 0
        if workers > 1 and left > 2 and foreseen > WORTH_WORKERS_SECONDS:
            done += 1
            break
    else:
        return
    pool = Parallel(n_jobs=min(workers, len(items) - done), return_as="generator")
    yield from pool(delayed(task)(item) for item in items[done:])
