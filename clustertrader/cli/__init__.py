"""The command line. Commands import the library only when they run, which keeps --help instant."""

import os
import sys
from typing import Any

import click

from clustertrader import __version__
from clustertrader.cli import backtesting, catalog, data, download, paper, studies
from clustertrader.cli.advice import as_options
from clustertrader.errors import InputError


class BadInput(click.ClickException):
    exit_code = 2


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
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


for module in (backtesting, catalog, data, download, paper, studies):
    for command in module.COMMANDS:
        main.add_command(command)
