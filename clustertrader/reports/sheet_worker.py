"""A process in which a command's tear sheets are drawn. It starts before the libraries load, so it imports none."""

import gc
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from types import ModuleType

from clustertrader.parallel import all_cores, side_process

_WORKER: ContextVar[Executor | None] = ContextVar("worker", default=None)


def _load() -> None:
    gc.disable()  # its passes over the libraries would free nothing
    # A fifth of quantstats' loading time is for downloads and notebooks, which this process never uses.
    unused = {"yfinance": ModuleType("yfinance"), "IPython": None, "ipywidgets": None}
    sys.modules.update(unused)  # type: ignore[arg-type]
    import_module("quantstats")
    import_module("clustertrader.reports.tearsheet")
    gc.freeze()
    gc.enable()


@contextmanager
def sheet_worker(report: bool, jobs: int | None) -> Iterator[None]:
    """Load quantstats beside the block, if there is a `report` to make and a second core for it."""
    if not report or jobs == 1 or all_cores() == 1:
        yield
        return
    with side_process() as worker:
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
