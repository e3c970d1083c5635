"""The worker that draws a command's tear sheets. It starts before the libraries load, so this module imports none."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from contextvars import ContextVar
from types import ModuleType

from clustertrader.collector import import_for_good
from clustertrader.parallel import all_cores, spare_worker

_WORKER: ContextVar[Executor | None] = ContextVar("worker", default=None)


def _load() -> None:
    # A fifth of quantstats' loading time is for downloads and notebooks, which a tear sheet never uses.
    stand_ins = {"yfinance": ModuleType("yfinance"), "IPython": None, "ipywidgets": None}
    skipped = {name: module for name, module in stand_ins.items() if name not in sys.modules}
    sys.modules.update(skipped)  # type: ignore[arg-type]
    try:
        import_for_good("quantstats")
    finally:
        for name in skipped:  # a user's signal may want the real ones here
            del sys.modules[name]
    import_for_good("clustertrader.reports.tearsheet")


@contextmanager
def sheet_worker(report: bool, jobs: int | None) -> Iterator[None]:
    """Load quantstats beside the block, if there is a `report` to make and a second core for it."""
    if not report or (cores := jobs or all_cores()) < 2:
        yield
        return
    with spare_worker(cores) as worker:
        worker.submit(_load)
        token = _WORKER.set(worker)
        try:
            yield
        finally:
            _WORKER.reset(token)


def start_drawing(draw: Callable[[], str]) -> Callable[[], str]:
    """Begin `draw` in the `sheet_worker`, if there is one. Call the result for the page."""
    worker = _WORKER.get()
    return draw if worker is None else worker.submit(draw).result
