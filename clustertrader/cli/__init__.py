"""The command line. Commands import the library only when they run, which keeps --help instant."""

import io
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from clustertrader.cli import backtesting, catalog, data, download, paper, studies
from clustertrader.cli.advice import as_options
from clustertrader.cli.startup import exit_quickly
from clustertrader.errors import InputError
from clustertrader.version import __version__


class BadInput(click.ClickException):
    exit_code = 2


@contextmanager
def _tidy_on_sigterm() -> Iterator[None]:
    """Unwind as on Ctrl-C, which stops the workers and removes unfinished files."""
    if threading.current_thread() is not threading.main_thread():  # no other may set a handler
        yield
        return
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            with _tidy_on_sigterm():
                return super().invoke(ctx)
        except InputError as error:
            raise BadInput(as_options(str(error))) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__)
def main() -> None:
    """Backtest, judge and paper trade strategies built on correlation clusters.

    A SPEC is NAME[:key=value,...], as in statarb:engine=laplacian,window=90. Start with `demo`.
    """
    sys.path.append(os.getcwd())  # so that module:Class finds a user's file here
    if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack a ticker's letters, as in a Windows pipe
        sys.stdout.reconfigure(errors="backslashreplace")
    exit_quickly()


for module in (backtesting, catalog, data, download, paper, studies):
    for command in module.COMMANDS:
        main.add_command(command)
