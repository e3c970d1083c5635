"""Sparing a command the garbage collector's passes over its libraries, which free nothing and take half a second."""

import atexit
import gc
from functools import cache
from importlib import import_module


@cache
def exit_quickly() -> None:
    """Skip the collections at exit. Every file that a command writes is closed before then."""
    atexit.register(gc.freeze)


@cache
def import_for_good(*modules: str) -> None:
    """Import with the collector paused, and keep what was imported out of its later passes."""
    gc.disable()
    try:
        for module in modules:
            import_module(module)
        gc.freeze()
    finally:
        gc.enable()
