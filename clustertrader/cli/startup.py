"""Starting and ending a command quickly."""

import atexit
import gc
from functools import cache

import click


@cache
def exit_quickly() -> None:
    """Skip the collections at exit. Every file that a command writes is closed before then."""
    atexit.register(gc.freeze)


def start_worker(jobs: int | None) -> None:
    """For a command that will cluster many dates, before it imports the library."""
    from clustertrader.parallel import early_worker

    click.get_current_context().with_resource(early_worker("clustertrader.clustering", jobs))
