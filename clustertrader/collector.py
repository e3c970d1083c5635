"""Sparing the garbage collector its passes over objects of which none is garbage."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module


@contextmanager
def collector_paused() -> Iterator[None]:
    """For making thousands of objects, such as feeds or orders, which Python would search again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@cache
def import_for_good(*modules: str) -> None:
    """Import with the collector paused, and keep what was imported out of its later passes. For our own processes."""
    with collector_paused():
        for module in modules:
            import_module(module)
        gc.freeze()
