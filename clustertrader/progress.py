"""Progress bars on standard error, where that is a terminal. Nested ones share one display."""

import multiprocessing
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress

Item = TypeVar("Item")


@cache
def _display() -> "Progress":
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    columns = *Progress.get_default_columns(), TimeElapsedColumn()
    return Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)


@contextmanager
def progress_bar(description: str, total: int | None = None) -> Iterator[Callable[[], None]]:
    """Yields a function to call after each of `total` steps. Without a total, the bar only shows life."""
    if not sys.stderr.isatty() or multiprocessing.current_process().name != "MainProcess":
        yield lambda: None
        return
    display = _display()
    task = display.add_task(description, total=total)
    display.start()
    try:
        yield lambda: display.advance(task)
    finally:
        display.remove_task(task)
        if not display.tasks:
            display.stop()


def with_progress(items: Iterable[Item], description: str, total: int) -> Iterator[Item]:
    with progress_bar(description, total) as advance:
        for item in items:
            yield item
            advance()
