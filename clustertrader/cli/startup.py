"""Starting and ending a command quickly. The garbage collector's passes over libraries alone take half a second."""

import atexit
import gc
from functools import cache
from importlib import import_module

import click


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


def start_worker(jobs: int | None) -> None:
    """For a command that will cluster many dates, before it imports the library."""
    from clustertrader.parallel import early_worker

    click.get_current_context().with_resource(early_worker("clustertrader.clustering", jobs))
